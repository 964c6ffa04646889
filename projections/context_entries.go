package projections

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"taskhost/eventlog/event"
)

// The bounds on what a model is shown.
const (
	// ComputerTools begins the name of every tool whose images are screenshots.
	ComputerTools = "mcp__computer__"

	maxScreenshots = 3
	maxToolImages  = 20
	maxResultBytes = 256 << 10
	maxNoteBytes   = 32 << 10 // output that the model did not ask for
	imageSize      = 6000     // an image costs about as many tokens as this much text
)

// Entry is one side's turn to speak: the person's, with Pieces, or the model's.
type Entry struct {
	Pieces []Piece

	Reply bool
	Text  string
	Calls []Call
	Carry json.RawMessage // what the provider needs handed back with the reply
}

// Piece is text or an image.
type Piece struct {
	Text  string
	MIME  string
	Image *event.Payload
	Part  event.Part // where an image comes from
}

// Call is a tool call together with its one result.
type Call struct {
	ID, Name, Input string
	Output          string
	Images          []Piece
	Failed          bool
}

// Entries returns the conversation in a form that a strict provider accepts.
// The person speaks first, and again between two replies unless the first has
// calls. No entry, text or result is blank, call ids are unique, and inputs are
// JSON objects. When a request is due, the last entry is the person's or has calls.
func (c *Context) Entries() []Entry { return c.entries(c.items) }

// Size returns how many bytes of text the entries are worth.
func Size(entries []Entry) int {
	size := 0
	for _, e := range entries {
		size += len(e.Text)
		for _, p := range e.Pieces {
			if size += len(p.Text); p.Image != nil {
				size += imageSize
			}
		}
		for _, call := range e.Calls {
			size += len(call.Input) + len(call.Output) + len(call.Images)*imageSize
		}
	}
	return size
}

// conversation builds entries from items.
type conversation struct {
	entries  []Entry
	excluded map[event.Part]bool
	silenced event.ID // a shell turn whose command was excluded, and so its output too
}

func (c *Context) entries(items []item) []Entry {
	v := conversation{entries: make([]Entry, 0, len(items)/2+1), excluded: map[event.Part]bool{}}
	for _, part := range c.State.Excluded {
		v.excluded[part] = true
	}
	if c.summary.ID != 0 && !v.excluded[event.Part{Row: c.summary.ID}] {
		v.note("<summary of=\"the conversation so far\">\n" + c.summary.Text + "\n</summary>")
	} else if c.summary.ID != 0 {
		v.note(removed("the earlier conversation"))
	}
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
	v.dropOldImages()
	return v.entries
}

func removed(what string) string { return "[The user removed " + what + " from the context.]" }

func blank(text string) bool { return strings.TrimSpace(text) == "" }

func (v *conversation) last() *Entry {
	if len(v.entries) == 0 {
		return nil
	}
	return &v.entries[len(v.entries)-1]
}

// note adds text on the person's side.
func (v *conversation) note(text string) { v.show(Piece{Text: text}) }

func (v *conversation) show(pieces ...Piece) {
	if last := v.last(); last != nil && !last.Reply {
		last.Pieces = append(last.Pieces, pieces...)
	} else {
		v.entries = append(v.entries, Entry{Pieces: pieces})
	}
}

// say adds a reply, joined to the one before if nothing could stand between them.
func (v *conversation) say(reply Entry) {
	reply.Reply = true
	switch last := v.last(); {
	case last == nil:
		v.note("[The conversation begins with your reply.]")
	case last.Reply && len(last.Calls) == 0:
		reply.Text = strings.TrimRight(last.Text+"\n\n"+reply.Text, "\n")
		*last = reply
		return
	}
	v.entries = append(v.entries, reply)
}

// reply adds the rows of one step.
func (v *conversation) reply(items []item) {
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
	if reply.Text != "" || len(reply.Calls) > 0 {
		v.say(reply)
	}
}

func (v *conversation) result(it item, gone bool) Call {
	call := it.call
	if gone {
		call.Input, call.Output = "{}", removed("this call and its result")
		return call
	}
	call.Output, call.Failed = outcome(it.Row), it.Tool.Status != event.ToolCompleted
	for _, p := range v.pieces(it.ID, it.Tool.Images) {
		if p.Image != nil {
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
	}
	switch {
	case blank(row.Text):
		return cmp.Or(remark, "["+string(row.Tool.Status)+", with no text]")
	case remark != "":
		return row.Text + "\n" + remark
	}
	return row.Text
}

// other adds a row that is not part of a standing reply of the built-in engine.
func (v *conversation) other(it item) {
	gone := v.excluded[event.Part{Row: it.ID}]
	if gone && it.shell && it.Type != RowText {
		v.silenced = it.Run
	}
	switch {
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

func (v *conversation) end(it item) {
	switch last := v.last(); {
	case it.retried || it.End.Outcome == event.Completed:
	case it.shell:
		v.note("[The command did not succeed: " + cmp.Or(it.End.Error, string(it.End.Outcome)) + "]")
	case it.End.Outcome == event.Cancelled && last != nil && !last.Reply:
		v.note("[The user cancelled that request.]")
	}
}

// pieces turns the blocks of a row into text and images.
func (v *conversation) pieces(row int64, blocks []event.Block) []Piece {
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

// dropOldImages keeps the newest screenshots, and the newest images of other tools.
func (v *conversation) dropOldImages() {
	screenshots, others := maxScreenshots, maxToolImages
	for _, e := range slices.Backward(v.entries) {
		for i := range slices.Backward(e.Calls) {
			call, room := &e.Calls[i], &others
			if strings.HasPrefix(call.Name, ComputerTools) {
				room = &screenshots
			}
			if extra := len(call.Images) - *room; extra > 0 {
				call.Images = call.Images[extra:]
				call.Output += "\n[An older image is no longer shown.]"
			}
			*room -= len(call.Images)
		}
	}
}
