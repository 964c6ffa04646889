package ipc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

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

// Spawn returns the Spawner of the taskhost program itself.
func Spawn(getenv func(string) string) Spawner {
	return func(ctx context.Context, p Profile) error {
		if host := launch.TakeAhead(); host != nil {
			return awaitReport(ctx, p, host)
		}
		self, err := os.Executable()
		if err != nil {
			return fmt.Errorf("cannot start the host: %w", err)
		}
		return SpawnProgram(self, getenv)(ctx, p)
	}
}

// SpawnProgram returns a Spawner that starts a program as [launch.Start] does,
// looking a bare name up in PATH.
func SpawnProgram(program string, getenv func(string) string) Spawner {
	return func(ctx context.Context, p Profile) error {
		path, err := exec.LookPath(program)
		if err == nil {
			path, err = filepath.Abs(path)
		}
		if err != nil {
			return fmt.Errorf("cannot start the host: %w", err)
		}
		home := ""
		if p.Data == p.Config {
			home = p.Data
		}
		host, err := launch.Start(path, home, getenv)
		if err != nil {
			return fmt.Errorf("cannot start the host: %s: %w", path, err)
		}
		return awaitReport(ctx, p, host)
	}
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
