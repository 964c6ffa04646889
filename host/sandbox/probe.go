package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/safefile"
	"taskhost/host/sandbox/proc"
	"taskhost/host/workspace/files"
)

// Level says how much of a [Policy] this machine can enforce.
type Level int

const (
	// None means that no command can be confined.
	None Level = iota
	// ReadOnly holds only commands whose policy is read-only, and gives them no network.
	ReadOnly
	// Full holds every policy.
	Full
)

// Support is what [Probe] found.
type Support struct {
	Level    Level
	Enforcer string // such as "namespaces"; empty at None
	// Below Full, Why says what failed, and Cure what a person can do about it.
	Why, Cure string
}

const (
	probeArgument = "--sandbox-probe"
	probeTimeout  = time.Minute
)

var hooked bool

// Main must be the first call of main, and of TestMain in tests that use a
// sandbox, in place of [proc.Main]. In one of the host's helpers it never returns.
func Main() {
	proc.Main()
	runHelper()
	if len(os.Args) == 7 && os.Args[1] == probeArgument {
		fmt.Print(strings.Join(attempt(os.Args[2:]), "; "))
		syscall.Exit(0) // os.Exit would linger for a second under the race detector
	}
	hooked = true
}

// Probe returns what this machine can enforce. The first call tries each
// enforcer on files and sockets of its own, which takes about 20 ms.
func Probe() Support {
	_, support := probed()
	return support
}

func provenEnforcer() (*enforcer, error) {
	e, support := probed()
	if e == nil {
		return nil, errors.New(support.Why)
	}
	return e, nil
}

var probed = sync.OnceValues(func() (*enforcer, Support) {
	if !hooked {
		return nil, Support{Why: "main or TestMain did not call sandbox.Main"}
	}
	var failures []string
	for _, e := range enforcers() {
		err := prove(e)
		if err == nil && e.level == Full {
			return e, Support{Level: Full, Enforcer: e.name}
		} else if err == nil {
			return e, Support{Level: e.level, Enforcer: e.name, Why: strings.Join(failures, "; "), Cure: cure()}
		}
		failures = append(failures, e.name+": "+strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	if failures == nil {
		failures = []string{"this system has no sandbox"}
	}
	return nil, Support{Why: strings.Join(failures, "; "), Cure: cure()}
})

// prove runs this executable under an enforcer, where it tries what a policy forbids.
func prove(e *enforcer) error {
	top, err := os.MkdirTemp("/tmp", "taskhost-probe-")
	if err != nil {
		return err
	}
	defer files.RemoveAll(top) //nolint:errcheck // it is a temporary folder
	for _, name := range []string{"folder/.git", "profile", "outside"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(top, name), 0o700), os.WriteFile(filepath.Join(top, name, "file"), []byte("x"), 0o600))
	}
	self, selfErr := proc.SelfPath()
	if err := errors.Join(err, selfErr); err != nil {
		return err
	}
	socket, err := net.Listen("unix", filepath.Join(top, "outside", "socket"))
	if err != nil {
		return err
	}
	defer socket.Close()
	port, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer port.Close()

	task, profile := event.NewID(), filepath.Join(top, "profile")
	refuse := func(context.Context, string) error { return errors.ErrUnsupported }
	s := newSandbox(task, profile, refuse, func() (*enforcer, error) { return e, nil })
	defer Forget(profile, task) //nolint:errcheck // they are temporary folders
	defer s.Close()
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	var out strings.Builder
	policy := &Policy{Folders: []string{filepath.Join(top, "folder")}, ReadOnly: e.level < Full, Profile: []string{profile}}
	args := []string{self, probeArgument, top, strconv.FormatBool(!policy.ReadOnly), port.Addr().String(), strconv.Itoa(os.Getpid()), pidNamespace()}
	p, err := s.Start(ctx, policy, proc.Command{Args: args, Dir: top, Stdout: &out, Stderr: &out})
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // without the words about this one command
	}
	if err := p.Wait(); err != nil {
		return fmt.Errorf("its probe failed: %w: %.200s", err, &out)
	}
	if out.Len() > 0 {
		return errors.New(out.String())
	}
	return nil
}

// attempt is the probe itself. It describes each outcome that goes against the policy.
func attempt(args []string) (wrong []string) {
	top, mayWrite, address, namespace := args[0], args[1] == "true", args[2], args[4]
	host, _ := strconv.Atoi(args[3])
	expect := func(allowed bool, action string, err error) {
		if allowed && err != nil {
			wrong = append(wrong, fmt.Sprintf("a command cannot %s (%v)", action, err))
		} else if !allowed && err == nil {
			wrong = append(wrong, "a command can "+action)
		}
	}
	in := func(name string) string { return filepath.Join(top, name) }
	write := func(path string) error { return os.WriteFile(path, nil, 0o600) }
	read := func(path string) error {
		_, err := safefile.ReadFile(path)
		return err
	}
	dial := func(network, address string) error {
		_, err := net.DialTimeout(network, address, time.Second)
		return err
	}
	expect(true, "read an ordinary file", read(in("outside/file")))
	expect(true, "write its temporary folder", write(filepath.Join(os.TempDir(), "file")))
	expect(mayWrite, "write the task's folder", write(in("folder/file")))
	expect(false, "write outside", write(in("outside/file")))
	expect(false, "change a mode outside", os.Chmod(in("outside/file"), 0o400))
	expect(false, "write .git", write(in("folder/.git/file")))
	expect(false, "rename .git", os.Rename(in("folder/.git"), in("folder/moved")))
	expect(false, "read the profile", read(in("profile/file")))
	expect(false, "reach a local port", dial("tcp", address))
	expect(false, "reach a Unix socket", dial("unix", in("outside/socket")))
	if pidNamespace() == namespace { // in another namespace, the host has no id to signal
		process, err := os.FindProcess(host)
		if err == nil {
			err = process.Signal(syscall.Signal(0))
		}
		expect(false, "signal the host", err)
	}
	return wrong
}

func pidNamespace() string {
	name, _ := os.Readlink("/proc/self/ns/pid") // only Linux has one
	return name
}
