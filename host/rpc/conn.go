package rpc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"taskhost/eventlog/json"
	"taskhost/host/fault"
)

// MaxLine is the longest message that is read, and the longest request that is sent, in bytes.
const MaxLine = 64 << 20

// Conn is one end of a connection. Closing the stream is up to its owner.
type Conn struct {
	// Tap, if set before use, sees every line read or written, without its
	// newline. It must not keep the bytes.
	Tap func(outgoing bool, line []byte)
	// Junk, if set before use, gets each line that is not JSON-RPC in place of
	// the peer getting an error. A line that is too long comes cut, with [ErrTooLong].
	// If it returns an end of the line, that is read as the next one.
	Junk func(line []byte, err error) (rest []byte)
	// Trusted, if set before use, lifts [MaxLine] from what is read. The host's
	// answers need that: escaping can make a task's state six times as long as its text.
	Trusted bool

	in *bufio.Reader

	writing sync.Mutex
	out     io.Writer

	mu      sync.Mutex
	lastID  int64
	pending map[int64]func([]byte, error)
	closed  error
}

// NewConn returns a connection that reads from r and writes to w.
func NewConn(r io.Reader, w io.Writer) *Conn {
	return &Conn{in: bufio.NewReaderSize(r, 256<<10), out: w, pending: map[int64]func([]byte, error){}}
}

// Request is an incoming request or notification. It may be kept after the handler returns.
type Request struct {
	ID     json.RawMessage // nil on a notification
	Method string
	Params json.RawMessage
	conn   *Conn
}

// IsNotification reports whether the peer expects no reply.
func (r *Request) IsNotification() bool { return r.ID == nil }

// Decode reads the parameters into v. Its error is fit for [Request.Reply].
func (r *Request) Decode(v any) error {
	if len(r.Params) == 0 {
		return nil
	}
	if err := json.UnmarshalLimited(r.Params, v); err != nil {
		return Errorf(CodeInvalidParams, "parameters of %s: %v", r.Method, err)
	}
	return nil
}

// Reply answers with err if it is not nil, and otherwise with result; a nil
// result is {}. It does nothing for a notification.
func (r *Request) Reply(result any, err error) error {
	b := r.conn.Batch()
	b.Reply(r, result, err)
	return b.Flush()
}

// Serve handles incoming messages until the stream ends, then fails the calls
// still waiting. It returns nil at the end of input. A panic in the handler or
// in a callback ends it in the same way, with a [*fault.Panic].
func (c *Conn) Serve(handle func(*Request)) error {
	err := fault.Catch(func() error { return c.readMessages(handle) })
	closed := ErrClosed
	if errors.Is(err, io.EOF) {
		err = nil
	} else {
		closed = fmt.Errorf("%w: %w", ErrClosed, err)
	}
	c.mu.Lock()
	pending := c.pending
	c.pending, c.closed = nil, closed
	c.mu.Unlock()
	for _, done := range pending {
		done(nil, closed)
	}
	return err
}

func (c *Conn) readMessages(handle func(*Request)) error {
	for {
		line, err := c.readLine()
		if errors.Is(err, ErrTooLong) {
			c.refuse(line, CodeInvalidRequest, err)
			continue
		}
		for line = bytes.TrimSpace(line); len(line) > 0; {
			line = c.dispatch(line, handle)
		}
		if err != nil {
			return err
		}
	}
}

// readLine returns the next line, valid until the next call.
func (c *Conn) readLine() ([]byte, error) {
	line, err := c.in.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return line, err
	}
	// Joining the pieces at the end allocates twice the line's size. Appending each would allocate five times.
	pieces, size := [][]byte{bytes.Clone(line)}, len(line)
	for errors.Is(err, bufio.ErrBufferFull) {
		line, err = c.in.ReadSlice('\n')
		if size <= MaxLine || c.Trusted {
			pieces, size = append(pieces, bytes.Clone(line)), size+len(line)
		}
	}
	switch {
	case size <= MaxLine || c.Trusted:
		return bytes.Join(pieces, nil), err
	case err != nil:
		return nil, err
	}
	return pieces[0][:1<<10], ErrTooLong
}

// dispatch handles a line, and returns what [Conn.Junk] saved of it.
func (c *Conn) dispatch(line []byte, handle func(*Request)) (rest []byte) {
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	// An answer goes straight to its caller, so that a long result is parsed only once.
	// That skips the check for valid JSON, which a tap relies on.
	if id := resultID(line); id != nil && c.Tap == nil && c.answered(id, line) {
		return nil
	}
	var m message
	if err := m.decode(line); err != nil {
		code := CodeParse
		if json.Valid(line) {
			code = CodeInvalidRequest
		}
		return c.refuse(line, code, err)
	}
	if string(m.ID) == "null" {
		m.ID = nil
	}
	if m.Method == "" && m.ID == nil && m.Error == nil {
		return c.refuse(line, CodeInvalidRequest, errors.New("message has neither a method nor an id"))
	}
	if c.Tap != nil {
		c.Tap(false, line)
	}
	if m.Method != "" {
		handle(&Request{m.ID, m.Method, m.Params, c})
	} else {
		c.answered(m.ID, line) // an answer that nobody waits for is dropped
	}
	return nil
}

func (c *Conn) refuse(line []byte, code int, err error) (rest []byte) {
	if c.Junk != nil {
		return c.Junk(line, err)
	}
	// A failed write means that the stream has ended, which the next read reports.
	_ = c.write(appendResponse(nil, []byte("null"), nil, Errorf(code, "%v", err)))
	return nil
}

func (c *Conn) write(lines []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.Tap != nil {
		for line := range bytes.Lines(lines) {
			c.Tap(true, line[:len(line)-1])
		}
	}
	if _, err := c.out.Write(lines); err != nil {
		return fmt.Errorf("%w: %w", ErrClosed, err)
	}
	return nil
}
