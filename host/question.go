package host

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/engine"
	"taskhost/host/wake"
	"taskhost/host/wire"
	"taskhost/projections"
)

func (s *workerSlot) PermissionChanges() *wake.Signal { return &s.task.host.permissions }

func (s *workerSlot) Ask(ctx context.Context, q *event.QuestionAsked) (event.Answer, error) {
	answered, err := s.ask(ctx, q)
	return answered.Answer, err
}

func (s *workerSlot) ask(ctx context.Context, q *event.QuestionAsked) (event.QuestionAnswered, error) {
	t := s.task
	r := t.running.Load()
	changed := s.PermissionChanges().Next()
	if t.isUnattended() {
		return event.QuestionAnswered{}, r.refuse(q)
	}
	if q.IsForm() && r != nil && r.sender.unattended && !t.hasFormClient() {
		return event.QuestionAnswered{}, engine.ErrNobodyToAsk
	}
	answered := make(chan event.QuestionAnswered, 1)
	var id event.ID
	err := t.locked(func() error {
		asked, err := s.Commit(q)
		if err == nil {
			id = asked[0].Receipt
			t.asked[id] = answered
		}
		return err
	})
	if err != nil {
		return event.QuestionAnswered{}, err
	}
	var runEnded <-chan struct{}
	if r != nil {
		t.host.notify(r.sender, t.state(), notification{Event: "waiting", Question: q.Text})
		runEnded = r.done // A background job's question may outlast the run, whose end withdraws it.
	}
	for err == nil {
		select {
		case answer := <-answered:
			return answer, nil
		case <-ctx.Done():
			err = ctx.Err()
		case <-runEnded:
			err = context.Canceled
		case <-changed:
			changed = s.PermissionChanges().Next()
			if t.isUnattended() {
				err = r.refuse(q)
			}
		}
	}
	return s.withdraw(id, answered, err)
}

// withdraw closes a question and returns why. If a person has answered it in the meantime, their answer holds.
func (s *workerSlot) withdraw(id event.ID, answered <-chan event.QuestionAnswered, why error) (event.QuestionAnswered, error) {
	t := s.task
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.asked, id)
	select {
	case answer := <-answered:
		return answer, nil
	default:
	}
	if openQuestion(t.state(), id) != nil {
		_, _ = s.Commit(&event.QuestionWithdrawn{Question: id}) // If this fails, the run's end withdraws it.
	}
	return event.QuestionAnswered{}, why
}

// hasFormClient reports whether a client that can show a form has the task, or the list of tasks, open.
func (t *task) hasFormClient() bool {
	return slices.ContainsFunc(t.followers.list(), func(f *taskFeed) bool { return f.client.forms }) ||
		slices.ContainsFunc(t.host.watches.list(), func(w *watch) bool { return w.client.forms })
}

func openQuestion(state *projections.State, id event.ID) *projections.Question {
	for _, q := range state.Questions() {
		if q.ID == id {
			return &q
		}
	}
	return nil
}

// Answer settles an open question.
func (c Messages) Answer(_ context.Context, r wire.AnswerRequest) (wire.Admission, error) {
	if err := c.sender.requirePerson("answer a question"); err != nil {
		return wire.Admission{}, err
	}
	same := func(t *task, data event.Data) bool {
		first, ok := data.(*event.QuestionAnswered)
		return ok && t.log.ID() == r.Task && first.Question == r.Question && sameJSON(first.Answer, r.Answer)
	}
	return c.once(r.Receipt, same, func() (event.Event, error) {
		return deciding(c.Client, r.Task, func(t *task) (event.Event, error) {
			q := openQuestion(t.state(), r.Question)
			if q == nil {
				return event.Event{}, wire.Errorf(wire.Settled, "question %s is not waiting: it was answered or withdrawn", r.Question)
			}
			if err := cmp.Or(checkAnswer(&q.QuestionAsked, r.Answer), c.checkDeviceAnswer(&q.QuestionAsked, r.Answer)); err != nil {
				return event.Event{}, err
			}
			return t.answer(r.Receipt, &event.QuestionAnswered{Question: r.Question, Answer: r.Answer, By: c.sender.by})
		})
	})
}

// answer settles an open question and wakes its engine. It is called with t.mu held.
func (t *task) answer(receipt event.ID, answered *event.QuestionAnswered) (event.Event, error) {
	e, err := firstEvent(t.decide(eventlog.Entry{Receipt: receipt, Data: answered}))
	if waiting := t.asked[answered.Question]; err == nil && waiting != nil {
		waiting <- *answered
		delete(t.asked, answered.Question)
	}
	return e, err
}

const (
	maxAnswerBytes = 1 << 20
	maxReasonBytes = 16 << 10
)

func checkAnswer(q *event.QuestionAsked, a event.Answer) error {
	refuses := slices.ContainsFunc(q.Choices, func(c event.Choice) bool { return c.ID == a.Choice && !c.Type.Allows() })
	if len(a.Reason) > maxReasonBytes {
		return wire.Errorf(wire.TooLarge, "the reason is %d bytes; the limit is %d", len(a.Reason), maxReasonBytes)
	} else if a.Reason != "" && !refuses {
		return wire.Errorf(wire.Invalid, "only a refusal of permission can carry a reason")
	}
	if !q.IsForm() {
		var ids []string
		for _, choice := range q.Choices {
			ids = append(ids, choice.ID)
		}
		if !slices.Contains(ids, a.Choice) || a.Declined || a.Values != nil {
			return wire.Errorf(wire.Invalid, "the answer to a permission request is one of the choices %q", ids)
		}
		return nil
	}
	var values map[string]any
	switch {
	case len(a.Values) > maxAnswerBytes:
		return wire.Errorf(wire.TooLarge, "the answer is %d bytes; the limit is %d", len(a.Values), maxAnswerBytes)
	case a.Declined && a.Values == nil && a.Choice == "":
		return nil
	case a.Declined || a.Choice != "" || json.UnmarshalLimited(a.Values, &values) != nil || values == nil:
		return wire.Errorf(wire.Invalid, "the answer to a form is an object of values, or a refusal")
	}
	// A form whose own schema is unusable must still be answerable.
	var schema jsonschema.Schema
	if json.UnmarshalLimited(q.Schema, &schema) == nil {
		if form, err := schema.Resolve(nil); err == nil {
			if err := form.Validate(values); err != nil {
				return wire.Errorf(wire.Invalid, "the answer does not fit the form: %v", err)
			}
		}
	}
	return nil
}
