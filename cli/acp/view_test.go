package acp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	_ "taskhost/fixtures/seeded"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/projections"
)

// page is a screen that keeps what a person would end up seeing.
type page struct {
	order []string
	rows  map[string]string
}

func (p *page) set(id any, text string) {
	key := fmt.Sprint(id)
	if _, ok := p.rows[key]; !ok {
		p.order = append(p.order, key)
	}
	p.rows[key] = text
}

func (p *page) add(id any, text string)                { p.set(id, p.rows[fmt.Sprint(id)]+text) }
func (p *page) message(m *projections.Message)         { p.add(m.ID, event.PlainText(m.Blocks)) }
func (p *page) text(row *projections.Row, more string) { p.add(row.ID, more) }
func (p *page) summary(row *projections.Row)           { p.add(row.ID, row.Text) }
func (p *page) remark(id int64, _ level, text string)  { p.add(id, text) }
func (p *page) title(s *projections.State)             { p.rows["title"] = s.Title }
func (p *page) plan(entries []event.PlanEntry)         { p.rows["plan"] = fmt.Sprint(entries) }
func (p *page) usage(w event.WindowMeasured)           { p.rows["usage"] = fmt.Sprint(w) }

func (p *page) tool(row *projections.Row, before *projections.Tool) {
	if _, announced := p.rows[fmt.Sprint(row.ID)]; announced != (before != nil) {
		panic(fmt.Sprintf("call %d: announced is %v, but before is %v", row.ID, announced, before))
	}
	p.set(row.ID, string(row.Tool.Status)+row.Text)
}

func watch(s screen, state projections.State) *view {
	v := &view{screen: s, origin: func(event.ID) origin { return elsewhere }}
	v.begin(state)
	return v
}

func drawLog(t *rapid.T) []event.Event {
	var log []event.Event
	add := func(data event.Data) event.ID {
		log = append(log, event.Event{Revision: int64(len(log) + 1), Receipt: event.NewID(), Data: data})
		return log[len(log)-1].Receipt
	}
	add(&event.TaskCreated{})
	for range rapid.IntRange(1, 3).Draw(t, "runs") {
		run := add(&event.MessageAdmitted{Type: event.MessagePrompt, Blocks: event.Text("hello")})
		add(&event.RunStarted{Run: run})
		var asked event.ID
		for i := range rapid.IntRange(0, 20).Draw(t, "events") {
			text, call := fmt.Sprint(i, "é"), rapid.SampledFrom([]string{"a", "b"}).Draw(t, "call")
			data := rapid.SampledFrom([]event.Data{
				&event.TextDelta{Text: text}, &event.ThoughtDelta{Text: text}, &event.Notice{Text: text},
				&event.ToolCalled{Call: call}, &event.ToolStarted{Call: call}, &event.ToolDelta{Call: call, Text: text},
				&event.ToolEnded{Call: call, Status: event.ToolCompleted}, &event.TaskChanged{Title: text},
				&event.PlanUpdated{Entries: []event.PlanEntry{{Text: text}}}, &event.WindowMeasured{Used: int64(i), Size: 99},
				&event.QuestionAsked{Choices: []event.Choice{{ID: "y", Type: event.AllowOnce}}},
				&event.QuestionAnswered{Question: asked, Answer: event.Answer{Choice: "y"}},
			}).Draw(t, "data")
			if receipt := add(data); data.Kind() == "question.asked" {
				asked = receipt
			}
		}
		add(&event.RunEnded{Run: run, Outcome: rapid.SampledFrom([]event.Outcome{event.Completed, event.Interrupted}).Draw(t, "outcome")})
	}
	return log
}

func foldLog(log []event.Event) (projections.State, []projections.Row) {
	var timeline projections.Timeline
	for _, e := range log {
		timeline.Apply(e, nil)
	}
	return timeline.State, slices.DeleteFunc(timeline.Rows, func(r projections.Row) bool { return r.Open })
}

