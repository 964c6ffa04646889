package follow

import (
	"taskhost/host/client"
	"taskhost/host/wire"
)

// request queues work that may be slow. When its turn comes, prepare runs on the
// display's goroutine, the function that it returns runs beside that goroutine,
// and done runs on it again.
func request[R any](d *display, prepare func() func() (R, error), done func(R, error)) {
	d.requests = append(d.requests, func() {
		perform := prepare()
		d.workers.Go(func() {
			result, err := perform()
			d.post(func() {
				done(result, err)
				d.requests = d.requests[1:]
				if len(d.requests) > 0 {
					d.requests[0]()
				}
			})
		})
	})
	if len(d.requests) == 1 {
		d.requests[0]()
	}
}

// queue is [request] for work that needs nothing of the display when its turn comes.
func queue[R any](d *display, work func() (R, error), done func(R, error)) {
	request(d, fixed(work), done)
}

// call queues a call of the host. Its parameters are made when its turn comes,
// because a request ahead of it may create the task. Done may be nil.
func call[P, R any](d *display, m wire.Method[P, R], params func() P, done func(R)) {
	request(d, func() func() (R, error) {
		p := params()
		return func() (R, error) { return client.Call(d.ctx, d.Client, m, p) }
	}, func(result R, err error) {
		if err != nil {
			d.mode.complain(err)
		} else if done != nil {
			done(result)
		}
	})
}

// fixed returns a value that is known already, such as the parameters for [call].
func fixed[P any](params P) func() P { return func() P { return params } }

// admit queues a request that happens once.
func admit[P any, O interface {
	*P
	wire.Once
}](d *display, m wire.Method[P, wire.Admission], params P, done func(wire.Admission, error)) {
	queue(d, func() (wire.Admission, error) { return client.Admit[P, O](d.ctx, d.Client, m, params) }, done)
}

// after queues work that has no result.
func (d *display) after(work func() error) {
	queue(d, func() (wire.None, error) { return wire.None{}, work() }, func(_ wire.None, err error) {
		if err != nil {
			d.mode.complain(err)
		}
	})
}

// inTurn runs do on the display's goroutine, after the requests that are queued.
func (d *display) inTurn(do func()) {
	if len(d.requests) == 0 {
		do()
		return
	}
	queue(d, func() (wire.None, error) { return wire.None{}, nil }, func(wire.None, error) { do() })
}

// post has the display's goroutine run do, unless it has finished.
func (d *display) post(do func()) {
	select {
	case d.results <- do:
	case <-d.ctx.Done():
	}
}

// aside makes a call that waits for no other, and that leaving does not wait for.
func aside[P, R any](d *display, m wire.Method[P, R], params P, done func(R, error)) {
	d.workers.Go(func() {
		result, err := client.Call(d.ctx, d.Client, m, params)
		d.post(func() { done(result, err) })
	})
}
