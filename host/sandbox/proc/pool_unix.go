//go:build unix

package proc

import (
	"errors"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
)

var hooked atomic.Bool

// Main must be the first call of main, and of TestMain in tests that start
// processes. In a supervisor it never returns.
func Main() {
	if len(os.Args) == 1 && os.Args[0] == supervisorName {
		Supervise(nil)
	}
	hooked.Store(true)
}

// Pool keeps a supervisor between commands, because starting one takes several
// times as long as starting a shell (see BenchmarkCommand). A supervisor runs
// one tree at a time, so commands that overlap get one each.
//
// The zero value is ready to use, and is safe for concurrent use.
type Pool struct {
	// Spawn, if set, starts the pool's supervisors. Each must call [Supervise]
	// with the given file as its [ChannelFD], and lead a session of its own.
	Spawn func(channel *os.File) (Supervisor, error)
	// Setup, if set, is the first message to each supervisor, for the function that confines it.
	Setup any

	mu     sync.Mutex
	idle   *helper
	closed bool
}

// Supervisor is a supervisor's process.
type Supervisor struct {
	// Root is the id of the supervisor, or of an ancestor that belongs to the same task.
	Root int
	// Wait, if set, waits for the supervisor to exit.
	Wait func()
}

// helper is our side of a supervisor. Closing the channel, or dying, ends it and its tree.
type helper struct {
	Supervisor
	channel *Channel
	// inherited is what its commands inherit. Lower limits cannot be raised
	// again, so a command that needs others gets another supervisor.
	inherited string
}

// HelperCommand returns the command that starts this executable under another
// name, in a session of its own and with an end of a [Channel].
func HelperCommand(name string, channel *os.File) (*exec.Cmd, error) {
	if !hooked.Load() {
		return nil, errors.New("main or TestMain did not call proc.Main")
	}
	self, err := SelfPath()
	return &exec.Cmd{
		Path: self, Args: []string{name}, Dir: "/",
		Env:        []string{"GOMAXPROCS=1"}, // it does one thing at a time, and needs no more threads
		ExtraFiles: []*os.File{channel, lease.Load()}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}, err
}

// SpawnHelper starts a supervisor as a child of this process, under a name that [Main] or its caller knows.
func SpawnHelper(name string, channel *os.File) (Supervisor, error) {
	cmd, err := HelperCommand(name, channel)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return Supervisor{}, err
	}
	return Supervisor{Root: cmd.Process.Pid, Wait: func() { _ = cmd.Wait() }}, nil
}

func (pool *Pool) take(inherited string) (h *helper, reused bool, err error) {
	if idle := pool.takeIdle(); idle != nil && idle.inherited == inherited {
		return idle, true, nil
	} else if idle != nil {
		idle.close()
	}
	channel, theirs, err := NewChannel()
	if err != nil {
		return nil, false, err
	}
	defer theirs.Close()
	h = &helper{channel: channel, inherited: inherited}
	if pool.Spawn != nil {
		h.Supervisor, err = pool.Spawn(theirs)
	} else {
		h.Supervisor, err = SpawnHelper(supervisorName, theirs)
	}
	if err != nil {
		channel.Close()
		return nil, false, err
	}
	if pool.Setup != nil {
		_ = theirs.Close()
		_ = channel.Send(pool.Setup) // if the supervisor has died, its first order fails too
	}
	return h, false, nil
}

func (pool *Pool) takeIdle() *helper {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	h := pool.idle
	pool.idle = nil
	return h
}

func (pool *Pool) keep(h *helper) {
	pool.mu.Lock()
	wanted := !pool.closed && pool.idle == nil
	if wanted {
		pool.idle = h
	}
	pool.mu.Unlock()
	if !wanted {
		h.close()
	}
}

// Close ends the idle supervisor and keeps no other. Trees that are running go on.
func (pool *Pool) Close() {
	pool.mu.Lock()
	pool.closed = true
	pool.mu.Unlock()
	if h := pool.takeIdle(); h != nil {
		h.close()
	}
}

func (h *helper) close() {
	h.channel.Close()
	if h.Wait != nil {
		h.Wait()
	}
}
