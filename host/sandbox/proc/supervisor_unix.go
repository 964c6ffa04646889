//go:build unix

package proc

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// supervisorName does not contain "taskhost", so that killing the host by
	// name spares the processes that clean up after it.
	supervisorName = "tree-supervisor"
	// sweepInterval is how often a dying tree is searched for new members.
	sweepInterval = 20 * time.Millisecond
	// killTimeout bounds the wait for members that SIGKILL does not end: those
	// of another user, and those stuck in the kernel.
	killTimeout = Grace + 2*time.Second
)

// supervisor reaps and signals on one goroutine, so a child that it has found
// keeps its id until the signal is sent. It ignores a report that cannot be
// sent: that means that the host has gone, and then the orders end too.
type supervisor struct {
	host     *Channel
	orders   chan request
	children chan os.Signal
	quit     chan os.Signal

	// The thread that starts commands takes launches and answers on launched.
	launches chan request
	launched chan report

	command  int // zero once it has ended
	stopping bool
}

// request is an order with the files that came with it.
type request struct {
	order
	files []*os.File
}

// Supervise runs the host's commands, one tree at a time, and exits when the host has gone.
//
// If confine is not nil, it is called first, on the thread that starts every
// command. Commands inherit whatever it takes from that thread, and none runs if it fails.
func Supervise(confine func(host *Channel) error) {
	runtime.LockOSThread() // so that the confined thread is never the main one, which signals are checked against
	host, err := OpenHost()
	if err != nil {
		syscall.Exit(1)
	}
	s := &supervisor{
		host: host, orders: make(chan request), children: make(chan os.Signal, 1), quit: make(chan os.Signal, 1),
		launches: make(chan request), launched: make(chan report),
	}
	signal.Notify(s.children, syscall.SIGCHLD)
	signal.Notify(s.quit, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	go s.launchCommands(confine)
	go func() {
		for s.serve() {
		}
		syscall.Exit(0) // os.Exit would linger for a second under the race detector
	}()
	select {}
}

func (s *supervisor) readOrders() {
	defer close(s.orders)
	for {
		var r request
		var err error
		r.files, err = s.host.Receive(&r.order)
		if err != nil {
			return
		}
		s.orders <- r
	}
}

// launchCommands stays on one thread. A command inherits that thread's
// confinement and niceness, and its parent-death signal follows that thread.
func (s *supervisor) launchCommands(confine func(*Channel) error) {
	runtime.LockOSThread()
	attr, failure := adopt()
	if confine != nil {
		failure = errors.Join(failure, confine(s.host))
	}
	go s.readOrders()
	for r := range s.launches {
		pid, err := 0, failure
		if err == nil {
			pid, err = launch(r, attr)
		}
		closeAll(r.files...) // only the tree may hold its streams, or their other ends would not see them close
		if err != nil {
			s.launched <- report{Error: err.Error()}
		} else {
			s.launched <- report{PID: pid}
		}
	}
}

func launch(r request, attr *syscall.SysProcAttr) (pid int, err error) {
	null, err := syscall.Open(os.DevNull, syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer syscall.Close(null)
	streams := []uintptr{uintptr(null), uintptr(null), uintptr(null)}
	files := r.files
	for i, given := range r.Streams {
		if given && len(files) == 0 {
			return 0, syscall.EMFILE // the kernel drops the files that a process has no room for
		} else if given {
			streams[i], files = files[0].Fd(), files[1:]
		}
	}
	if r.Inherited != nil {
		r.Inherited.Apply()
	}
	return syscall.ForkExec(r.Path, r.Args, &syscall.ProcAttr{Dir: r.Dir, Env: r.Env, Files: streams, Sys: attr})
}

// serve takes one order to the end of its tree, and reports whether to wait for another.
func (s *supervisor) serve() bool {
	select {
	case <-s.quit:
		return false
	case r, open := <-s.orders:
		if !open || r.Stop { // a stop may come just after its tree has gone
			return open
		}
		s.launches <- r
	}
	launched := <-s.launched
	_ = s.host.Send(launched)
	s.command, s.stopping = launched.PID, false
	if s.command == 0 {
		return false
	}
	for s.reap() {
		select {
		case <-s.children:
		case <-unadoptedCheck():
		case _, open := <-s.orders:
			return s.end() && open
		case <-s.quit:
			s.end()
			return false
		}
	}
	return true
}

// reap collects the children that have ended, tells the host what has changed,
// and reports whether the tree lives on.
func (s *supervisor) reap() (alive bool) {
	var ended *ending
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if err != nil || pid == 0 {
			alive = err == nil || hasUnadopted()
			break
		}
		if pid == s.command {
			s.command = 0
			ended = &ending{Exit: Exit{Code: status.ExitStatus()}, Stopped: s.stopping}
			if status.Signaled() {
				ended.Signal = unix.SignalName(status.Signal())
			}
		}
	}
	if ended != nil {
		ended.Survivors = alive
	}
	if ended != nil || !alive {
		_ = s.host.Send(report{Ending: ended, Gone: !alive})
	}
	return alive
}

// end asks each member once to stop, and after [Grace] kills what remains. It reports whether all have gone.
func (s *supervisor) end() bool {
	asked := map[int]bool{}
	for began := time.Now(); s.reap(); {
		s.stopping = true
		for _, target := range targets() {
			if time.Since(began) >= Grace {
				_ = syscall.Kill(target, syscall.SIGKILL)
			} else if !asked[target] {
				asked[target] = true
				_ = syscall.Kill(target, syscall.SIGTERM)
			}
		}
		if time.Since(began) > killTimeout {
			return false
		}
		select {
		case <-s.children:
		case <-time.After(sweepInterval):
		}
	}
	return true
}
