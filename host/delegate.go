package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/fault"
	"taskhost/projections"
)

// The limits on one task's children. A parent's lock is taken before a child's.
const (
	maxRunningDelegates = 4
	maxDelegates        = 200
)

var _ engine.Delegator = (*workerSlot)(nil)

func (s *workerSlot) Agents(caller config.Caller) []string {
	return append([]string{event.EngineBuiltin}, s.task.host.opts.External.Names(caller)...)
}

func (s *workerSlot) Delegates() ([]projections.Summary, error) {
	children, _, err := s.task.host.log.List(eventlog.Filter{Account: s.epoch.account, Parent: s.ID(), Limit: maxDelegates})
	return children, err
}

func (s *workerSlot) Delegate(a engine.Assignment) (engine.Delegation, error) {
	t, h := s.task, s.task.host
	parentRun := t.running.Load()
	if parentRun == nil || !t.state().Parent.IsZero() {
		return engine.Delegation{}, errors.New("only a running task that is no delegate can delegate")
	}
	from := *parentRun.sender
	from.by, from.parent = event.Actor{Client: engine.ByTask + s.ID().String()}, s
	m := &event.MessageAdmitted{Type: event.MessagePrompt, Blocks: event.Text(a.Prompt), Options: a.Options, Transport: parentRun.message.Transport, By: from.by}
	m.Options.Instructions = s.State().Options.Instructions
	if err := checkMessage(m); err != nil {
		return engine.Delegation{}, err
	}
	var child *task
	var err error
	m.Creates = a.Task.IsZero()
	if m.Creates {
		child = h.create(s.epoch.account)
	} else {
		child, err = h.open(a.Task)
	}
	if err != nil {
		return engine.Delegation{}, err
	}
	m.Options.Unattended = t.state().Options.Unattended
	options := child.state().OptionsWith(m.Options)
	m.Options.Mode = leastMode(cmp.Or(options.Mode, s.Mode()), s.Mode())
	var d *delegation
	options, err = from.resolve(options, m.Type)
	if err == nil {
		d, err = s.assign(child, &from, m)
	}
	if err != nil {
		child.release()
		return engine.Delegation{}, err
	}
	if m.Creates {
		_ = s.Emit(&event.DelegateStarted{Task: child.log.ID(), Engine: options.Engine}) // A failure cancels the parent, and so the child.
	}
	return engine.Delegation{Task: child.log.ID(), Follow: d.follow}, nil
}

// delegation is a child's run. It retains the child until it has been followed to its end.
type delegation struct {
	parent *workerSlot
	child  *task
	run    *run
	state  projections.State // the child, as far as it has been followed
}

// assign starts a child's run if the limits allow it.
func (s *workerSlot) assign(child *task, from *sender, m *event.MessageAdmitted) (*delegation, error) {
	s.task.mu.Lock()
	defer s.task.mu.Unlock()
	child.mu.Lock()
	defer child.mu.Unlock()
	siblings, err := s.Delegates()
	if err := cmp.Or(err, child.settle()); err != nil {
		return nil, err
	}
	total, state := len(siblings), *child.state()
	running := slices.DeleteFunc(siblings, func(c projections.Summary) bool { return c.State == projections.Idle })
	var first []event.Data
	switch {
	case len(running) >= maxRunningDelegates:
		return nil, fmt.Errorf("%d delegates are running, which is the limit; wait for one", len(running))
	case m.Creates && total >= maxDelegates:
		return nil, fmt.Errorf("this task has %d delegates, which is the limit; send to one of them", total)
	case m.Creates:
		parent := s.State()
		first = append(first, &event.TaskCreated{
			Folder: parent.Folder, Real: parent.Real, Folders: parent.Folders, Worktree: parent.Worktree, Parent: s.ID(), By: from.by,
		})
	case state.Parent != s.ID() || child.deleting:
		return nil, notFound(state.Task)
	case state.Run != nil:
		return nil, fmt.Errorf("delegate %s is busy with another message", state.Task)
	}
	if _, err := child.admit(from, event.NewID(), m, first...); err != nil {
		return nil, err
	}
	return &delegation{s, child, child.running.Load(), state}, nil
}

func (d *delegation) follow(ctx context.Context, changed func(projections.Row)) (*event.RunEnded, error) {
	defer d.child.release()
	defer d.cancel(ctx)
	var relays sync.WaitGroup
	defer relays.Wait()
	asking, withdrawAll := context.WithCancel(ctx)
	defer withdrawAll()
	withdraw := map[event.ID]context.CancelFunc{}
	observe := func(row projections.Row) {
		changed(row)
		switch q := row.Question; {
		case q == nil:
		case row.Open:
			ctx, cancel := context.WithCancel(asking)
			withdraw[q.ID] = cancel
			relays.Go(fault.Contain(func() { d.relay(ctx, *q) }, func(err error) { d.run.cancel(err) }))
		case withdraw[q.ID] != nil: // A question that was asked between turns was not relayed.
			withdraw[q.ID]()
			delete(withdraw, q.ID)
		}
	}

	var giveUp <-chan time.Time
	for cancelled, done := ctx.Done(), d.run.done; ; {
		events, more, err := d.child.log.Tail(d.state.Cursor.Revision, true)
		if err != nil {
			return nil, err
		}
		for _, e := range events {
			d.state.Apply(e, observe)
			if end, ok := e.Data.(*event.RunEnded); ok {
				return end, nil
			}
		}
		if len(events) > 0 {
			continue
		} else if done == nil {
			return nil, errors.New("its ending could not be recorded")
		}
		select {
		case <-more:
		case <-done:
			done = nil
		case <-cancelled:
			d.cancel(ctx)
			// The parent must stop in time even if its child is slow to.
			cancelled, giveUp = nil, time.After(engine.CancelGrace/2)
		case <-giveUp:
			return &event.RunEnded{Outcome: event.Cancelled}, nil
		}
	}
}

// cancel stops the child's run, if it still runs, in the name of whoever cancelled the parent's.
func (d *delegation) cancel(ctx context.Context) {
	by, ok := errors.AsType[cancelledBy](context.Cause(ctx))
	if !ok {
		by = cancelledBy(d.run.sender.by)
	}
	if d.parent.epoch.err() == nil {
		d.run.cancel(by)
	}
}

// relay asks a child's question in the parent. The child gets the answer, unless a person answered it there first.
func (d *delegation) relay(ctx context.Context, q projections.Question) {
	asked := q.QuestionAsked
	asked.Call, asked.Text = "", fmt.Sprintf("Delegate %s (%s): %s", d.child.log.ID(), d.run.start.Options.Engine, q.Text)
	answered, err := d.parent.ask(ctx, &asked)
	if err != nil {
		return
	}
	d.child.mu.Lock()
	defer d.child.mu.Unlock()
	if openQuestion(d.child.state(), q.ID) != nil {
		// If this fails, the question stays open in the child.
		_, _ = d.child.answer(event.NewID(), &event.QuestionAnswered{Question: q.ID, Answer: answered.Answer, By: answered.By})
	}
}
