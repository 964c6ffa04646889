package follow

import (
	"bytes"
	"context"
	"fmt"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// oneMessage is the mode that shows the run of one message, and leaves when that ends.
type oneMessage struct {
	*display
	fate  projections.Fate
	reply projections.LastReply
	from  int64 // the first revision to print as JSON
}

// Message shows the run of an admitted message and returns how it ended, or nil
// if the person detached first. Before is the task as it was before the send.
func (v *View) Message(ctx context.Context, before projections.State, admitted wire.Admission) (*event.RunEnded, error) {
	m := &oneMessage{display: v.display(), fate: projections.FateOf(admitted.Receipt), from: admitted.Revision}
	if before.Cursor.Revision == 0 {
		m.from = 0
	}
	if before.Task != admitted.Task || before.Cursor.Revision >= admitted.Revision {
		before = projections.State{} // a new task, or a send that was admitted long ago
	}
	err := m.run(ctx, m, func() {
		m.state = before
		m.subscribe(wire.FollowRequest{Task: admitted.Task, From: &before.Cursor})
		if m.from == 0 && !v.JSON {
			m.sayf("task %s", admitted.Task)
		}
	})
	return m.fate.End, err
}

func (m *oneMessage) shows(run event.ID) bool { return !m.JSON && run == m.fate.Run }

// row leaves out the message itself, which the person has just typed.
func (m *oneMessage) row(row projections.Row) {
	switch {
	case row.Message != nil && row.Message.ID == m.fate.Message:
	case m.Final && row.Type == projections.RowText:
	case m.Final && row.End != nil && m.shows(row.Run) && row.End.Outcome == event.Completed:
		m.transcript.Row(projections.Row{ID: row.ID, Type: projections.RowText, Run: row.Run, Text: m.reply.String()})
		m.transcript.Row(row)
	default:
		m.display.row(row)
	}
}

// printJSON prints an event. The end of the message's run also gets the last reply.
func (m *oneMessage) printJSON(e event.Event) {
	end, ok := e.Data.(*event.RunEnded)
	if !ok || end.Run != m.fate.Run {
		if !m.Final {
			m.fail(m.screen.JSON(e))
		}
		return
	}
	line, err := e.MarshalJSON()
	if err == nil {
		line = json.AppendString(append(bytes.TrimSuffix(line, []byte("}")), `,"reply":`...), m.reply.String())
		err = m.screen.JSON(json.RawMessage(append(line, '}')))
	}
	m.fail(err)
}

func (m *oneMessage) restore(timeline *projections.Timeline) {
	m.state = timeline.State
	m.fate.Recover(timeline.Rows)
	for _, row := range timeline.Rows {
		m.row(row)
	}
}

func (m *oneMessage) apply(e event.Event) {
	if m.JSON && e.Revision >= m.from {
		m.printJSON(e)
	}
	if run := m.state.Run; run.ID() == m.fate.Run && (m.Final || m.JSON && run.Message.Type != event.MessageShell) {
		m.reply.Apply(e) // a command's output can be huge, so it is kept only if asked for
	}
	m.fold(e, m.row)
	m.fate.Apply(e, &m.state)
	if m.fate.End != nil {
		m.conclude()
	}
	admitted, ok := e.Data.(*event.MessageAdmitted)
	if ok && e.Receipt == m.fate.Message && admitted.Type != event.MessageSteer && m.state.Run != nil && !m.screen.Steady() {
		m.sayf("Queued until the run ahead of it ends.")
	}
}

// caughtUp leaves if the message is not going to run by itself.
func (m *oneMessage) caughtUp() {
	if m.state.Last.ID() == m.fate.Run { // a reset's snapshot need not hold the row
		m.fate.End = m.state.Last.End
	}
	switch m.fate.Standing(&m.state) {
	case projections.MessageEnded:
		m.conclude()
	case projections.MessageHeld:
		m.fail(fmt.Errorf("the message is held, because the run ahead of it did not complete\nLet it run with: %s queue %s --continue", m.Program, m.id()))
	case projections.MessageAbsent:
		m.fail(fmt.Errorf("the log no longer holds the message; see: %s receipt %s", m.Program, m.fate.Message))
	case projections.MessageQueued, projections.MessageRunning:
	}
}

func (m *oneMessage) conclude() {
	m.leaving = true
	if m.fate.Withdrawn {
		m.sayf("The message was withdrawn before it ran.")
		return
	}
	if m.JSON && m.fate.End.Error != "" {
		m.transcript.Say(m.screen.Red, m.fate.End.Error)
	}
	if m.state.WorthRetrying() {
		m.sayf("Run it again with: %s retry %s", m.Program, m.id())
	}
	if work := m.state.Summary().Work; work.Files > 0 && m.from == 0 && !m.JSON {
		m.sayf("To see the work: %[1]s diff %[2]s · to take it: %[1]s land %[2]s", m.Program, m.id())
	}
	if held := m.state.Summary().Held; held > 0 {
		m.sayf("Held in the queue: %d. See them with: %s queue %s", held, m.Program, m.id())
	}
}

func (m *oneMessage) notice(n wire.Notice) {
	if n.Code != wire.Storage {
		m.display.notice(n)
		return
	}
	// The run's end cannot be written either, so there is none to wait for.
	m.fail(fmt.Errorf("%s\nOnce that is mended, see where the task stands with: %s attach %s", n.Message, m.Program, m.id()))
}

func (m *oneMessage) interrupt() {
	m.cancelOrLeave(m.fate.Message, func(result wire.CancelResult) {
		if m.fate.Run != m.fate.Message && result.Effect == wire.CancelNothing {
			m.leaving = true // it is a steer that has joined someone else's run
		}
	})
}

func (m *oneMessage) footer(link client.Link) term.Frame {
	switch run := m.state.Run.ID(); {
	case run != m.fate.Run:
		return m.status(link, "Waiting for the run ahead", "ctrl+c withdraws")
	case run != m.fate.Message:
		return m.display.footer(link)
	case m.keyboard.Keys() != nil:
		return m.status(link, m.activity(), term.Join(term.Spent(&m.state), "ctrl+c cancels", "ctrl+d detaches"))
	}
	return m.status(link, m.activity(), term.Join(term.Spent(&m.state), "ctrl+c cancels"))
}

func (m *oneMessage) farewell() {
	if m.err == nil && m.fate.End == nil {
		m.sayDetached()
	}
}
