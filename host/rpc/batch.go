package rpc

import (
	"cmp"
	"fmt"
)

// Batch gathers messages to send in one write. It belongs to one goroutine,
// and may be used again after [Batch.Flush].
type Batch struct {
	conn *Conn
	buf  []byte
	err  error
}

// Batch returns an empty batch.
func (c *Conn) Batch() *Batch { return &Batch{conn: c} }

// Notify sends a notification.
func (c *Conn) Notify(method string, params any) error {
	b := c.Batch()
	b.Notify(method, params)
	return b.Flush()
}

// Notify adds a notification.
func (b *Batch) Notify(method string, params any) {
	buf, err := appendRequest(b.buf, nil, method, params)
	if err != nil {
		b.err = cmp.Or(b.err, fmt.Errorf("%s: %w", method, err))
		return
	}
	b.buf = buf
}

// Reply adds the answer to a request, as [Request.Reply] describes it.
func (b *Batch) Reply(r *Request, result any, err error) {
	if !r.IsNotification() {
		b.buf = appendResponse(b.buf, r.ID, result, err)
	}
}

// Len returns the number of bytes gathered.
func (b *Batch) Len() int { return len(b.buf) }

// keptBuffer is the most that an idle batch holds on to.
const keptBuffer = 64 << 10

// Flush writes what was gathered and returns the first error since the last Flush.
func (b *Batch) Flush() error {
	err := b.err
	if len(b.buf) > 0 {
		err = cmp.Or(b.conn.write(b.buf), err)
	}
	b.buf, b.err = b.buf[:0], nil
	if cap(b.buf) > keptBuffer {
		b.buf = nil
	}
	return err
}
