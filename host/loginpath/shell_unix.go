//go:build unix

package loginpath

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"taskhost/host/config"
)

const (
	shellLimit = 5 * time.Second
	// loginMark separates the output of the start-up files from the environment that follows it.
	loginMark = "taskhost-login-environment"
)

// extend returns env's PATH followed by the folders that the person's login
// shell adds to it. If the shell fails or takes too long, nothing is added.
func extend(ctx context.Context, env config.Env) string {
	ctx, cancel := context.WithTimeout(ctx, shellLimit)
	defer cancel()
	folders := filepath.SplitList(env.Get("PATH"))
	for _, folder := range filepath.SplitList(shellPath(ctx, env)) {
		if filepath.IsAbs(folder) && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return strings.Join(folders, ":")
}

func shellPath(ctx context.Context, env config.Env) string {
	// The shell is interactive too, since many people set PATH only for those.
	shell := cmp.Or(env.Get("SHELL"), "/bin/sh")
	cmd := exec.CommandContext(ctx, shell, "-i", "-c", "echo "+loginMark+"; /usr/bin/env")
	cmd.Args[0] = "-" + filepath.Base(shell) // Unlike -l, every shell takes this.
	cmd.Env = env.Without()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return ""
	}
	// A daemon from a start-up file may keep the pipe open, so its end is never awaited.
	defer context.AfterFunc(ctx, func() { output.Close() })()
	path := pathAfterMark(output)
	output.Close()
	_ = cmd.Wait() // The answer counts, however the shell ended.
	return path
}

func pathAfterMark(output io.Reader) string {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, 1<<20)
	for marked := false; lines.Scan(); {
		if path, ok := strings.CutPrefix(lines.Text(), "PATH="); ok && marked {
			return path
		}
		marked = marked || strings.HasSuffix(lines.Text(), loginMark)
	}
	return ""
}
