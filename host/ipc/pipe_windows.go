package ipc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// All users share one name space for pipes. Each host therefore draws a name
// that nobody could have taken first, and leaves it in the profile.
const (
	pipePrefix = `\\.\pipe\taskhost-`
	nameFile   = "host.pipe"
	pipeBuffer = 64 << 10
	// busyLimit is how long a pipe may accept nobody before it counts as abandoned.
	busyLimit = 2 * time.Second
)

type listener struct {
	net.Listener
	name *os.File // held open, so that it cannot be removed
}

// pipe is one end of a connection.
type pipe struct {
	net.Conn
	peer uint32
}

func listen(p Profile) (net.Listener, error) {
	user, err := currentUser()
	if err != nil {
		return nil, err
	}
	name := rand.Text()
	pipes, err := winio.ListenPipe(pipePrefix+name, &winio.PipeConfig{
		SecurityDescriptor: fmt.Sprintf("O:%sD:P(A;;GA;;;%[1]s)", user),
		InputBufferSize:    pipeBuffer,
		OutputBufferSize:   pipeBuffer,
	})
	if err != nil {
		return nil, err
	}
	// The first instance only reserves the name. Windows lets nobody connect to
	// it, but Wine would hand it the first client, which nothing would answer.
	if first, err := os.OpenFile(pipePrefix+name, os.O_RDWR, 0); err == nil {
		first.Close()
	}
	file, err := os.Create(filepath.Join(p.Data, nameFile))
	if err == nil {
		_, err = file.WriteString(name)
	}
	if err != nil {
		pipes.Close()
		file.Close()
		return nil, err
	}
	return &listener{pipes, file}, nil
}

func (l *listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	end := &pipe{Conn: conn}
	_ = windows.GetNamedPipeClientProcessId(handle(conn), &end.peer) // PeerPID may be 0.
	return end, nil
}

// Close empties the file of the pipe's name, because the name lasts as long as any connection.
func (l *listener) Close() error {
	return errors.Join(l.name.Truncate(0), l.name.Close(), l.Listener.Close())
}

func dial(ctx context.Context, p Profile) (net.Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, busyLimit, ErrNoHost)
	defer cancel()
	name, err := os.ReadFile(filepath.Join(p.Data, nameFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(name) == 0 {
		return nil, ErrNoHost
	} else if err != nil {
		return nil, err
	}
	conn, err := winio.DialPipeContext(ctx, pipePrefix+string(name))
	if ctx.Err() != nil && err != nil {
		return nil, context.Cause(ctx)
	}
	// A dead host's name may be unused, or another user may have taken it. In both cases we have no host.
	if err != nil {
		return nil, ErrNoHost
	}
	if !ownedByUser(handle(conn)) {
		conn.Close()
		return nil, ErrNoHost
	}
	end := &pipe{Conn: conn}
	_ = windows.GetNamedPipeServerProcessId(handle(conn), &end.peer) // PeerPID may be 0.
	return end, nil
}

func ownedByUser(pipe windows.Handle) bool {
	user, err := currentUser()
	if err != nil {
		return false
	}
	descriptor, err := windows.GetSecurityInfo(pipe, windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return false
	}
	owner, _, err := descriptor.Owner()
	return err == nil && owner != nil && owner.Equals(user)
}

func handle(conn net.Conn) windows.Handle {
	if file, ok := conn.(interface{ Fd() uintptr }); ok {
		return windows.Handle(file.Fd())
	}
	return windows.InvalidHandle
}

// PeerPID returns the process at the other end of a connection made by this
// package, as the system reports it, or 0.
func PeerPID(conn net.Conn) int {
	if end, ok := conn.(*pipe); ok {
		return int(end.peer)
	}
	return 0
}

// Suspended reports false: Windows has no signal that stops a process.
func Suspended(int) bool { return false }
