package projections

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"taskhost/eventlog/event"
)

// Apply advances s by one event and calls changed, which may be nil, with
// each row that the event added or altered.
func (s *State) Apply(e event.Event, changed func(Row)) {
	if changed == nil {
		changed = func(Row) {}
	}
	f := fold{s, e, changed}
	s.Task, s.Cursor = e.Task, e.Cursor()
	f.noteAlive()
	switch d := e.Data.(type) {
	case *event.TextDelta:
		f.stream(RowText, d.Text)
	case *event.ThoughtDelta:
		f.stream(RowThought, d.Text)
	case *event.ToolDelta:
		f.update(s.callIndex(d.Call), func(r *Row) { r.grow(d.Text) })
	case *event.Unknown:
	default:
		f.task()
		f.queue()
		f.exclusions()
		f.engine()
		f.tools()
		f.files()
		f.worktree()
		f.rewind()
	}
}

// fold is one event being applied.
type fold struct {
	*State
	e       event.Event
	changed func(Row)
}

func (f fold) task() {
	switch d := f.e.Data.(type) {
	case *event.TaskCreated:
		f.Folder, f.Real, f.Folders, f.Worktree, f.Parent = d.Folder, d.Real, d.Folders, d.Worktree, d.Parent
		f.Title, f.Options, f.Created, f.Updated = d.Title, d.Options, f.e.Time, f.e.Time
		f.Named = d.Title != ""
	case *event.TaskChanged:
		f.Title = cmp.Or(d.Title, f.Title)
		f.Named = f.Named || d.Title != "" && d.By.Client != event.ByAgent
		if d.Folder != "" {
			f.Folder, f.Real, f.Worktree = d.Folder, d.Real, nil
		}
		if d.Folders != nil {
			f.Folders = nonEmpty(*d.Folders)
		}
		f.choose(d.Options)
	case *event.TaskCopied:
		f.settleAll(event.ToolUnknown)
		f.forgetSessions()
		f.Queue, f.Run, f.Settings, f.Comparison, f.Parent = nil, nil, nil, nil, event.ID{}
		f.choose(d.Options)
		f.OtherEngines = nil
		if d.Imported {
			f.dropPermissions()
		} else {
			f.Origin, f.Updated = d.From, f.e.Time
			f.add(Row{Type: RowNotice, Text: fmt.Sprintf("Forked from %s at revision %d.", d.From, d.Revision)})
		}
	case *event.ComparisonStarted:
		f.Comparison = d
	}
}

func (f fold) queue() {
	switch d := f.e.Data.(type) {
	case *event.MessageAdmitted:
		f.count(d.Type, d.Blocks)
		f.Queue = append(slices.Clip(f.Queue), Message{
			ID: f.e.Receipt, Type: d.Type, Blocks: d.Blocks, Options: d.Options, Transport: d.Transport, By: d.By,
		})
	case *event.MessageRetried:
		if f.Last != nil && f.Last.ID() == d.Message {
			m := f.Last.Message
			m.ID, m.Options, m.Transport, m.By, m.Retry = f.e.Receipt, d.Options, d.Transport, d.By, true
			f.Queue = append(slices.Clip(f.Queue), m)
		}
	case *event.MessageImported:
		f.count(event.MessagePrompt, d.Blocks)
		f.add(Row{Type: RowMessage, Message: &Message{ID: f.e.Receipt, Type: event.MessagePrompt, Blocks: d.Blocks}})
	case *event.MessageEdited:
		f.Queue = slices.Clone(f.Queue)
		if m := f.Queued(d.Message); m != nil {
			m.Blocks = event.WithText(m.Blocks, d.Text)
		}
	case *event.MessageWithdrawn:
		f.take(d.Message)
	case *event.SteerDelivered:
		if m := f.take(d.Message); m != nil {
			f.choose(m.Options)
			f.add(Row{Type: RowMessage, Message: m})
		}
	case *event.QueueContinued:
		f.hold(func(Message) bool { return false })
	case *event.RunStarted:
		f.start(d)
	case *event.RunEnded:
		f.end(d)
	}
}

