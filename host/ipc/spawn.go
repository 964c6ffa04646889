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

	"taskhost/host/ipc/launch"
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
	var early atomic.Pointer[launch.Process]
	p, profileErr := FindProfile(getenv)
	self, selfErr := os.Executable()
	// Windows has no socket to look for. Any failure here is reported by the ordinary start that follows.
	if profileErr == nil && selfErr == nil && runtime.GOOS != "windows" {
		_, err := os.Lstat(filepath.Join(p.Data, launch.SocketName))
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

func start(program string, p Profile, getenv func(string) string) (*launch.Process, error) {
	home := ""
	if p.Data == p.Config {
		home = p.Data
	}
	return launch.Start(program, home, getenv)
}

func awaitReport(ctx context.Context, p Profile, host *launch.Process) error {
	defer host.Output.Close()
	read := make(chan string, 1)
	go func() {
		text, _ := bufio.NewReader(io.LimitReader(host.Output, reportLimit)).ReadString(reportEnd[0])
		read <- strings.TrimSuffix(text, reportEnd)
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case text := <-read:
		if strings.HasSuffix(text, readyWord) {
			return nil
		} else if text == "" {
			text = "it ended without a word (" + <-host.Ended + "); see " + p.LogFile()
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
