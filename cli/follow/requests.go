package follow

import (
	"taskhost/host/client"
	"taskhost/host/wire"
)

// request queues work that may be slow. When its turn comes, prepare runs on the display's
// goroutine and returns the work, which runs on another. Then done runs on the display's goroutine.
func request[R any](d *display, prepare func() func() (R, error), done func(R, error)) {
	d.requests = append(d.requests, func() {
		background(d, prepare(), func(result R, err error) {
			done(result, err)
			d.requests = d.requests[1:]
			if len(d.requests) > 0 {
				d.requests[0]()
			}
		})
	})
	if len(d.requests) == 1 {
		d.requests[0]()
	}
}

// queue is [request] for work that needs no preparing.
func queue[R any](d *display, work func() (R, error), done func(R, error)) {
	request(d, func() func() (R, error) { return work }, done)
}

// call queues a call of the host, and complains if it fails. Done may be nil.
func call[P, R any](d *display, m wire.Method[P, R], params P, done func(R)) {
	queue(d, calling(d, m, params), orComplain(d, done))
}

// admit is [call] for a request that happens once.
func admit[P any, O interface {
	*P
	wire.Once
}](d *display, m wire.Method[P, wire.Admission], params P, done func(wire.Admission)) {
	queue(d, func() (wire.Admission, error) { return client.Admit[P, O](d.ctx, d.Client, m, params) }, orComplain(d, done))
}

// calling returns the work of calling the host.
func calling[P, R any](d *display, m wire.Method[P, R], params P) func() (R, error) {
	return func() (R, error) { return client.Call(d.ctx, d.Client, m, params) }
}

// orComplain returns a function that reports a failure, or else passes the result to done, which may be nil.
func orComplain[R any](d *display, done func(R)) func(R, error) {
	return func(result R, err error) {
		if err != nil {
			d.mode.complain(err)
		} else if done != nil {
			done(result)
		}
	}
}

// after queues work that has no result.
func (d *display) after(work func() error) {
	queue(d, func() (wire.None, error) { return wire.None{}, work() }, orComplain[wire.None](d, nil))
}

// inTurn runs do on the display's goroutine, after the requests that are queued.
func (d *display) inTurn(do func()) {
	if len(d.requests) == 0 {
		do()
		return
	}
	queue(d, func() (wire.None, error) { return wire.None{}, nil }, func(wire.None, error) { do() })
}

// background starts work at once, outside the queue, and then runs done on the display's goroutine.
func background[R any](d *display, work func() (R, error), done func(R, error)) {
	d.workers.Go(func() {
		result, err := work()
		d.post(func() { done(result, err) })
	})
}

// post has the display's goroutine run do, unless it has finished.
func (d *display) post(do func()) {
	select {
	case d.results <- do:
	case <-d.ctx.Done():
	}
}
