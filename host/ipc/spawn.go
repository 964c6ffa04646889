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
	"slices"
	"strings"
	"sync"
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
		self, err := os.Executable()
		if err != nil {
			return fmt.Errorf("cannot start the host: %w", err)
		}
		return SpawnProgram(self, getenv)(ctx, p)
	}
}

// SpawnProgram returns a Spawner that runs `program serve --on-demand`, looking
// a bare name up in PATH. The host outlives its starter and holds nothing of
// it: no folder, terminal or open file, and of the environment only what
// locates the profile, and TASKHOST_LOG.
func SpawnProgram(program string, getenv func(string) string) Spawner {
	return func(ctx context.Context, p Profile) error {
		report, wait, err := launch(program, hostEnv(p, getenv))
		if err != nil {
			return fmt.Errorf("cannot start the host: %w", err)
		}
		defer report.Close()
		// The host is reaped whenever it ends, which may be long after this call.
		ended := make(chan string, 1)
		go func() { ended <- wait() }()
		read := make(chan string, 1)
		go func() {
			text, _ := bufio.NewReader(io.LimitReader(report, reportLimit)).ReadString(reportEnd[0])
			read <- strings.TrimSuffix(text, reportEnd)
		}()
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case text := <-read:
			if strings.HasSuffix(text, readyWord) {
				return nil
			} else if text == "" {
				text = "it ended without a word (" + <-ended + "); see " + p.LogFile()
			}
			return fmt.Errorf("cannot start the host: %s", strings.TrimSpace(text))
		}
	}
}

func launch(program string, env []string) (report *os.File, wait func() string, err error) {
	if program, err = exec.LookPath(program); err != nil {
		return nil, nil, err
	}
	if program, err = filepath.Abs(program); err != nil {
		return nil, nil, err
	}
	report, output, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer output.Close()
	if wait, err = startDetached([]string{program, "serve", "--on-demand"}, env, output); err != nil {
		report.Close()
		return nil, nil, fmt.Errorf("%s: %w", program, err)
	}
	return report, wait, nil
}

var diagnostics = []string{"TASKHOST_LOG"}

func hostEnv(p Profile, getenv func(string) string) []string {
	env := []string{}
	if p.Data == p.Config {
		env = append(env, homeVariable+"="+p.Data)
	}
	for _, name := range slices.Concat(locators, diagnostics) {
		if value := getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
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
