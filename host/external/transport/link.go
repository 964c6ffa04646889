// Package transport carries line frames between the host and an external agent.
//
// Each connection has its own driver: the supervisor of package proc, which
// owns the agent's process tree and gives it the connection's pipes, so that
// no frame is copied on its way. Only the driver's parent differs:
//
//	stdio   host ── driver ── agent
//	nsxpc   host ── bridge ═ frame pipe ═ service ── driver ── agent
//
// Whichever of these ends, even by SIGKILL, the agent's tree ends with it.
package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
	"unicode"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/sandbox/proc"
	"taskhost/host/secret"
	"taskhost/host/tools"
	"taskhost/host/wire"
)

const (
	// exitGrace is how long an agent has to leave by itself once its input closes.
	exitGrace = 500 * time.Millisecond
	// drainGrace is how long output is still read after the tree has gone. A process outside the tree may hold the pipe open.
	drainGrace = 5 * time.Second
	stderrTail = 4 << 10
)

// Launch says what agent to run.
type Launch struct {
	Command []string   `json:"command"`
	Folder  string     `json:"folder"`
	Env     config.Env `json:"env"`
	// Task is the task that the agent works for, if it has one yet.
	Task event.ID `json:"-"`
	// Start, if set, starts the agent in place of [proc.Start]. It applies only to stdio.
	Start func(context.Context, proc.Command) (*proc.Process, error) `json:"-"`
}

// Link is a running agent. Reading ends when the agent does.
type Link struct {
	io.Reader
	io.Writer

	process *proc.Process
	stderr  *tools.Output
	bridged bool
	closed  chan struct{}
	watched chan struct{}
	closing sync.Once
}

// Open starts an agent over the named transport and no other. ctx bounds only the start.
func Open(ctx context.Context, name string, launch Launch) (*Link, error) {
	switch name {
	case wire.TransportStdio:
		return start(launch)
	case wire.TransportNSXPC:
		return openBridged(ctx, launch)
	}
	return nil, refusal(name, errors.New("this host does not know it"))
}

func refusal(name string, cause error) error {
	return fmt.Errorf("the transport %.40q is required, but %w; refusing a silent stdio fallback", name, cause)
}

func start(launch Launch) (*Link, error) {
	stderr := tools.NewOutput(secret.Mask{}, tools.Bounds{Tail: stderrTail}, nil) // whoever shows it masks it
	l := &Link{stderr: stderr, closed: make(chan struct{}), watched: make(chan struct{})}
	if launch.Start == nil {
		launch.Start = proc.Start
	}
	p, err := launch.Start(context.Background(), proc.Command{
		Args: launch.Command, Dir: launch.Folder, Env: launch.Env, Task: launch.Task, Stderr: stderr, Piped: true,
	})
	if err != nil {
		return nil, err
	}
	l.process, l.Reader, l.Writer = p, p.Stdout, p.Stdin
	go func() {
		defer close(l.watched)
		_ = p.Wait() // Ending reports it
		select {
		case <-l.closed:
		case <-time.After(drainGrace):
		}
		_ = p.Stdout.Close()
	}()
	return l, nil
}

// Assign makes the agent's processes a task's, as [proc.Origin] sees them.
func (l *Link) Assign(task event.ID) { l.process.Assign(task) }

// Close ends the agent and its tree, waits for them, and unblocks reads and writes.
func (l *Link) Close() {
	l.closing.Do(func() {
		_ = l.process.Stdin.Close()
		grace := exitGrace
		if l.bridged {
			grace += proc.Grace + exitGrace // the service does the same first
		}
		select {
		case <-l.process.Exited():
		case <-time.After(grace):
		}
		l.process.Kill()
		close(l.closed)
		<-l.watched
	})
}

// Ending closes the link and says how the agent ended, with the end of its standard error.
func (l *Link) Ending() string {
	l.Close()
	l.stderr.Close()
	said, cut := l.stderr.Tail()
	if cut { // masking would not recognise half a secret, so the word that was cut goes
		said = strings.TrimLeftFunc(said, func(r rune) bool { return !unicode.IsSpace(r) })
	}
	exit, said := l.process.Exit(), strings.TrimSpace(said)
	switch {
	case l.bridged && said != "":
		return said // the service's own Ending, or the loss of the service
	case l.bridged:
		return "the bridge ended: " + exit.Error()
	}
	// The status comes last, to survive the cut that the bridge's own tail makes.
	return strings.TrimSpace(said + "\n" + exit.Error())
}
