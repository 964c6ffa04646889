//go:build unix

package proc

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"

	"taskhost/eventlog/json"
)

// ChannelFD is the descriptor on which a helper process finds its channel to the host.
const ChannelFD = 3

// maxFiles is the most files that one message carries.
const maxFiles = 8

// Channel carries messages and open files between the host and one of its
// helper processes. One goroutine at a time may send, and one receive.
type Channel struct{ conn *net.UnixConn }

// NewChannel returns a channel and its other end, which is for a helper's [ChannelFD].
func NewChannel() (*Channel, *os.File, error) {
	syscall.ForkLock.RLock() // macOS cannot make a socket that closes on exec from the start
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(ends[1]), "channel")
	ours, err := OpenChannel(ends[0])
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// OpenChannel takes over a descriptor that is one end of a channel.
func OpenChannel(fd int) (*Channel, error) {
	file := os.NewFile(uintptr(fd), "channel")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return &Channel{conn.(*net.UnixConn)}, nil
}

// Send writes a message: its length in four bytes, which carry the files, and then its JSON.
func (c *Channel) Send(message any, files ...*os.File) error {
	text, err := json.Marshal(message)
	if err != nil {
		return err
	}
	frame := append(binary.BigEndian.AppendUint32(nil, uint32(len(text))), text...)
	sent := 0
	if len(files) > 0 {
		var fds []int
		for _, file := range files {
			fds = append(fds, int(file.Fd()))
		}
		// A socket may have room for only part of a long message, which the write below finishes.
		sent, _, err = c.conn.WriteMsgUnix(frame, syscall.UnixRights(fds...), nil)
		runtime.KeepAlive(files)
	}
	if err == nil && sent < len(frame) {
		_, err = c.conn.Write(frame[sent:])
	}
	return err
}

// Receive reads a message. The caller closes the files that came with it.
func (c *Channel) Receive(message any) (files []*os.File, err error) {
	var length [4]byte
	control := make([]byte, syscall.CmsgSpace(4*maxFiles))
	n, controlLength, _, _, err := c.conn.ReadMsgUnix(length[:], control)
	if err != nil {
		return nil, err
	}
	controls, _ := syscall.ParseSocketControlMessage(control[:controlLength]) // the kernel wrote them
	for i := range controls {
		fds, _ := syscall.ParseUnixRights(&controls[i])
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	if err := c.readRest(length[:], n, message); err != nil {
		closeAll(files...)
		return nil, err
	}
	return files, nil
}

func (c *Channel) readRest(length []byte, read int, message any) error {
	if _, err := io.ReadFull(c.conn, length[read:]); err != nil {
		return err
	}
	text := make([]byte, binary.BigEndian.Uint32(length))
	if _, err := io.ReadFull(c.conn, text); err != nil {
		return err
	}
	return json.Unmarshal(text, message)
}

// Close tells the other end that this one has gone.
func (c *Channel) Close() { _ = c.conn.Close() }
