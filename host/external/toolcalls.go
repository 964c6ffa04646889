package external

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/tools"
	"taskhost/projections"
)

// toolCall is what the log has been told of one of the agent's tool calls.
// ACP repeats a call's whole state; the log gets only what is new.
type toolCall struct {
	id       string // in the log; it never changes
	detail   event.ToolDetail
	output   string // as the agent last gave it
	streamed string // the part of some earlier output that went out as deltas
	images   []event.Block
	appended *tools.Output // the output, if it comes in pieces

	running, ended  bool
	allowed, denied bool
	acted           bool // the host carries it out: see [action]
	terminal        bool // the host also streams its output
}

// toolUpdate returns the call that u is about, or nil if the log cannot take it.
func (s *session) toolUpdate(u *acpv1.ToolCall) *toolCall {
	c, detail := s.calls[u.ID], s.detailOf(u)
	for _, content := range u.Content {
		// A call that shows a terminal of ours is the row that the terminal has already.
		if t := s.terminals[content.TerminalID]; c == nil && t != nil && t.call != nil {
			c, s.calls[u.ID] = t.call, t.call
		}
	}
	switch {
	case u.ID == "":
		return nil
	case c != nil && c.ended && c.terminal && c.id != u.ID:
		return c
	case c != nil && !c.ended:
		s.revise(c, detail)
	case u.Update == acpv1.ToolUpdated && (c != nil || u.Title == ""):
		return nil // the call has already ended
	default:
		c = &toolCall{id: u.ID, detail: detail}
		s.calls[u.ID] = c
		s.emit(&event.ToolCalled{Call: c.id, Name: cmp.Or(u.Name, detail.Category, "tool"), ToolDetail: detail})
	}
	if u.Status == acpv1.ToolInProgress {
		s.started(c)
	}
	s.takeOutput(c, u)
	switch {
	case u.Status == acpv1.ToolCompleted:
		s.endCall(c, event.ToolCompleted)
	case u.Status == acpv1.ToolFailed && c.denied:
		s.endCall(c, event.ToolDenied)
	case u.Status == acpv1.ToolFailed:
		s.endCall(c, event.ToolFailed)
	case c.running && !c.terminal && c.appended == nil && len(c.output) > len(c.streamed) && strings.HasPrefix(c.output, c.streamed):
		// Only whole lines, so that a key that is still arriving is not shown in part.
		if end := strings.LastIndexByte(c.output, '\n') + 1; end > len(c.streamed) {
			s.emit(&event.ToolDelta{Call: c.id, Text: c.output[len(c.streamed):end]})
			c.streamed = c.output[:end]
		}
	}
	return c
}

func (s *session) detailOf(u *acpv1.ToolCall) event.ToolDetail {
	d := u.Detail()
	s.refreshSecrets(pathsOf(d)...)
	mask := s.tools.Mask()
	d.Title, d.Input = projections.Clip(mask.Text(d.Title), maxError), projections.Clip(mask.Text(d.Input), maxDetail)
	room := maxDetail
	d.Diffs = slices.DeleteFunc(d.Diffs, func(diff event.Diff) bool {
		room -= len(diff.New)
		if diff.Old != nil {
			room -= len(*diff.Old)
		}
		return room < 0
	})
	for i, diff := range d.Diffs {
		// The agent describes a change before it may make it. Of a file outside the fence, only the new lines are logged.
		if f, err := s.tools.Locate(diff.Path); err == nil && f.Outside && diff.Old != nil {
			d.Diffs[i] = event.Diff{Path: diff.Path, New: mask.Text(tools.ChangedLines(*diff.Old, diff.New))}
			continue
		}
		d.Diffs[i].New = mask.Text(diff.New)
		if diff.Old != nil {
			d.Diffs[i].Old = new(mask.Text(*diff.Old))
		}
	}
	return d
}

// revise logs what is new in a description.
func (s *session) revise(c *toolCall, d event.ToolDetail) {
	d = event.ToolDetail{
		Title: ifChanged(&c.detail.Title, d.Title), Category: ifChanged(&c.detail.Category, d.Category), Input: ifChanged(&c.detail.Input, d.Input),
		Locations: ifChanged(&c.detail.Locations, d.Locations), Diffs: ifChanged(&c.detail.Diffs, d.Diffs),
	}
	if !reflect.ValueOf(d).IsZero() {
		s.emit(&event.ToolUpdated{Call: c.id, ToolDetail: d})
	}
}

func (s *session) started(c *toolCall) {
	if !c.running && !c.ended {
		c.running = true
		s.emit(&event.ToolStarted{Call: c.id, Sandboxed: s.confinement != unconfined && !c.acted && c.detail.Category == "execute"})
	}
}

// ifChanged stores value in known and returns it. If value is empty or known already, it returns the zero value.
func ifChanged[T any](known *T, value T) (none T) {
	if reflect.ValueOf(value).Len() == 0 || reflect.DeepEqual(*known, value) {
		return none
	}
	*known = value
	return value
}

func (s *session) takeOutput(c *toolCall, u *acpv1.ToolCall) {
	if piece := u.Meta.Output.Data + u.Meta.OutputDelta.Data; piece != "" {
		if c.appended == nil {
			c.appended, c.output = s.liveOutput(c.id, maxDetail), ""
		}
		_, _ = c.appended.Write([]byte(piece))
	}
	text, images := u.Output()
	if images != nil {
		c.images = images
	}
	ending := u.Status == acpv1.ToolCompleted || u.Status == acpv1.ToolFailed
	if text == "" && ending && !c.terminal && c.appended == nil && c.images == nil && c.detail.Diffs == nil {
		var readable bool
		text, readable = rawText(u.RawOutput)
		if !readable && c.output != "" {
			return
		}
	}
	if text != "" {
		c.output = projections.Clip(s.tools.Mask().Text(text), maxDetail)
	}
}

// liveOutput collects a command's output, keeping its tail, and streams it into a call.
func (s *session) liveOutput(call string, tail int) *tools.Output {
	return s.tools.CommandOutput(tools.Bounds{Tail: tail, Live: maxLive}, func(text string) {
		s.emit(&event.ToolDelta{Call: call, Text: text})
	})
}

// rawText reads a raw output: the text that agents commonly put in it, or else its JSON.
func rawText(raw json.RawMessage) (text string, readable bool) {
	var fields struct {
		Output    *string `json:"output"`
		Formatted *string `json:"formatted_output"`
	}
	switch {
	case rpc.Unmarshal(raw, &text) == nil:
		return text, true
	case rpc.Unmarshal(raw, &fields) == nil && cmp.Or(fields.Output, fields.Formatted) != nil:
		return *cmp.Or(fields.Output, fields.Formatted), true
	}
	return string(raw), false
}

func (s *session) endCall(c *toolCall, status event.ToolStatus) {
	ended := &event.ToolEnded{Call: c.id, Status: status, Images: c.images}
	if c.output != c.streamed {
		ended.Output = c.output
	}
	c.forget()
	s.emit(ended)
}

func (c *toolCall) forget() {
	if c.appended != nil {
		c.appended.Close()
		c.appended = nil
	}
	c.ended, c.detail, c.output, c.streamed, c.images = true, event.ToolDetail{}, "", "", nil
}

// endCalls forgets the open calls. The host logs the end of those in a run. The others, which come
// from imported history or from between turns, are ended here.
func (s *session) endCalls() {
	for _, c := range s.calls {
		if !c.ended && s.turn == nil {
			s.endCall(c, event.ToolUnknown)
		}
		c.forget()
	}
	clear(s.calls)
}
