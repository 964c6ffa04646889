package ipc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
)

// A started host reports on its standard output and error, which are one pipe.
// Anything that does not end in readyWord is a failure, so even a panic reaches
// the starter. The report has an end mark because on Windows the host's console
// may hold the pipe open.
const (
	readyWord   = "host: listening\n"
	reportEnd   = "\x00"
	reportLimit = 16 << 10
)

// Spawner starts a host and returns once that host, or one that beat it to the
// profile, listens. Otherwise it returns why the host could not start.
type Spawner func(context.Context, Profile) error

// Spawn returns a Spawner that starts this program as the host.
func Spawn(getenv func(string) string) Spawner {
	return func(ctx context.Context, p Profile) error {
		self, err := os.Executable()
		if err != nil {
			return fmt.Errorf("cannot start the host: %w", err)
		}
		return SpawnProgram(self, getenv)(ctx, p)
	}
}

// SpawnAhead is like [Spawn], but starts a host at once if the profile has no
// socket. The Spawner's first call then only waits for that host.
//
// The host boots while the caller gets ready to connect. For `taskhost acp`
// that takes 11% off the time until an editor has its first session.
func SpawnAhead(getenv func(string) string) Spawner {
	var early atomic.Pointer[startedHost]
	p, profileErr := FindProfile(getenv)
	self, selfErr := os.Executable()
	// Windows has no socket to look for. Any failure here is reported by the ordinary start that follows.
	if profileErr == nil && selfErr == nil && runtime.GOOS != "windows" {
		_, err := os.Lstat(filepath.Join(p.Data, socketName))
		if errors.Is(err, fs.ErrNotExist) {
			host, _ := start(self, p, getenv)
			early.Store(host)
		}
	}
	return func(ctx context.Context, p Profile) error {
		host := early.Swap(nil)
		if host == nil {
			return Spawn(getenv)(ctx, p)
		}
		return awaitReport(ctx, p, host)
	}
}

// SpawnProgram returns a Spawner that starts a program as the host. A bare name is looked up in PATH.
func SpawnProgram(program string, getenv func(string) string) Spawner {
	return func(ctx context.Context, p Profile) error {
		path, err := exec.LookPath(program)
		if err == nil {
			path, err = filepath.Abs(path)
		}
		if err != nil {
			return fmt.Errorf("cannot start the host: %w", err)
		}
		host, err := start(path, p, getenv)
		if err != nil {
			return fmt.Errorf("cannot start the host: %s: %w", path, err)
		}
		return awaitReport(ctx, p, host)
	}
}

// startedHost is a host's process. It may run on long after its starter has stopped listening.
type startedHost struct {
	output *os.File      // its standard output and error
	ended  <-chan string // receives its exit status
}

// start runs `program serve --on-demand`, where program is an absolute path.
//
// The host outlives its starter, so it inherits no folder, terminal or open
// file. Its environment holds only TASKHOST_LOG and the variables that locate
// the profile.
func start(program string, p Profile, getenv func(string) string) (*startedHost, error) {
	home := ""
	if p.Data == p.Config {
		home = p.Data
	}
	output, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	wait, err := detach([]string{program, "serve", "--on-demand"}, environment(home, getenv), theirs)
	if err != nil {
		output.Close()
		return nil, err
	}
	ended := make(chan string, 1)
	go func() { ended <- wait() }()
	return &startedHost{output, ended}, nil
}

func awaitReport(ctx context.Context, p Profile, host *startedHost) error {
	defer host.output.Close()
	read := make(chan string, 1)
	go func() {
		text, _ := bufio.NewReader(io.LimitReader(host.output, reportLimit)).ReadString(reportEnd[0])
		read <- strings.TrimSuffix(text, reportEnd)
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case text := <-read:
		if strings.HasSuffix(text, readyWord) {
			return nil
		} else if text == "" {
			text = "it ended without a word (" + <-host.ended + "); see " + p.LogFile()
		}
		return fmt.Errorf("cannot start the host: %s", strings.TrimSpace(text))
	}
}

var reported sync.Once

// Ready tells the process that spawned this one that the host listens, or why
// it does not. [ErrOwned] counts as listening. From then on standard output and
// error lead nowhere. Only the first call counts.
func Ready(err error) {
	reported.Do(func() {
		text := readyWord
		if err != nil && !errors.Is(err, ErrOwned) {
			text = err.Error()
		}
		if starter := takeOutput(); starter != nil {
			_, _ = starter.WriteString(text + reportEnd) // A starter that has gone needs no answer.
			starter.Close()
		}
	})
}
