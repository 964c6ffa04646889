package projections

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"taskhost/eventlog/event"
)

// The bounds on the text that a model is shown.
const (
	maxResultBytes = 256 << 10
	maxNoteBytes   = 32 << 10 // output that the model did not ask for
)

// Entries returns the conversation in a form that a strict provider accepts.
// No text or result is blank, call ids are legal and unique, and inputs are JSON
// objects. When a request is due, the last entry is answered.
//
// Only what is new since the previous call is worded, unless an earlier row
// was altered. The slice is valid until the next [Context.Apply].
func (c *Context) Entries() []*Entry { return c.current().entries }

// Size returns how many bytes of text the entries are worth.
func (c *Context) Size() int { return c.current().size }

// view is the conversation that is made from the first items of a context.
type view struct {
	conversation
	seen     int // items
	excluded map[event.Part]bool
	silenced event.ID // a shell turn whose command was excluded, and so its output too
}

func (c *Context) current() *view {
	if c.view == nil {
		c.view = c.newView()
	}
	c.view.extend(c.items)
	return c.view
}

// altered drops the view if it has seen the item at index i.
func (c *Context) altered(i int) {
	if c.view != nil && i < c.view.seen {
		c.view = nil
	}
}

func (c *Context) newView() *view {
	v := &view{excluded: map[event.Part]bool{}}
	for _, part := range c.State.Excluded {
		v.excluded[part] = true
	}
	if c.summary.ID != 0 && !v.excluded[event.Part{Row: c.summary.ID}] {
		v.note("<summary of=\"the conversation so far\">\n" + c.summary.Text + "\n</summary>")
	} else if c.summary.ID != 0 {
		v.note(removed("the earlier conversation"))
	}
	return v
}

// extend adds those of the items that v has not seen.
func (v *view) extend(items []item) {
	items, v.seen = items[v.seen:], len(items)
	for len(items) > 0 {
		n := 1
		for items[0].step != nil && n < len(items) && items[n].step == items[0].step {
			n++
		}
		if items[0].step != nil && !items[0].retried {
			v.reply(items[:n])
		} else {
			for _, it := range items[:n] {
				v.other(it)
			}
		}
		items = items[n:]
	}
}

func removed(what string) string { return "[The user removed " + what + " from the context.]" }

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// reply adds the rows of one step.
func (v *view) reply(items []item) {
	reply := Entry{Carry: items[0].step.carry}
	for _, it := range items {
		switch gone := v.excluded[event.Part{Row: it.ID}]; {
		case it.Type == RowTool:
			reply.Calls = append(reply.Calls, v.result(it, gone))
		case gone:
			reply.Carry = nil // it may repeat the row
		default:
			reply.Text += it.Text
		}
	}
	if blank(reply.Text) {
		reply.Text = ""
	}
	if reply.Replied() {
		v.say(reply)
	}
}

func (v *view) result(it item, gone bool) Call {
	call := it.call
	if gone {
		call.Input, call.Output = "{}", removed("this call and its result")
		return call
	}
	call.Output, call.Failed = outcome(it.Row), it.Tool.Status != event.ToolCompleted
	for _, p := range v.pieces(it.ID, it.Tool.Images) {
		if p.IsImage() {
			call.Images = append(call.Images, p)
		} else {
			call.Output += "\n" + p.Text
		}
	}
	return call
}

// outcome tells the model what became of a call.
func outcome(row Row) string {
	var remark string
	switch row.Tool.Status {
	case event.ToolPending, event.ToolNeverStarted:
		remark = "[This call never started, so it changed nothing.]"
	case event.ToolRunning, event.ToolUnknown:
		remark = "[This call was interrupted and its outcome is unknown. Check before you repeat it.]"
	case event.ToolCancelled:
		remark = "[The user cancelled this call. It may have done part of its work.]"
	case event.ToolCompleted, event.ToolFailed, event.ToolDenied:
		// The output says what happened.
	}
	remark = strings.TrimSpace(remark + "\n" + changedNote(row.Tool))
	switch {
	case blank(row.Text):
		return cmp.Or(remark, "["+string(row.Tool.Status)+", with no text]")
	case remark != "":
		return row.Text + "\n" + remark
	}
	return row.Text
}

// other adds a row that the built-in engine's model did not write, or that a retry cut off.
func (v *view) other(it item) {
	gone := v.excluded[event.Part{Row: it.ID}]
	if gone && it.shell && it.Type != RowText {
		v.silenced = it.Run
	}
	switch {
	case it.shell && it.Type == RowTool && it.Tool.Changed != nil && it.Run != v.silenced:
		v.note(changedNote(it.Tool))
	case it.shell && it.Type != RowMessage && (it.Type == RowTool || it.Run == v.silenced):
	case it.Type == RowNotice:
		v.note(it.Text)
	case it.Type == RowMessage && gone:
		v.note(removed("a message"))
	case it.Type == RowTool && gone:
		v.note(removed("a tool step"))
	case gone || it.Type == RowText && blank(it.Text):
	case it.Type == RowMessage && it.shell:
		v.note("<shell run-by=\"the user\">\n" + event.PlainText(it.Message.Blocks) + "\n</shell>")
	case it.Type == RowMessage:
		if pieces := v.pieces(it.ID, it.Message.Blocks); len(pieces) > 0 {
			for i := range pieces {
				pieces[i].sent = true
			}
			v.show(pieces...)
		} else {
			v.note("[An empty message.]")
		}
	case it.Type == RowEnd:
		v.end(it)
	case it.Type == RowTool:
		// The model did not make this call and may not have the tool, so it is told of it in words.
		v.note(fmt.Sprintf("<tool name=%q title=%q>\n%s\n</tool>", it.Tool.Name, it.Tool.Title, Clip(outcome(it.Row), maxNoteBytes)))
	case it.shell:
		v.note("<output>\n" + Clip(it.Text, maxNoteBytes) + "\n</output>")
	case it.retried:
		// A request may not end with a reply, and a retry has no new message to follow one.
		v.note("<reply of=\"your earlier attempt, which was cut off\">\n" + it.Text + "\n</reply>")
	default:
		v.say(Entry{Text: it.Text})
	}
}

func (v *view) end(it item) {
	switch {
	case it.retried || it.End.Outcome == event.Completed:
	case it.shell:
		v.note("[The command did not succeed: " + cmp.Or(it.End.Error, string(it.End.Outcome)) + "]")
	case it.End.Outcome == event.Cancelled && len(v.last().Pieces) > 0:
		v.note("[The user cancelled that request.]")
	}
}

// pieces turns the blocks of a row into text and images.
func (v *view) pieces(row int64, blocks []event.Block) []Piece {
	var pieces []Piece
	for i, b := range blocks {
		p := Piece{Text: b.Text}
		switch part := (event.Part{Row: row, Block: i + 1}); {
		case v.excluded[part]:
			p.Text = removed("an attachment")
		case b.Payload != nil && b.Payload.Size > 0 && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, b.MIME):
			p = Piece{MIME: b.MIME, Image: b.Payload, Part: part}
		case b.Payload != nil:
			p.Text = fmt.Sprintf("[An attachment that cannot be shown: %q, %s, %d bytes.]", cmp.Or(b.URI, b.Name), b.MIME, b.Payload.Size)
		case b.Type == event.BlockLink:
			p.Text = fmt.Sprintf("[%s](%s)", b.Name, b.URI)
		case b.Type == event.BlockResource:
			p.Text = fmt.Sprintf("<resource uri=%q>\n%s\n</resource>", b.URI, b.Text)
		case blank(b.Text):
			continue
		}
		pieces = append(pieces, p)
	}
	return pieces
}
