package rpc

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	"taskhost/eventlog/json"
)

// Start sends a request and returns its id. Unless Start fails, done is called
// exactly once, on the read loop and so in order with the peer's other
// messages, with the result, the peer's [*Error] or [ErrClosed].
func (c *Conn) Start(method string, params any, done func(result json.RawMessage, err error)) (int64, error) {
	return c.start(method, params, func(line []byte, err error) {
		var result json.RawMessage
		if err == nil {
			err = decodeAnswer(method, line, &result)
		}
		done(result, err)
	})
}

// start is Start with the answer as its whole line, which done must not keep.
func (c *Conn) start(method string, params any, done func(line []byte, err error)) (int64, error) {
	c.mu.Lock()
	if c.closed != nil {
		c.mu.Unlock()
		return 0, c.closed
	}
	c.lastID++
	id := c.lastID
	c.pending[id] = done
	c.mu.Unlock()

	line, err := appendRequest(nil, strconv.AppendInt(nil, id, 10), method, params)
	if err == nil && len(line) > MaxLine {
		err = ErrTooLong
	}
	if err == nil {
		err = c.write(line)
	}
	if err != nil && c.take(id) != nil {
		return 0, fmt.Errorf("%s: %w", method, err)
	}
	return id, nil
}

// Call sends a request and decodes its answer into result, which may be nil.
// If ctx ends first the answer is abandoned, and the peer is not told.
func (c *Conn) Call(ctx context.Context, method string, params, result any) error {
	type answer struct {
		line []byte
		err  error
	}
	answered := make(chan answer, 1)
	id, err := c.start(method, params, func(line []byte, err error) { answered <- answer{bytes.Clone(line), err} })
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		c.take(id)
		return ctx.Err()
	case a := <-answered:
		if a.err != nil {
			return a.err
		}
		return decodeAnswer(method, a.line, result)
	}
}

// decodeAnswer reads an answer and its result in one pass.
func decodeAnswer(method string, line []byte, result any) error {
	answer := struct {
		Result any    `json:"result"`
		Error  *Error `json:"error"`
	}{Result: result}
	if err := Unmarshal(line, &answer); err != nil {
		return fmt.Errorf("answer to %s: %w", method, err)
	} else if answer.Error != nil {
		return answer.Error
	}
	return nil
}

func (c *Conn) take(id int64) func([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	done := c.pending[id]
	delete(c.pending, id)
	return done
}

// answered completes a call, and reports whether one was waiting.
func (c *Conn) answered(id, line []byte) bool {
	n, err := strconv.ParseInt(string(bytes.Trim(id, `"`)), 10, 64)
	if err != nil {
		return false
	}
	done := c.take(n)
	if done != nil {
		done(line, nil)
	}
	return done != nil
}

// resultID returns the id of a successful answer whose members are in the usual
// order, and otherwise nil. It does not look at the result.
func resultID(line []byte) []byte {
	rest, opens := bytes.CutPrefix(line, []byte(opening+`,"id":`))
	id, rest, _ := bytes.Cut(rest, []byte(","))
	if !opens || !bytes.HasPrefix(rest, []byte(`"result":`)) {
		return nil
	}
	return id
}
