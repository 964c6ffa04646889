package host

import (
	"fmt"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
)

// open returns a task of the client's account, which the caller releases. A
// task of another account is reported as not found.
func (c *Client) open(id event.ID) (*task, error) {
	t, err := c.host.open(id)
	if err != nil {
		if c.owns(id) != nil {
			return nil, notFound(id)
		}
		return nil, err
	}
	if t.log.Account() != c.epoch.account {
		t.release()
		return nil, notFound(id)
	}
	return t, nil
}

// owns fails unless a task belongs to the client's account. It works on damaged and deleted tasks too.
func (c *Client) owns(id event.ID) error {
	account, err := c.host.log.Account(id)
	if err == nil && account != c.epoch.account {
		return notFound(id)
	}
	return err
}

func notFound(id event.ID) error { return fmt.Errorf("task %s %w", id, eventlog.ErrNotFound) }

// with calls fn with a task of the client's account.
func with[R any](c *Client, id event.ID, fn func(*task) (R, error)) (R, error) {
	t, err := c.open(id)
	if err != nil {
		var none R
		return none, err
	}
	defer t.release()
	return fn(t)
}

// deciding is [with] for a decision: fn runs under the task's lock, after the
// end of the task's last run has been recorded.
func deciding[R any](c *Client, id event.ID, fn func(*task) (R, error)) (R, error) {
	return with(c, id, func(t *task) (R, error) {
		t.awaitEarlierEpochs(c.epoch)
		t.mu.Lock()
		defer t.mu.Unlock()
		err := t.settle()
		if t.gone {
			err = fmt.Errorf("task %s %w", id, eventlog.ErrDeleted)
		}
		if err != nil {
			var none R
			return none, err
		}
		return fn(t)
	})
}

// awaitEarlierEpochs waits for a run of an earlier epoch to end. That ending
// holds every queued message, so a message of this epoch must be queued after it.
func (t *task) awaitEarlierEpochs(current *accountEpoch) {
	for current.err() == nil {
		r := t.running.Load()
		if r == nil || r.sender.epoch == current {
			return
		}
		select {
		case <-r.done:
		case <-current.ctx.Done():
		}
	}
}
