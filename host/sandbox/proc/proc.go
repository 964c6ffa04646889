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
// On Unix a tree runs below a supervisor, which is a second copy of this
// executable. The supervisor ends the tree when its socket to us closes. On Linux
// it adopts orphans, so not even setsid escapes. macOS cannot do that: there, a
// process that leaves the session and also loses its parent is out of reach. On
// Windows a tree is a job object.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/config"
)

// Grace is how long a tree has between SIGTERM and SIGKILL.
const Grace = time.Second

// Command says what to run.
type Command struct {
	// Args[0] is a path, absolute or from Dir, or a name to find on Env's PATH.
	Args []string
	Dir  string
	// Env is the whole environment. The command also gets the umask, niceness
	// and limits that [config.Env.Inherited] finds in it.
	Env config.Env
	// Task is the task whose model or agent asked for the command. It is zero for
	// a command that a person typed and for the host's own. See [Origin].
	Task event.ID
	// A stream that is nil is the null device. A Stdin that is not a file must not block.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Piped replaces Stdin and Stdout by the pipes of the [Process].
	Piped bool
	// Finally, if set, is called once the tree has gone, before [Process.Done] is closed.
	Finally func()

	// script is what [Shell] could not put in Args, on Windows.
	script string //nolint:unused // only Windows sets it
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

// ending is how the command of a tree ended.
type ending struct {
	Exit
	Survivors bool // something that it started was still running
	Stopped   bool // it was still running when the tree was told to end
}

// Process is a running tree. Its methods are safe for concurrent use.
type Process struct {
	// PID is the command's, for display.
	PID int
	// Stdin and Stdout are set for a piped command. Stdout can be read to its
	// end after the tree has gone; the caller closes both.
	Stdin  io.WriteCloser
	Stdout *os.File

	tree   *tree
	ending ending
	exited chan struct{}
	done   chan struct{}
}

// Start runs a command. The tree is killed when ctx ends.
func Start(ctx context.Context, c Command) (*Process, error) {
	var once Pool
	once.Close() // a closed pool keeps no supervisor
	return once.Start(ctx, c)
}

// Start is like the function [Start], but uses the pool's supervisor if that is idle.
func (pool *Pool) Start(ctx context.Context, c Command) (*Process, error) {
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
	c.Env = Mark(c.Env, c.Task)

	streams, err := openStreams(c)
	if err != nil {
		return nil, err
	}
	t, err := pool.startTree(path, c, streams.theirs)
	if err != nil {
		streams.abandon()
		return nil, fmt.Errorf("starting %s: %w", c.Args[0], err)
	}
	streams.start()
	p := &Process{PID: t.pid, Stdout: streams.stdout, tree: t, exited: make(chan struct{}), done: make(chan struct{})}
	if c.Piped {
		p.Stdin = streams.stdin
	}
	forget := context.AfterFunc(ctx, t.end)
	go func() {
		p.ending = t.waitCommand()
		close(p.exited)
		t.waitAll()
		forget()
		streams.finish()
		if c.Finally != nil {
			c.Finally()
		}
		close(p.done)
	}()
	return p, nil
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

// Stopped waits for the command itself and reports whether it was still running
// when its tree was killed. A deadline that has passed does not tell: this
// process may have been paused while the command finished in good time.
func (p *Process) Stopped() bool {
	<-p.exited
	return p.ending.Stopped
}

// Wait waits for the command, then kills what it left behind. An error is an [Exit].
func (p *Process) Wait() error {
	defer p.Kill()
	return p.Exit().Err()
}

// Kill ends the tree and waits until it has gone.
func (p *Process) Kill() {
	p.tree.end()
	<-p.done
}
