package projections_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

func TestParseTyped(t *testing.T) {
	for _, c := range []struct {
		typed string
		typ   event.MessageType
		text  string
	}{
		{"!ls -l", event.MessageShell, "ls -l"},
		{"! [ -f a ]", event.MessageShell, " [ -f a ]"},
		{"![shot](a.png) what is wrong?", event.MessagePrompt, "![shot](a.png) what is wrong?"},
		{" !ls", event.MessagePrompt, " !ls"},
		{"/compact", event.MessageCompact, ""},
		{"/compact\n the plan ", event.MessageCompact, "the plan"},
		{"/compactly", event.MessagePrompt, "/compactly"},
	} {
		if typ, text := projections.ParseTyped(c.typed); typ != c.typ || text != c.text {
			t.Errorf("%q is a %s of %q, want a %s of %q", c.typed, typ, text, c.typ, c.text)
		}
	}
}

func TestARecalledMessageKeepsItsMeaning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := projections.Message{
			Type:   rapid.SampledFrom([]event.MessageType{event.MessagePrompt, event.MessageShell, event.MessageCompact}).Draw(t, "type"),
			Blocks: event.Text(rapid.StringMatching(`[!\[/ a]{0,5}`).Draw(t, "text")),
		}
		typ, text := projections.ParseTyped(m.Typed())
		if typ != m.Type || strings.TrimSpace(text) != strings.TrimSpace(m.Blocks[0].Text) {
			t.Fatalf("%+v comes back as a %s of %q", m, typ, text)
		}
	})
}

func TestFateFollowsEachMessage(t *testing.T) {
	first, steer, dropped, held := event.NewID(), event.NewID(), event.NewID(), event.NewID()
	fates := map[event.ID]*projections.Fate{}
	for _, id := range []event.ID{first, steer, dropped, held} {
		fates[id] = new(projections.FateOf(id))
	}
	var timeline projections.Timeline
	step := func(receipt event.ID, data event.Data, message event.ID, want projections.Standing) {
		t.Helper()
		e := event.Event{Revision: timeline.Cursor.Revision + 1, Receipt: receipt, Data: data}
		timeline.Apply(e, nil)
		for _, fate := range fates {
			fate.Apply(e, &timeline.State)
		}
		if got := fates[message].Standing(&timeline.State); got != want {
			t.Fatalf("after %s the standing is %d, want %d", data.Kind(), got, want)
		}
	}
	step(first, &event.MessageAdmitted{}, steer, projections.MessageAbsent)
	step(event.NewID(), &event.RunStarted{Run: first}, first, projections.MessageRunning)
	step(steer, &event.MessageAdmitted{Type: event.MessageSteer}, steer, projections.MessageQueued)
	step(event.NewID(), &event.SteerDelivered{Message: steer}, steer, projections.MessageRunning)
	step(dropped, &event.MessageAdmitted{}, dropped, projections.MessageQueued)
	step(event.NewID(), &event.MessageWithdrawn{Message: dropped}, dropped, projections.MessageEnded)
	step(held, &event.MessageAdmitted{}, held, projections.MessageQueued)
	step(event.NewID(), &event.RunEnded{Run: first, Outcome: event.Failed, Hold: true}, held, projections.MessageHeld)

	late := projections.FateOf(steer)
	late.Recover(timeline.Rows)
	for fate, want := range map[*projections.Fate]event.Outcome{fates[steer]: event.Failed, &late: event.Failed, fates[dropped]: event.Cancelled} {
		if fate.End == nil || fate.End.Outcome != want {
			t.Errorf("the fate is %+v, want it %s", fate, want)
		}
	}
}
