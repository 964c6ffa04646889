//go:build unix

package ipc

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"taskhost/host/wake"
)

// healDelay is the wait before a removed socket is made again. If the whole
// profile is being deleted, a new socket in it would make the deletion fail.
const healDelay = 250 * time.Millisecond

// listener is the profile's socket, which it makes again if that is removed.
type listener struct {
	profile Profile
	user    int
	path    string
	folder  fs.FileInfo // tells this profile from a later one at the same path
	stop    context.CancelFunc
	healer  sync.WaitGroup

	mu     sync.Mutex
	socket *net.UnixListener
	file   fs.FileInfo
}

func listen(p Profile) (net.Listener, error) {
	folder, err := os.Stat(p.Data)
	if err != nil {
		return nil, err
	}
	l := &listener{profile: p, user: os.Geteuid(), path: filepath.Join(p.Data, socketName), folder: folder}
	if err := l.bind(); err != nil {
		return nil, err
	}
	var ctx context.Context
	ctx, l.stop = context.WithCancel(context.Background())
	l.healer.Go(func() { l.heal(ctx) })
	return l, nil
}

func (l *listener) bind() error {
	if err := os.Remove(l.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return viaShortPath(l.profile, func(path string) error {
		socket, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		if err != nil {
			return err
		}
		socket.SetUnlinkOnClose(false)
		// Until this takes effect the folder keeps others out.
		_ = os.Chmod(l.path, 0o600)
		file, _ := os.Lstat(l.path)
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.socket != nil {
			l.socket.Close()
		}
		l.socket, l.file = socket, file
		return nil
	})
}

func (l *listener) current() *net.UnixListener {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.socket
}

// heal makes the socket again whenever it is removed. It starts watching after
// a delay, so that a host which answers a single request never sets up the watch.
func (l *listener) heal(ctx context.Context) {
	pause := func() bool { return wake.Sleep(ctx, healDelay) == nil }
	check := func() {
		if !stillAt(l.path, l.file) && pause() && stillAt(l.profile.Data, l.folder) {
			_ = l.bind() // The next change to the folder brings another try.
		}
	}
	// If the system has no watch to give, watchFolder checks once and returns, so this polls.
	for pause() {
		watchFolder(ctx, l.profile.Data, check)
	}
}

func stillAt(path string, file fs.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && os.SameFile(now, file) && now.Mode().Type() == file.Mode().Type()
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		socket := l.current()
		conn, err := socket.Accept()
		switch {
		case err != nil && socket == l.current():
			return nil, err
		case err != nil:
			// The socket was made again, so accept from the new one.
		case checkPeer(conn, l.user) == nil:
			return conn, nil
		default:
			conn.Close()
		}
	}
}

func (l *listener) Close() error {
	l.stop()
	l.healer.Wait()
	// An open socket keeps its file's identity from being reused, so look before closing.
	l.mu.Lock()
	defer l.mu.Unlock()
	if stillAt(l.path, l.file) {
		_ = os.Remove(l.path) // The next host removes what is left.
	}
	l.file = nil
	return l.socket.Close()
}

func (l *listener) Addr() net.Addr { return &net.UnixAddr{Name: l.path, Net: "unix"} }
