//go:build !race

package rpc

import (
	"io"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Direct returns stream, or a cheaper way to use it if it is a non-blocking
// pipe or socket. One goroutine at a time may read, and one write.
//
// An ordinary system call wakes the runtime's monitor thread in case the call
// blocks. These cannot block, so the monitor sleeps on between deltas. That
// saves about 3% of the CPU time of paced streams; see docs/performance.md.
func Direct(stream io.ReadWriter) io.ReadWriter {
	conn, ok := stream.(syscall.Conn)
	if !ok {
		return stream
	}
	raw, err := conn.SyscallConn()
	flags := 0
	if err != nil || raw.Control(func(fd uintptr) { flags, _ = unix.FcntlInt(fd, unix.F_GETFL, 0) }) != nil || flags&unix.O_NONBLOCK == 0 {
		return stream
	}
	d := &direct{raw: raw, in: transfer{trap: unix.SYS_READ}, out: transfer{trap: unix.SYS_WRITE}}
	d.read, d.write = d.in.try, d.out.try
	return d
}

type direct struct {
	raw         syscall.RawConn
	in, out     transfer
	read, write func(fd uintptr) bool // bound once, so that a call allocates nothing
}

// transfer is a read or a write in progress.
type transfer struct {
	trap  uintptr
	buf   []byte
	n     uintptr
	errno syscall.Errno
}

// try makes the call, and reports false if it has to wait.
func (t *transfer) try(fd uintptr) bool {
	for {
		t.n, _, t.errno = unix.RawSyscall(t.trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(t.buf))), uintptr(len(t.buf)))
		if t.errno != unix.EINTR {
			return t.errno != unix.EAGAIN
		}
	}
}

func (t *transfer) result(name string, err error) (int, error) {
	t.buf = nil
	switch {
	case err != nil:
		return 0, err
	case t.errno != 0:
		return 0, os.NewSyscallError(name, t.errno)
	}
	return int(t.n), nil
}

func (d *direct) Read(p []byte) (int, error) {
	d.in.buf = p
	n, err := d.in.result("read", d.raw.Read(d.read))
	if n == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

func (d *direct) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		d.out.buf = p[written:]
		var n int
		n, err = d.out.result("write", d.raw.Write(d.write))
		written += n
	}
	return written, err
}
