// Package remote reaches the host of another machine through the person's own ssh.
//
// [Machine.Dial] runs `taskhost relay` there, which is [Relay]. The relay prints a
// greeting, and then passes the wire's lines between ssh and that machine's
// socket. It changes only the hello, which it gives the far machine's environment.
// So a client sends nothing of its own environment, and no host listens on TCP.
package remote

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"taskhost/host/config"
	"taskhost/host/sandbox/proc"
)

// Machine is another machine, and the way to run taskhost on it.
type Machine struct {
	Name string // as the person gave it
	config.Host
	// Env is the environment of the local ssh.
	Env config.Env
}

// Find returns the machine that the config has under a name. Any other name is taken for a destination of ssh.
func Find(conf *config.Config, name string, env config.Env) (Machine, error) {
	m := Machine{Name: name, Host: conf.Hosts[name], Env: env}
	if m.SSH == "" {
		m.SSH = name
	}
	if m.Taskhost == "" {
		m.Taskhost = "taskhost"
	}
	return m, config.CheckDestination(m.SSH)
}

// Command returns an ssh that runs taskhost on the machine. Unless it may prompt,
// it fails where it would ask for a password or about a host key.
func (m Machine) Command(ctx context.Context, mayPrompt bool, args ...string) (*exec.Cmd, error) {
	ssh, err := proc.LookPath("ssh", "", m.Env)
	if err != nil {
		return nil, fmt.Errorf("reaching %s needs OpenSSH's ssh, which is not on PATH", m.Name)
	}
	// The person's config may be meant for logins. Its terminal, command and forwarded ports would break a relay.
	argv := []string{ssh, "-T", "-o", "RemoteCommand=none", "-o", "ClearAllForwardings=yes",
		"-o", "ConnectTimeout=10", "-o", "ServerAliveInterval=5", "-o", "ServerAliveCountMax=3"}
	if !mayPrompt {
		argv = append(argv, "-o", "BatchMode=yes")
	}
	script := Quote(m.Taskhost)
	if rest, ok := strings.CutPrefix(m.Taskhost, "~/"); ok {
		script = "~/" + Quote(rest)
	}
	for _, arg := range args {
		script += " " + Quote(arg)
	}
	argv = append(argv, "--", m.SSH, script)
	if runtime.GOOS != "windows" {
		// Ctrl-C goes to ssh too, and must not cut the link over which it cancels the run.
		argv = append([]string{"/bin/sh", "-c", `trap '' INT; exec "$@"`, "sh"}, argv...)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env, cmd.WaitDelay = m.Env, time.Second
	if runtime.GOOS != "windows" {
		// This lets ssh restore the terminal if it was asking for a password.
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	}
	return cmd, nil
}

// Quote makes text one word for a POSIX shell or fish.
func Quote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	// A backslash stands outside the quotes, because fish reads one inside them as an escape.
	return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(text) + "'"
}

// The exit codes of ssh that are not the far command's own.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitSSHFailed = 255
)

// IsOwnExit reports whether an exit code says that ssh could not run the far program.
func IsOwnExit(code int) bool {
	return code == exitCannotRun || code == exitNotFound || code == exitSSHFailed
}

// RefusedError says that a machine will go on refusing until a person changes something.
type RefusedError struct{ error }

// Explain turns the exit code of an ssh, and what it printed, into an error that says what to do.
func (m Machine) Explain(code int, printed string) error {
	printed = strings.TrimSpace(strings.ToValidUTF8(printed, "?"))
	last := strings.TrimSpace(printed[strings.LastIndexByte(printed, '\n')+1:])
	refuse := func(format string, args ...any) error { return RefusedError{fmt.Errorf(format, args...)} }
	switch has := func(text string) bool { return strings.Contains(printed, text) }; {
	case code == exitNotFound || code == exitCannotRun:
		return refuse("%s has no program %q to run; install taskhost there, or give its path as `taskhost` under [hosts.%q] in config.toml", m.Name, m.Taskhost, m.Name)
	case has(`unknown command "relay"`):
		return refuse("the taskhost on %s is too old to be reached from another machine; upgrade it", m.Name)
	case code != exitSSHFailed:
		return fmt.Errorf("the taskhost on %s ended with exit code %d before it answered: %.500s", m.Name, code, last)
	case has("IDENTIFICATION HAS CHANGED"):
		return refuse("the host key of %s has changed, so ssh refuses it; run `ssh %s` to see the details", m.Name, m.SSH)
	case has("Host key verification failed"):
		return refuse("ssh does not know the host key of %s; run `ssh %s` once to check and accept it", m.Name, m.SSH)
	case has("Permission denied (") || has("Too many authentication failures"):
		return refuse("ssh could not log in to %s (%.500s); check that `ssh %s` works without a password", m.Name, last, m.SSH)
	}
	return fmt.Errorf("cannot reach %s: %.500s", m.Name, last)
}
