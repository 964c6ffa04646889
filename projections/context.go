package projections

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
)

// Context is what a model knows of a task: the summary of the last compaction,
// and the rows of the timeline since. The zero Context is ready for a task's
// first event. Its size follows the model's window, not the task's history.
type Context struct {
	State State

	hidden  []event.Span // the revisions that are passed over
	summary Row
	items   []item
	step    *step           // the model request that is being answered
	notes   []string        // about changes to files during that request
	calls   map[string]bool // the call ids that items use
	view    *view           // the items as last worded for the model; nil if that is out of date
}

// step is one reply of the built-in engine's model.
type step struct {
	carry json.RawMessage
	first int // no item before this index is the step's
}

// item is a row, with the facts that decide how it is shown to the model.
type item struct {
	Row
	step  *step // nil unless the built-in engine's model wrote the row
	shell bool  // the row belongs to a shell turn
	// retried marks the tail of a run that was then run again.
	retried bool
	topic   string // of a note from the engine
	// call holds a tool call's id, name and input in a form that every provider accepts.
	call Call
}

// Apply advances c by one event. A task that may have been rewound needs [Context.CatchUp].
func (c *Context) Apply(e event.Event) {
	if within(c.hidden, e.Revision) {
		c.State.Apply(e, nil)
		c.step, c.view = nil, nil
		return
	}
	c.State.Apply(e, c.put)
	switch d := e.Data.(type) {
	case *event.StepStarted:
		c.step = &step{first: len(c.items)}
	case *event.StepEnded:
		if c.step != nil {
			c.altered(c.step.first)
			c.step.carry, c.step = d.Carry, nil
		}
	case *event.RunEnded, *event.TaskCopied:
		c.step = nil
	case *event.RunStarted:
		if run := c.State.Run; run != nil && run.Message.Retry {
			c.retry(run.Message)
		}
	case *event.ContextNoted:
		note := Row{ID: e.Revision, Type: RowNotice, Text: "<note from=\"taskhost\">\n" + d.Text + "\n</note>"}
		c.items = append(c.items, item{Row: note, topic: d.Topic})
	case *event.TaskRewound:
		if d.Conversation && !d.Files && !d.Undo {
			c.notes = append(c.notes, keptFilesNote)
		}
	case *event.ContextExcluded:
		c.view = nil
	case *event.ContextCompacted:
		c.view = nil
		if c.step != nil {
			c.step.first = 0
		}
		c.items = slices.Clone(c.items[len(c.through(d.Through)):])
		clear(c.calls)
		for _, it := range c.items {
			if it.call.ID != "" {
				c.calls[it.call.ID] = true
			}
		}
	}
	if note := FilesNote(e.Data); note != "" {
		c.notes = append(c.notes, note)
	}
	// A note waits for the end of a reply, which it would otherwise split in two.
	if c.step == nil && len(c.notes) > 0 {
		c.items = append(c.items, item{Row: Row{ID: e.Revision, Type: RowNotice, Text: strings.Join(c.notes, "\n")}})
		c.notes = nil
	}
}

// Noted reports whether the context holds a note on a topic. A compaction takes notes away with the rest.
func (c *Context) Noted(topic string) bool {
	for i := range c.items {
		if c.items[i].topic == topic {
			return true
		}
	}
	return false
}

// put records a row that was added or altered.
func (c *Context) put(row Row) {
	if row.Type == RowTool && !row.Open {
		row.Text = Clip(row.Text, maxResultBytes)
	}
	if known := c.through(row.ID); len(known) > 0 && known[len(known)-1].ID == row.ID {
		c.altered(len(known) - 1)
		known[len(known)-1].Row = row
		return
	}
	if row.ID < c.newest() {
		return // compacted while it was open
	}
	it := item{Row: row, step: c.step, shell: c.State.Run != nil && c.State.Run.Message.Type == event.MessageShell}
	switch row.Type {
	case RowSummary:
		c.summary = row
		return
	case RowMessage:
		if _, compacts := row.Message.Compacts(); compacts {
			return
		}
		it.step = nil
	case RowTool:
		if row.Tool.ByHost {
			return
		}
		if it.step != nil {
			it.call = c.strictCall(row)
		}
	case RowEnd:
		if _, compacts := c.State.Run.Message.Compacts(); compacts {
			return
		}
		it.step = nil
	case RowText:
	case RowThought, RowQuestion, RowNotice, RowDelegate:
		return
	}
	if it.step != nil {
		c.altered(it.step.first)
	}
	c.items = append(c.items, it)
}

