package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"taskhost/host/sandbox/proc"
)

// initRequest is a message from the host to a sandbox's init. The answer is an error's text, or "".
type initRequest struct {
	Action       string
	Port         int    `json:",omitempty"`
	Cache, Layer string `json:",omitempty"`
}

const (
	actionSupervise = "supervise" // start a supervisor on the channel that comes with the request
	actionListen    = "listen"    // answer with a socket that listens on Port
	actionOverlay   = "overlay"   // cover Cache with an overlay that is kept in Layer
	actionRefresh   = "refresh"   // make the overlays forget what they know of the caches
)

const mergedName = "merged"

// sandboxInit is the first process in a task's namespaces. It never runs a
// command itself, and keeps the privileges that its supervisors give up.
type sandboxInit struct{ overlays []string }

func runInit() {
	host, err := proc.OpenHost()
	if err != nil {
		syscall.Exit(1)
	}
	// A command must not end the sandbox by accident, as with "kill 1".
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, syscall.SIGCHLD, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	go func() {
		for range signals {
			for pid := 1; pid > 0; {
				pid, _ = syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
			}
		}
	}()
	broken := errors.Join(
		step("mounting /proc", unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")),
		step("starting the loopback", raiseLoopback()),
		step("refusing tracers", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)),
	)
	var self sandboxInit
	for {
		var r initRequest
		given, err := host.Receive(&r)
		if err != nil {
			syscall.Exit(0)
		}
		var answer []*os.File
		err = broken
		if err == nil {
			answer, err = self.serve(r, given)
		}
		failure := ""
		if err != nil {
			failure = err.Error()
		}
		_ = host.Send(failure, answer...) // if the host has gone, the next request fails too
		for _, file := range append(given, answer...) {
			_ = file.Close()
		}
	}
}

// step names what was being done when err happened, if it did.
func step(doing string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", doing, err)
	}
	return nil
}

func (i *sandboxInit) serve(r initRequest, given []*os.File) ([]*os.File, error) {
	switch {
	case r.Action == actionSupervise && len(given) == 1:
		_, err := syscall.ForkExec("/proc/self/exe", []string{supervisorName}, &syscall.ProcAttr{
			Env: os.Environ(), Files: []uintptr{0, 1, 2, given[0].Fd()},
			Sys: &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_NEWNS},
		})
		return nil, step("starting a supervisor", err)
	case r.Action == actionListen:
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: r.Port})
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		file, err := listener.File()
		if err != nil {
			return nil, err
		}
		return []*os.File{file}, nil
	case r.Action == actionOverlay:
		return nil, i.overlay(r.Cache, r.Layer)
	case r.Action == actionRefresh:
		// An overlay remembers that a name was missing. Remounting empties that memory.
		for _, merged := range i.overlays {
			_ = unix.Mount("", merged, "", unix.MS_REMOUNT, "") // at worst, a download is repeated
		}
		return nil, nil
	}
	return nil, fmt.Errorf("the request %q is not understood", r.Action)
}

func (i *sandboxInit) overlay(cache, layer string) error {
	upper, work, merged := filepath.Join(layer, "upper"), filepath.Join(layer, "work"), filepath.Join(layer, mergedName)
	// A volatile overlay leaves a mark in its work folder that would refuse the next mount.
	err := errors.Join(os.RemoveAll(work), os.MkdirAll(upper, 0o700), os.MkdirAll(work, 0o700), os.MkdirAll(merged, 0o700))
	if err != nil {
		return err
	}
	// Without "volatile", ending the sandbox would sync the whole file system.
	escape := strings.NewReplacer(`\`, `\\`, `,`, `\,`, `:`, `\:`).Replace
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,userxattr,volatile", escape(cache), escape(upper), escape(work))
	if err := unix.Mount("overlay", merged, "overlay", 0, options); err != nil {
		return err
	}
	i.overlays = append(i.overlays, merged)
	return nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
