package acp

import (
	"strconv"
	"time"
	"unicode/utf8"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/projections"
)

const (
	// writeSize is how much of a long replay is gathered for one write.
	writeSize = 48 << 10
	// chunkSize is the most text in one update; some clients refuse long lines.
	chunkSize = 1 << 20
)

// encoder is the screen of an editor that speaks version 1.
type encoder struct {
	session string
	editor  *acpv1.ClientCapabilities
	fetch   acpv1.Fetch
	batch   *rpc.Batch
	// terminals holds the output so far of each open call that is shown in a terminal.
	terminals map[int64]string
	// held is the newest update. It waits to learn whether it is the last of
	// its event, because only the last may carry the event's cursor.
	held struct {
		update any
		chunk  chunk
	}
}

// chunk is a text update, the one frame on the path of every delta.
type chunk struct {
	session, kind, text string
	row                 int64
	cursor              event.Cursor
}

// AppendJSON implements [rpc.Appender].
func (c *chunk) AppendJSON(b []byte) []byte {
	b = json.AppendString(append(b, `{"sessionId":`...), c.session)
	b = append(append(b, `,"update":{"sessionUpdate":"`...), c.kind...)
	b = json.AppendString(append(b, `","content":{"type":"text","text":`...), c.text)
	b = append(strconv.AppendInt(append(b, `},"messageId":"`+rowPrefix...), c.row, 10), `"}`...)
	if c.cursor.Revision != 0 {
		b = append(append(append(b, `,"_meta":{"taskhost":{"cursor":"`...), c.cursor.String()...), `"}}`...)
	}
	return append(b, '}')
}

const rowPrefix = "row-"

// rowID names a row to the editor. A model's own call ids may repeat within a task.
func rowID(id int64) string { return rowPrefix + strconv.FormatInt(id, 10) }

// mark ends the updates of an event, and puts its cursor on the last one unless that cursor is zero.
func (e *encoder) mark(cursor event.Cursor) {
	switch held := &e.held; {
	case held.chunk.kind != "":
		held.chunk.cursor = cursor
		e.batch.Notify(acpv1.MethodUpdate, &held.chunk)
	case held.update != nil:
		e.batch.Notify(acpv1.MethodUpdate, acpv1.Notification[any]{SessionID: e.session, Update: held.update, Meta: metaAt(cursor)})
	}
	e.held.update, e.held.chunk = nil, chunk{}
	if e.batch.Len() >= writeSize {
		e.flush()
	}
}

func metaAt(cursor event.Cursor) (meta acpv1.Meta) {
	if cursor.Revision != 0 {
		meta.Taskhost.Cursor = cursor.String()
	}
	return meta
}

func (e *encoder) flush() {
	if e.held.update != nil || e.held.chunk.kind != "" {
		e.mark(event.Cursor{})
	}
	// A write fails only when the editor has gone, which ends the connection.
	_ = e.batch.Flush()
}

func (e *encoder) update(update any) {
	e.mark(event.Cursor{})
	e.held.update = update
}

func (e *encoder) reply(r *rpc.Request, result any, err error) {
	e.mark(event.Cursor{})
	e.batch.Reply(r, result, refusal(err))
}

func (e *encoder) chunk(kind string, row int64, text string) {
	for text != "" {
		n := runeStart(text, chunkSize)
		e.mark(event.Cursor{})
		e.held.chunk = chunk{session: e.session, kind: kind, row: row, text: text[:n]}
		text = text[n:]
	}
}

// runeStart returns the first boundary between characters at or after i.
func runeStart(text string, i int) int {
	for i < len(text) && !utf8.RuneStart(text[i]) {
		i++
	}
	return min(i, len(text))
}

func (e *encoder) content(block event.Block) acpv1.Content {
	content, err := acpv1.FromBlock(block, e.fetch)
	if err != nil {
		return acpv1.Text("[" + err.Error() + "]")
	}
	return content
}

func (e *encoder) message(m *projections.Message) {
	blocks := m.Blocks
	if m.Type == event.MessageShell || m.Type == event.MessageCompact {
		blocks = event.Text(m.Typed())
	}
	for _, block := range blocks {
		e.update(&acpv1.Chunk{Update: acpv1.UserChunk, Content: e.content(block), MessageID: m.ID.String()})
	}
}

func (e *encoder) text(row *projections.Row, more string) {
	if row.Type == projections.RowThought {
		e.chunk(acpv1.ThoughtChunk, row.ID, more)
	} else {
		e.chunk(acpv1.AgentChunk, row.ID, more)
	}
}

func (e *encoder) summary(row *projections.Row) {
	if e.editor.Session.Compaction {
		e.update(&acpv1.Compaction{Update: acpv1.Compacted, ID: rowID(row.ID), Status: "completed", Summary: []acpv1.Content{acpv1.Text(row.Text)}})
	} else {
		e.chunk(acpv1.ThoughtChunk, row.ID, "The conversation so far was compacted into this summary:\n\n"+row.Text)
	}
}

// remark shows words of taskhost's own, apart from the reply where the editor allows.
// An editor may not show notices, so an urgent remark is sent as a message.
func (e *encoder) remark(id int64, level level, text string) {
	notices := bool(e.editor.Session.Notices)
	switch {
	case text == "":
	case level == urgent:
		e.update(&acpv1.Chunk{Update: acpv1.AgentChunk, Content: acpv1.Text("\n\n" + text + "\n\n"), MessageID: remarkID(id)})
	case notices && level == warning:
		e.update(&acpv1.Notice{Update: acpv1.Noticed, Severity: "warning", Title: text})
	case notices:
		e.update(&acpv1.Notice{Update: acpv1.Noticed, Severity: "info", Title: text})
	case level != aside:
		e.update(&acpv1.Chunk{Update: acpv1.ThoughtChunk, Content: acpv1.Text(text + "\n\n"), MessageID: remarkID(id)})
	}
}

// remarkID names a remark: after its row, if it has one.
func remarkID(row int64) string {
	if row == 0 {
		return event.NewID().String()
	}
	return rowID(row)
}

func (e *encoder) title(s *projections.State) {
	e.update(&acpv1.Info{Update: acpv1.InfoUpdated, Title: s.Title, UpdatedAt: s.Updated.Format(time.RFC3339Nano)})
}

func (e *encoder) plan(entries []event.PlanEntry) { e.update(acpv1.FromPlan(entries)) }

func (e *encoder) usage(w event.WindowMeasured) { e.update(acpv1.FromWindow(w)) }
