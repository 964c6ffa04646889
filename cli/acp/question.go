package acp

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/client"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/wire"
	"taskhost/projections"
)

// dismissalWait is how long to wait for a cancel after the editor has dismissed a question.
const dismissalWait = time.Second

// question is one that has been put to the editor.
type question struct {
	projections.Question
	run       event.ID
	request   int64         // zero if none was sent
	replied   chan struct{} // closed when the editor has answered the request
	withdrawn chan struct{}
}

// askQuestions puts the open questions to the editor, after the updates that they refer to.
func (t *session) askQuestions() {
	for _, row := range t.view.state.Open {
		if row.Question == nil || t.asked[row.Question.ID] != nil {
			continue
		}
		q := &question{Question: *row.Question, run: row.Run, replied: make(chan struct{}), withdrawn: make(chan struct{})}
		t.asked[q.ID] = q
		if q.IsForm() && !bool(t.server.editor.Elicitation.Form) {
			t.sayWaiting(q, "")
			continue
		}
		method, params := t.encoder.question(row, t.view.state.Call(q.Call))
		t.encoder.flush()
		var err error
		q.request, err = t.server.conn.Start(method, params, func(result json.RawMessage, err error) {
			close(q.replied)
			if !errors.Is(err, rpc.ErrClosed) {
				t.server.serve(func() { t.answer(q, result, err) })
			}
		})
		if err != nil {
			t.sayWaiting(q, err.Error())
		}
	}
}

// question returns the request for a question's row. call is the row of its tool call, or nil.
func (e *encoder) question(row projections.Row, call *projections.Row) (method string, params any) {
	q := row.Question
	if q.IsForm() {
		req := acpv1.ElicitRequest{SessionID: e.session, Mode: "form", Message: q.Text, Schema: q.Schema}
		if len(q.Schema) == 0 {
			req.Schema = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		if call != nil {
			req.ToolCallID = rowID(call.ID)
		}
		return acpv1.MethodElicit, req
	}
	subject := &acpv1.ToolCall{ID: rowID(row.ID), Title: q.Text}
	if call != nil {
		subject = describe(call)
		if q.Text != subject.Title {
			subject.Show(acpv1.Text(projections.Fenced("", q.Text)))
		}
	}
	return acpv1.MethodPermission, acpv1.PermissionRequest{SessionID: e.session, ToolCall: *subject, Options: acpv1.FromChoices(q.Choices)}
}

// withdrawQuestions takes back the questions that are settled, or all of them.
func (t *session) withdrawQuestions(all bool) {
	for id, q := range t.asked {
		if !all && slices.ContainsFunc(t.view.state.Open, func(r projections.Row) bool { return r.Question != nil && r.Question.ID == id }) {
			continue
		}
		delete(t.asked, id)
		close(q.withdrawn)
		if q.request != 0 && !closed(q.replied) {
			t.encoder.batch.Notify(acpv1.MethodWithdraw, map[string]int64{"requestId": q.request})
		}
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// sayWaiting tells a person who cannot answer here where they can.
func (t *session) sayWaiting(q *question, problem string) {
	if t.asked[q.ID] != q {
		return
	}
	text := fmt.Sprintf("The turn is waiting for an answer:\n\n%s\n\nAnswer with `taskhost answer %s`, or in `taskhost desktop`.", projections.Fenced("", q.Text), t.task)
	if problem != "" {
		text += " It could not be answered here: " + problem
	}
	t.encoder.remark(0, urgent, text)
}

// answer passes the editor's answer on. If someone else was first, theirs stands.
func (t *session) answer(q *question, result json.RawMessage, err error) {
	var answer event.Answer
	dismissed := false
	if refused, ok := errors.AsType[*rpc.Error](err); ok && refused.Code == rpc.CodeCancelled {
		dismissed, err = true, nil
	} else if err == nil {
		answer, dismissed, err = answerOf(q.IsForm(), result)
	}
	if dismissed {
		t.server.spawn(func() { t.dismissed(q) })
		return
	}
	if err == nil {
		err = t.submit(q, answer)
	}
	if err != nil && !errors.Is(err, wire.Settled) {
		t.show(func() { t.sayWaiting(q, err.Error()) })
	}
}

func (t *session) submit(q *question, answer event.Answer) error {
	h := t.server.link.current()
	_, err := client.Admit(h.up, h.Client, wire.Answer, wire.AnswerRequest{Task: t.task, Question: q.ID, Answer: answer})
	return err
}

// dismissed handles a question that the editor closed without an answer. Editors
// do that after a cancel and before they exit, so it does not count as a refusal.
// If no cancel follows, a form in the editor's own turn is declined, so that the
// turn goes on. Any other question is left for another client.
func (t *session) dismissed(q *question) {
	select {
	case <-q.withdrawn:
	case <-t.server.life.Done():
	case <-time.After(dismissalWait):
		if !q.IsForm() || t.origin(q.run) == elsewhere || t.submit(q, event.Answer{Declined: true}) != nil {
			t.show(func() { t.sayWaiting(q, "") })
		}
	}
}

func answerOf(form bool, result json.RawMessage) (answer event.Answer, dismissed bool, err error) {
	if !form {
		var r acpv1.PermissionResult
		err = rpc.Unmarshal(result, &r)
		return event.Answer{Choice: r.Outcome.OptionID}, r.Outcome.Outcome == "cancelled", err
	}
	var r acpv1.ElicitResult
	err = rpc.Unmarshal(result, &r)
	if r.Action == acpv1.ElicitAccept {
		answer.Values = r.Content
		if len(r.Content) == 0 || string(r.Content) == "null" {
			answer.Values = json.RawMessage("{}")
		}
		return answer, false, err
	}
	return event.Answer{Declined: true}, err == nil && r.Action != acpv1.ElicitDecline, err
}
