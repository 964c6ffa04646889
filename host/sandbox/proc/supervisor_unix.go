//go:build unix

package proc

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"taskhost/eventlog/json"
)

const (
	// supervisorName leaves ours out, so that killing the host by name spares those who clean up after it.
	supervisorName = "tree-supervisor"
	// sweepInterval is how often a dying tree is searched for new members.
	sweepInterval = 20 * time.Millisecond
	// patience bounds the wait for members that SIGKILL does not end: those
	// of another user, and those stuck in the kernel.
	patience = Grace + 2*time.Second
)

// supervisor reaps and signals on one goroutine, so a child that it has found
// keeps its id until the signal is sent.
type supervisor struct {
	command  int
	reports  *json.Encoder
	children chan os.Signal
}

func supervise() {
	runtime.LockOSThread() // the command's parent-death signal follows the thread that started it
	syscall.CloseOnExec(3)
	syscall.CloseOnExec(4)
	orders := os.NewFile(3, "orders")
	s := supervisor{reports: json.NewEncoder(os.NewFile(4, "reports")), children: make(chan os.Signal, 1)}
	stop := make(chan os.Signal, 1)
	signal.Notify(s.children, syscall.SIGCHLD)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)

	// A report that cannot be sent means that the host has gone, which orders shows too.
	if err := s.start(orders); err != nil {
		_ = s.reports.Encode(launch{Error: err.Error()})
		return
	}
	_ = s.reports.Encode(launch{PID: s.command})
	go func() {
		_, _ = io.Copy(io.Discard, orders)
		stop <- syscall.SIGHUP
	}()
	for s.reap() {
		select {
		case <-s.children:
		case <-unadoptedCheck():
		case <-stop:
			s.end()
			return
		}
	}
}

func (s *supervisor) start(orders io.Reader) error {
	var o order
	if err := json.NewDecoder(orders).Decode(&o); err != nil {
		return err
	}
	attr, err := adopt()
	if err != nil {
		return err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	s.command, err = syscall.ForkExec(o.Path, o.Args, &syscall.ProcAttr{Env: o.Env, Files: []uintptr{0, 1, 2}, Sys: attr})
	// Only the tree may hold its streams, or their other ends would not see them close.
	for stream := range 3 {
		_ = unix.Dup2(int(null.Fd()), stream)
	}
	return errors.Join(err, null.Close())
}

// reap collects the children that have ended and reports whether the tree lives on.
func (s *supervisor) reap() bool {
	var ended *ending
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil || pid == 0:
			alive := err == nil || hasUnadopted()
			if ended != nil {
				ended.Survivors = alive
				_ = s.reports.Encode(ended)
			}
			return alive
		case pid == s.command:
			s.command, ended = 0, &ending{Exit: Exit{Code: status.ExitStatus()}}
			if status.Signaled() {
				ended.Signal = unix.SignalName(status.Signal())
			}
		}
	}
}

// end asks each member once to stop, and after [Grace] kills what remains.
func (s *supervisor) end() {
	asked := map[int]bool{}
	for began := time.Now(); s.reap() && time.Since(began) < patience; {
		for _, target := range targets() {
			if time.Since(began) >= Grace {
				_ = syscall.Kill(target, syscall.SIGKILL)
			} else if !asked[target] {
				asked[target] = true
				_ = syscall.Kill(target, syscall.SIGTERM)
			}
		}
		select {
		case <-s.children:
		case <-time.After(sweepInterval):
		}
	}
}
