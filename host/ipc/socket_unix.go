//go:build unix

package ipc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

// viaShortPath calls use with a name for the profile's socket that fits in a
// socket address. The socket itself always lies in the profile. If that path is
// too long, the name goes through a link in a new private folder, which lasts
// only for the call. So nothing stays outside the profile that a cleaner could
// remove, or that another user could create first.
func viaShortPath(p Profile, use func(path string) error) error {
	if path := filepath.Join(p.Data, socketName); len(path) < len(syscall.RawSockaddrUnix{}.Path) {
		return use(path)
	}
	folder, err := os.MkdirTemp("/tmp", "taskhost-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	link := filepath.Join(folder, "profile")
	if err := os.Symlink(p.Data, link); err != nil {
		return err
	}
	return use(filepath.Join(link, socketName))
}

func connectSocket(ctx context.Context, p Profile) (conn net.Conn, err error) {
	err = viaShortPath(p, func(path string) (err error) {
		conn, err = new(net.Dialer).DialUnix(ctx, "unix", nil, &net.UnixAddr{Name: path, Net: "unix"})
		return err
	})
	return conn, err
}

func dial(ctx context.Context, p Profile) (net.Conn, error) {
	conn, err := connectSocket(ctx, p)
	if err == nil {
		if err = checkPeer(conn, os.Geteuid()); err == nil {
			return conn, nil
		}
		conn.Close()
	}
	for _, absent := range []error{fs.ErrNotExist, syscall.ECONNREFUSED, syscall.ECONNRESET, syscall.ENOTSOCK, syscall.ENOTCONN} {
		if errors.Is(err, absent) {
			return nil, ErrNoHost
		}
	}
	return nil, err
}

// PeerPID returns the process at the other end of a connection made by this
// package, as the system reports it, or 0.
func PeerPID(conn net.Conn) int {
	_, pid, _ := peer(conn)
	return pid
}

func checkPeer(conn net.Conn, user int) error {
	uid, _, err := peer(conn)
	if err == nil && uid != user {
		return fmt.Errorf("it belongs to another user (uid %d)", uid)
	}
	return err
}

func peer(conn net.Conn) (uid, pid int, err error) {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return 0, 0, syscall.ENOTSOCK
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, 0, err
	}
	closed := raw.Control(func(fd uintptr) { uid, pid, err = credentials(int(fd)) })
	return uid, pid, errors.Join(closed, err)
}