func (c *Context) newest() int64 {
	if len(c.items) == 0 {
		return c.summary.ID
	}
	return max(c.summary.ID, c.items[len(c.items)-1].ID)
}

// through returns the items whose rows were added up to a revision.
func (c *Context) through(revision int64) []item {
	n, _ := slices.BinarySearchFunc(c.items, revision+1, func(it item, id int64) int { return cmp.Compare(it.ID, id) })
	return c.items[:n]
}

// retry prepares for a message's second run, which has no row of its own.
func (c *Context) retry(m Message) {
	if _, compacts := m.Compacts(); compacts || m.Type == event.MessageShell {
		return
	}
	var called *step
	for i, it := range slices.Backward(c.items) {
		if it.Type == RowMessage {
			break
		}
		if it.Type == RowTool {
			called = it.step
			break
		}
		c.altered(i)
		c.items[i].retried = true
	}
	// Text that came with tool calls stays a reply, because their results follow it.
	for i := len(c.items) - 1; called != nil && i >= 0 && c.items[i].retried; i-- {
		c.items[i].retried = c.items[i].step != called
	}
}

func (c *Context) strictCall(row Row) Call {
	call := Call{ID: row.Tool.Call, Name: row.Tool.Name, Input: row.Tool.Input}
	for n := row.ID; !isIdentifier(call.ID, maxCallID) || c.calls[call.ID]; n++ {
		call.ID = "call_" + strconv.FormatInt(n, 10)
	}
	if c.calls == nil {
		c.calls = map[string]bool{}
	}
	c.calls[call.ID] = true
	if !isIdentifier(call.Name, MaxToolName) {
		call.Name = "unknown"
	}
	if !strings.HasPrefix(strings.TrimSpace(call.Input), "{") || !json.Valid([]byte(call.Input)) {
		call.Input = "{}"
	}
	return call
}

// The longest call id and tool name that every provider accepts.
const (
	maxCallID   = 40
	MaxToolName = 64
)

// IsNameRune reports whether every provider accepts r in a tool's name or a call's id.
func IsNameRune(r rune) bool {
	return r == '_' || r == '-' || r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

func isIdentifier(s string, limit int) bool {
	return s != "" && len(s) <= limit && !strings.ContainsFunc(s, func(r rune) bool { return !IsNameRune(r) })
}

// Cut returns the revision through which to compact so that about keep bytes
// of the newest steps stay as they are, or 0 if nothing can be compacted. A
// message of the open run that has no reply yet always stays.
func (c *Context) Cut(keep int) int64 {
	first, size, replied := len(c.items), 0, false
	for i, it := range slices.Backward(c.items) {
		size += it.size()
		replied = replied || it.step != nil && !it.retried
		opens := it.Type == RowMessage || it.step != nil && (i == 0 || c.items[i-1].step != it.step)
		if opens && (size <= keep && i > 0 || !replied && it.Type == RowMessage && c.awaits(i)) {
			first = i
		}
	}
	if !slices.ContainsFunc(c.items[:first], func(it item) bool { return it.Type != RowEnd }) {
		return 0
	}
	return c.items[first-1].ID
}

// awaits reports whether the message at index i is one that the open run answers.
func (c *Context) awaits(i int) bool {
	return c.State.Run != nil && !slices.ContainsFunc(c.items[i:], func(it item) bool { return it.Type == RowEnd && !it.retried })
}

func (it item) size() int {
	size := len(it.Text)
	var blocks []event.Block
	if it.Message != nil {
		blocks = it.Message.Blocks
	} else if it.Tool != nil {
		size, blocks = size+len(it.Tool.Input), it.Tool.Images
	}
	for _, b := range blocks {
		size += len(b.Text)
		if b.Payload != nil {
			size += imageSize
		}
	}
	return size
}