func (f fold) count(typ event.MessageType, blocks []event.Block) {
	f.Messages++
	f.Updated = f.e.Time
	if f.Title == "" {
		f.Title = titleOf(typ, blocks)
	}
}

func (f fold) take(id event.ID) *Message {
	queued := f.Queued(id)
	if queued == nil {
		return nil
	}
	m := *queued
	m.Held = false
	f.Queue = without(f.Queue, func(m Message) bool { return m.ID == id })
	return &m
}

func (f fold) hold(held func(Message) bool) {
	f.Queue = slices.Clone(f.Queue)
	for i, m := range f.Queue {
		f.Queue[i].Held = held(m)
	}
}

func (f fold) start(d *event.RunStarted) {
	m := f.take(d.Run)
	if m == nil {
		return
	}
	f.endText()
	f.choose(m.Options)
	if m.Type != event.MessageShell {
		// A task keeps the engine and model that it began with when the defaults change.
		f.choose(event.Options{Engine: d.Options.Engine, Model: d.Options.Model})
	}
	f.Run = &Run{Message: *m, Start: f.e.Cursor(), Started: f.e.Time, Options: d.Options, Profile: d.Profile}
	if !m.Retry {
		f.add(Row{Type: RowMessage, Message: m})
	}
}

func (f fold) end(d *event.RunEnded) {
	if f.Run == nil || f.Run.ID() != d.Run {
		return
	}
	f.settleAll(event.ToolUnknown)
	run := *f.Run
	end := &End{RunEnded: *d, Started: run.Started, Usage: run.Usage}
	if d.Outcome == event.Interrupted {
		end.LastAlive = f.Alive
	}
	f.add(Row{Type: RowEnd, End: end})
	run.Ended = end.EndedAt(f.e.Time)
	run.End = d
	if d.Outcome == event.Completed {
		run.Message.Blocks = nil // needed only for a retry
	}
	f.Run, f.Last, f.Updated = nil, &run, f.e.Time
	f.hold(func(m Message) bool {
		return m.Held || d.Hold || m.Type == event.MessageSteer && d.Outcome == event.Cancelled
	})
}

func (f fold) engine() {
	switch d := f.e.Data.(type) {
	case *event.StepStarted:
		f.endText()
		f.Steps = d.Step
		f.retryAt(time.Time{})
	case *event.StepRetried:
		delay := time.Duration(d.DelayMS) * time.Millisecond
		f.add(Row{Type: RowNotice, Warning: true, Text: fmt.Sprintf("%s; retrying in %s.", d.Error, delay)})
		f.retryAt(f.e.Time.Add(delay))
	case *event.StepEnded:
		f.endText()
		f.retryAt(time.Time{})
		f.Usage = f.Usage.Plus(d.Usage)
		if f.Run != nil {
			run := *f.Run
			run.Usage = run.Usage.Plus(d.Usage)
			f.Run = &run
		}
	case *event.WindowMeasured:
		f.Window = *d
	case *event.ContextCompacted:
		f.add(Row{Type: RowSummary, Text: d.Summary})
	case *event.Notice:
		f.add(Row{Type: RowNotice, Text: d.Text, Warning: d.Warning})
	case *event.DelegateStarted:
		f.add(Row{Type: RowDelegate, Delegate: d})
	case *event.PlanUpdated:
		f.Plan = nonEmpty(d.Entries)
	case *event.CommandsUpdated:
		f.Commands = nonEmpty(d.Commands)
	case *event.AgentConnected:
		f.Agent = d
	case *event.AgentConfigured:
		f.Settings = nonEmpty(d.Settings)
	}
}

func (f fold) retryAt(at time.Time) {
	if f.Run != nil && !f.Run.RetryAt.Equal(at) {
		run := *f.Run
		run.RetryAt = at
		f.Run = &run
	}
}

// without returns a new slice of the items that do not match.
func without[T any](items []T, match func(T) bool) []T {
	return nonEmpty(slices.DeleteFunc(slices.Clone(items), match))
}

// nonEmpty makes an empty slice nil, as a round trip through JSON does.
func nonEmpty[T any](items []T) []T {
	if len(items) == 0 {
		return nil
	}
	return items
}
