package acpv1

import (
	"strings"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
)

// ToolCall is a [ToolCalled] or a [ToolUpdated], or with no Update the subject
// of a permission request. An absent field is unchanged; a list replaces.
type ToolCall struct {
	Update    string          `json:"sessionUpdate,omitempty"`
	ID        string          `json:"toolCallId"`
	Title     string          `json:"title,omitempty"` // required in a ToolCalled
	Name      string          `json:"name,omitempty"`
	Kind      string          `json:"kind,omitempty"`
	Status    string          `json:"status,omitempty"`
	Content   []ToolContent   `json:"content,omitzero"`
	Locations []Location      `json:"locations,omitzero"`
	RawInput  json.RawMessage `json:"rawInput,omitempty"`
	RawOutput json.RawMessage `json:"rawOutput,omitempty"`
	Meta      ToolMeta        `json:"_meta,omitzero"`
}

// ToolMeta carries more of the output of a command that the agent runs itself,
// under either of the two names that agents use for this extension. Info opens
// its terminal and belongs on a [ToolCalled]; the rest belong on a [ToolUpdated].
type ToolMeta struct {
	Info        Terminal `json:"terminal_info,omitzero"`
	Exit        Terminal `json:"terminal_exit,omitzero"`
	Output      Terminal `json:"terminal_output,omitzero"`
	OutputDelta Terminal `json:"terminal_output_delta,omitzero"`
}

// Terminal is one part of a [ToolMeta].
type Terminal struct {
	ID       string `json:"terminal_id"`
	Data     string `json:"data,omitempty"` // the next piece of output
	ExitCode *int   `json:"exit_code,omitempty"`
}

// The statuses of a [ToolCall].
const (
	ToolPending    = "pending"
	ToolInProgress = "in_progress"
	ToolCompleted  = "completed"
	ToolFailed     = "failed"
)

// Location is a place that a tool works on.
type Location struct {
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
}

// ToolContent is something that a tool shows: "content", a "diff" or a "terminal".
type ToolContent struct {
	Type       string   `json:"type"`
	Content    *Content `json:"content,omitempty"`
	Path       string   `json:"path,omitempty"`
	OldText    *string  `json:"oldText,omitempty"`
	NewText    *string  `json:"newText,omitempty"`
	TerminalID string   `json:"terminalId,omitempty"`
}

// FromDetail describes a call. Its Content holds the diffs.
func FromDetail(id string, d event.ToolDetail) *ToolCall {
	call := &ToolCall{ID: id, Title: d.Title, Kind: toolKind(d.Category)}
	for _, l := range d.Locations {
		call.Locations = append(call.Locations, Location{l.Path, max(l.Line, 0)})
	}
	for _, diff := range d.Diffs {
		if diff.Path != "" {
			call.Content = append(call.Content, ToolContent{Type: "diff", Path: diff.Path, OldText: diff.Old, NewText: &diff.New})
		}
	}
	if input := []byte(d.Input); json.Valid(input) {
		call.RawInput = input
	} else if d.Input != "" {
		call.RawInput, _ = json.Marshal(d.Input) // a string always encodes
	}
	return call
}

// Show adds content to the call.
func (t *ToolCall) Show(c Content) {
	t.Content = append(t.Content, ToolContent{Type: "content", Content: &c})
}

// Detail converts the fields that describe the call.
func (t *ToolCall) Detail() event.ToolDetail {
	d := event.ToolDetail{Title: t.Title, Category: toolKind(t.Kind)}
	if input := strings.ToValidUTF8(string(t.RawInput), "\uFFFD"); input != "null" {
		d.Input = input
	}
	for _, l := range t.Locations {
		d.Locations = append(d.Locations, event.Location(l))
	}
	for _, c := range t.Content {
		if c.Type == "diff" && c.NewText != nil {
			d.Diffs = append(d.Diffs, event.Diff{Path: c.Path, Old: c.OldText, New: *c.NewText})
		}
	}
	return d
}

// Output returns the text and the images in the call's content.
func (t *ToolCall) Output() (text string, images []event.Block) {
	var parts []string
	for _, c := range t.Content {
		if c.Content == nil {
			continue
		}
		switch block, err := c.Content.Block(); {
		case err != nil:
			parts = append(parts, "["+err.Error()+"]")
		case block.Type == event.BlockImage:
			images = append(images, block)
		case block.Text == "" && block.URI != "":
			parts = append(parts, block.URI)
		default:
			parts = append(parts, block.Text)
		}
	}
	return strings.Join(parts, "\n"), images
}

func toolKind(kind string) string {
	if kind == "" {
		return ""
	}
	return oneOf(kind, "other", "read", "edit", "delete", "move", "search", "execute", "think", "fetch")
}

// FromStatus converts a call's status. ACP has one word for every bad ending.
func FromStatus(status event.ToolStatus) string {
	switch status {
	case event.ToolPending:
		return ToolPending
	case event.ToolRunning:
		return ToolInProgress
	case event.ToolCompleted:
		return ToolCompleted
	default:
		return ToolFailed
	}
}
