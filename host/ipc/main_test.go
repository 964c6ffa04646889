package ipc

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// TestMain lets the test program stand in for taskhost when it is spawned.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "serve" && os.Args[2] == "--on-demand" {
		serveInChild()
		return
	}
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/Microsoft/go-winio.ioCompletionProcessor"))
}

// childState is what a spawned host tells each client.
type childState struct {
	Dir string
	Env []string
}

// serveInChild is a host that stops when a client sends it a line. TASKHOST_LOG can make it fail.
func serveInChild() {
	switch os.Getenv("TASKHOST_LOG") {
	case "fail":
		Ready(errors.New("the database is newer than this build"))
		return
	case "panic":
		panic("boom")
	case "vanish":
		os.Exit(3)
	}
	time.AfterFunc(2*time.Minute, func() { os.Exit(1) })
	p, _ := FindProfile(os.Getenv)
	owner, err := Own(context.Background(), p)
	if err != nil {
		Ready(err)
		return
	}
	defer owner.Release()
	l, err := owner.Listen()
	Ready(err)
	fmt.Println("a host may print")
	fmt.Fprintln(os.Stderr, "and nobody is there to read")
	dir, _ := os.Getwd()
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			_ = json.NewEncoder(conn).Encode(childState{dir, os.Environ()})
			if _, err := bufio.NewReader(conn).ReadString('\n'); err == nil {
				l.Close()
			}
		}()
	}
}

func env(pairs ...string) func(string) string {
	return func(name string) string {
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i] == name {
				return pairs[i+1]
			}
		}
		return ""
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newProfile names a profile that does not exist yet.
func newProfile(t *testing.T, below ...string) Profile {
	t.Helper()
	return must(FindProfile(env(homeVariable, filepath.Join(t.TempDir(), "é p", filepath.Join(below...)))))(t)
}

// host is an owner in this process, which greets each client with its name.
type host struct {
	*Owner
	listener net.Listener
	served   chan struct{}
}

func startHost(ctx context.Context, t *testing.T, p Profile, name byte) (*host, error) {
	owner, err := Own(ctx, p)
	if err != nil {
		return nil, err
	}
	t.Cleanup(owner.Release)
	l, err := owner.Listen()
	if err != nil {
		return nil, err
	}
	h := &host{owner, l, make(chan struct{})}
	t.Cleanup(h.closeListener)
	go func() {
		defer close(h.served)
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			t.Cleanup(func() { conn.Close() })
			_, _ = conn.Write([]byte{name})
		}
	}()
	return h, nil
}

func (h *host) closeListener() {
	h.listener.Close()
	<-h.served
}

// greeting returns the name of the host that Connect reaches.
func greeting(ctx context.Context, p Profile, spawn Spawner) (byte, error) {
	conn, err := Connect(ctx, p, spawn)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	return bufio.NewReader(conn).ReadByte()
}

// shortly is a context for a call that is expected to go on waiting.
func shortly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}