func TestJoiningAnywhereShowsTheSameAsWatchingItAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log := drawLog(t)
		whole := &page{rows: map[string]string{}}
		live := watch(whole, projections.State{})
		for _, e := range log {
			live.apply(e)
		}

		// The rows are read later than the state, as they are while a run goes on.
		join := rapid.IntRange(1, len(log)).Draw(t, "join")
		state, _ := foldLog(log[:join])
		_, rows := foldLog(log[:rapid.IntRange(join, len(log)).Draw(t, "read")])
		loaded := &page{rows: map[string]string{}}
		late := watch(loaded, state)
		late.replay(rows)
		late.showOpen(state.Cursor.Revision)
		late.showState()

		resumed := &page{rows: map[string]string{}}
		before := watch(resumed, projections.State{})
		for _, e := range log[:join] {
			before.apply(e)
		}
		after := watch(resumed, state)
		after.skip(true)

		for _, e := range event.Merge(log[join:]) {
			late.apply(e)
			after.apply(e)
		}
		if !reflect.DeepEqual(loaded, whole) || !reflect.DeepEqual(resumed, whole) {
			t.Fatalf("watched %v\nloaded  %v\nresumed %v", whole, loaded, resumed)
		}
	})
}

func encoderTo(w io.Writer) *encoder {
	return &encoder{session: "s", editor: &acpv1.ClientCapabilities{}, batch: rpc.NewConn(nil, w).Batch()}
}

func TestChunkEncodesAsItsStruct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := chunk{session: rapid.String().Draw(t, "session"), kind: acpv1.AgentChunk, text: rapid.String().Draw(t, "text"), row: 7}
		if rapid.Bool().Draw(t, "cursor") {
			c.cursor = event.Cursor{Revision: 9, Receipt: event.NewID()}
		}
		want := acpv1.Notification[acpv1.Chunk]{
			SessionID: c.session, Update: acpv1.Chunk{Update: c.kind, Content: acpv1.Text(c.text), MessageID: rowID(c.row)}, Meta: metaAt(c.cursor),
		}
		var got acpv1.Notification[acpv1.Chunk]
		if err := json.Unmarshal(c.AppendJSON(nil), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: %v", c.AppendJSON(nil), err)
		}
	})
}

func TestLongTextIsSplitBetweenCharactersWithTheCursorLast(t *testing.T) {
	var out bytes.Buffer
	e, text := encoderTo(&out), strings.Repeat("€", chunkSize)
	e.chunk(acpv1.AgentChunk, 1, text)
	e.mark(event.Cursor{Revision: 1, Receipt: event.NewID()})
	e.flush()
	var joined strings.Builder
	for line := range bytes.Lines(out.Bytes()) {
		var frame struct {
			Params acpv1.Notification[acpv1.Chunk]
		}
		if err := json.Unmarshal(line, &frame); err != nil || len(line) > chunkSize+1000 {
			t.Fatalf("a line of %d bytes: %v", len(line), err)
		}
		joined.WriteString(*frame.Params.Update.Content.Text)
		if marked := frame.Params.Meta.Taskhost.Cursor != ""; marked != (joined.String() == text) {
			t.Errorf("after %d of %d bytes, the cursor is there: %v", joined.Len(), len(text), marked)
		}
	}
}

func TestLiveOutputCostsLinearBytes(t *testing.T) {
	sent := func(pieces int) int {
		var out bytes.Buffer
		e := encoderTo(&out)
		v := watch(e, projections.State{})
		v.apply(event.Event{Revision: 1, Data: &event.ToolCalled{Call: "c"}})
		for i := range pieces {
			v.apply(event.Event{Revision: int64(i + 2), Data: &event.ToolDelta{Call: "c", Text: strings.Repeat("x", 1000)}})
		}
		e.flush()
		return out.Len()
	}
	if small, large := sent(100), sent(200); large > small*21/10 {
		t.Errorf("twice the output took %d bytes instead of %d", large, small)
	}
}

func TestFencedTextStaysInside(t *testing.T) {
	if got, want := projections.Fenced("", "a\n````\nb\n"), "`````\na\n````\nb\n`````"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func BenchmarkDelta(b *testing.B) {
	e := encoderTo(io.Discard)
	v := watch(e, projections.State{})
	delta := event.Event{Revision: 1, Receipt: event.NewID(), Data: &event.TextDelta{Text: "abcde"}}
	b.ReportAllocs()
	for b.Loop() {
		v.apply(delta)
		e.mark(v.state.Cursor)
		e.flush()
	}
}
