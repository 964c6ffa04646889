// Package proc runs programs as supervised trees: a command and everything
// that it starts, however deep.
//
// Invariants:
//
//   - A tree ends when it is killed, when its context ends and when this
//     process dies, even by SIGKILL.
//   - No process id is stored. Members are found at the moment of signalling.
//   - Nothing of this process reaches a command: not its environment, PATH,
//     terminal or open files.
//
// On Unix each tree has a supervisor, a second copy of this executable that
// watches a pipe from us. On Linux it adopts orphans, so not even setsid
// escapes. macOS has no such thing: a process that leaves the session and also
// loses its parent is out of reach there. On Windows a tree is a job object.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"taskhost/host/config"
)

// Grace is how long a tree has between SIGTERM and SIGKILL.
const Grace = time.Second

// Command says what to run.
type Command struct {
	// Args[0] is a path, absolute or from Dir, or a name to find on Env's PATH.
	Args []string
	Dir  string
	Env  config.Env // the whole environment
	// These behave as in [exec.Cmd]. A Stdin that is not a file must not block.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Piped replaces Stdin and Stdout by the pipes of the [Process].
	Piped bool

	// Line, on Windows, is the whole command line of a program that splits it by its own rules.
	Line string
}

// Exit is how a command ended. As an error it is a failure.
type Exit struct {
	Code   int    // -1 after a signal
	Signal string // such as "SIGKILL"
}

func (e Exit) Error() string {
	if e.Signal != "" {
		return "killed by " + e.Signal
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

// Err returns nil for success, and otherwise e.
func (e Exit) Err() error {
	if e == (Exit{}) {
		return nil
	}
	return e
}

// ending is a command's exit, and whether anything that it started was still running then.
type ending struct {
	Exit
	Survivors bool
}

// Process is a running tree. Its methods are safe for concurrent use.
type Process struct {
	// PID is the command's, for display.
	PID int
	// Stdin and Stdout are set for a piped command. Stdout can be read to its
	// end after the tree has gone; the caller closes both.
	Stdin  io.WriteCloser
	Stdout *os.File

	ending ending
	exited chan struct{}
	done   chan struct{}
	end    func()
}

// Start runs a command. The tree is killed when ctx ends.
func Start(ctx context.Context, c Command) (*Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(c.Args) == 0 {
		return nil, errors.New("the command is empty")
	}
	if info, err := os.Stat(c.Dir); c.Dir != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("the folder %s does not exist", c.Dir)
	}
	path, err := LookPath(c.Args[0], c.Dir, c.Env)
	if err != nil {
		return nil, err
	}
	if filepath.IsAbs(c.Dir) && c.Env.Get("PWD") != "" {
		c.Env = c.Env.With(map[string]string{"PWD": c.Dir})
	}
	p := &Process{exited: make(chan struct{}), done: make(chan struct{})}
	// WaitDelay matters only if a pipe was handed to a process outside the tree.
	cmd := &exec.Cmd{Dir: c.Dir, Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr, WaitDelay: Grace}
	if c.Piped {
		closeTheirs, err := p.pipe(cmd)
		if err != nil {
			return nil, err
		}
		defer closeTheirs()
	}
	t, err := startTree(cmd, path, c)
	if err != nil {
		if c.Piped {
			_, _ = p.Stdin.Close(), p.Stdout.Close()
		}
		return nil, fmt.Errorf("starting %s: %w", c.Args[0], err)
	}
	p.PID, p.end = t.pid, sync.OnceFunc(t.end)
	forget := context.AfterFunc(ctx, p.end)
	go func() {
		p.ending = t.waitCommand()
		close(p.exited)
		t.waitAll()
		forget()
		p.end()
		close(p.done)
	}()
	return p, nil
}

func (p *Process) pipe(cmd *exec.Cmd) (closeTheirs func(), err error) {
	theirIn, ourIn, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	ourOut, theirOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, theirIn.Close(), ourIn.Close())
	}
	p.Stdin, p.Stdout, cmd.Stdin, cmd.Stdout = ourIn, ourOut, theirIn, theirOut
	return func() { _, _ = theirIn.Close(), theirOut.Close() }, nil
}

// Run starts a command and waits for it, as [Process.Wait] does.
func Run(ctx context.Context, c Command) error {
	p, err := Start(ctx, c)
	if err != nil {
		return err
	}
	return p.Wait()
}

// Exited is closed when the command itself has ended. What it started may live on.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Done is closed when the whole tree has gone and its output has been written.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exit waits for the command itself and says how it ended.
func (p *Process) Exit() Exit {
	<-p.exited
	return p.ending.Exit
}

// Survived waits for the command itself and reports whether it left processes running.
func (p *Process) Survived() bool {
	<-p.exited
	return p.ending.Survivors
}

// Wait waits for the command, then kills what it left behind. An error is an [Exit].
func (p *Process) Wait() error {
	defer p.Kill()
	return p.Exit().Err()
}

// Kill ends the tree and waits until it has gone.
func (p *Process) Kill() {
	p.end()
	<-p.done
}
