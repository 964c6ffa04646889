//go:build unix

package proc

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"taskhost/host/config"
)

// order is a message to a supervisor. A command travels this way, and not in
// the supervisor's own arguments, so that its environment cannot configure the
// supervisor's runtime and a "pkill -f" aimed at it does not hit the supervisor.
type order struct {
	Stop bool `json:",omitempty"` // end the tree; nothing else is set

	Path, Dir string
	Args, Env []string
	Inherited *config.Inherited
	Streams   [3]bool // which standard streams come with the order, as files
}

// report is a message from a supervisor. The first one answers an order with
// PID or Error. The last one has Gone set, and the supervisor is then idle.
type report struct {
	PID    int
	Error  string
	Ending *ending
	Gone   bool
}

// tree is our side of one command that a supervisor runs.
type tree struct {
	pid  int
	pool *Pool
	root int // the process that every member descends from
	gone bool

	mu     sync.Mutex
	helper *helper // nil once the tree has gone, since it may then be running another
}

// errSupervisor is wrapped by the error for a supervisor that does not answer.
var errSupervisor = errors.New("its supervisor failed")

func (pool *Pool) startTree(path string, c Command, streams [3]*os.File) (*tree, error) {
	o := order{Path: path, Dir: c.Dir, Args: c.Args, Env: c.Env.Without(config.InheritedVariable), Inherited: c.Env.Inherited()}
	var files []*os.File
	for i, stream := range streams {
		if stream != nil {
			o.Streams[i] = true
			files = append(files, stream)
		}
	}
	for {
		h, reused, err := pool.take(c.Env.Get(config.InheritedVariable))
		if err != nil {
			return nil, err
		}
		t := &tree{pool: pool, helper: h, root: h.Root}
		origins.set(t, c.Task)
		// An order that cannot be sent has not run, so an idle supervisor that has died is simply replaced.
		if err := h.channel.Send(o, files...); err != nil && reused {
			t.release()
			continue
		}
		if err := t.awaitLaunch(); err != nil {
			t.release()
			return nil, err
		}
		return t, nil
	}
}

func (t *tree) awaitLaunch() error {
	var r report
	if _, err := t.helper.channel.Receive(&r); err != nil {
		return fmt.Errorf("%w: %w", errSupervisor, err)
	}
	if r.Error != "" {
		return errors.New(r.Error)
	}
	t.pid = r.PID
	return nil
}

func (t *tree) waitCommand() ending {
	var r report
	if _, err := t.helper.channel.Receive(&r); err != nil || r.Ending == nil {
		// Only SIGKILL silences a supervisor, and its command dies with it.
		return ending{Exit: Exit{-1, "SIGKILL"}, Stopped: true}
	}
	t.gone = r.Gone
	return *r.Ending
}

func (t *tree) waitAll() {
	if !t.gone {
		var r report
		_, _ = t.helper.channel.Receive(&r) // a supervisor that has died is not used again
		t.gone = r.Gone
	}
	t.release()
}

// release gives the supervisor back to the pool if it is idle, and otherwise ends it.
func (t *tree) release() {
	t.mu.Lock()
	h := t.helper
	t.helper = nil
	t.mu.Unlock()
	origins.remove(t)
	if t.gone {
		t.pool.keep(h)
	} else {
		h.close()
	}
}

func (t *tree) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.helper != nil {
		_ = t.helper.channel.Send(order{Stop: true}) // this fails only if the supervisor has gone
	}
}
