package desktop

import (
	"slices"
	"strings"

	"taskhost/cli/desktop/markup"
	"taskhost/eventlog/event"
	"taskhost/projections"
)

// rowView is a row as the page gets it. A change to an open row leaves out the tool if that is the same.
type rowView struct {
	projections.Row
	Body    *markup.Patch `json:"body,omitempty"` // in place of Text
	Tool    *toolView     `json:"tool,omitempty"`
	Message *messageView  `json:"message,omitempty"`
}

// messageView is a message with its text as a person would type it. Its text blocks are left empty.
type messageView struct {
	projections.Message
	Typed string `json:"typed"`
}

func viewMessage(message projections.Message) messageView {
	view := messageView{message, message.Typed()}
	view.Blocks = slices.Clone(message.Blocks)
	for i, block := range view.Blocks {
		if block.Type == event.BlockText {
			view.Blocks[i].Text = ""
		}
	}
	return view
}

// toolView is a tool call as the page draws it.
type toolView struct {
	projections.Step
	ByHost    bool                   `json:"by_host,omitempty"` // a step that no model is told of
	Call      string                 `json:"call"`
	Category  string                 `json:"category,omitempty"`
	Status    event.ToolStatus       `json:"status"`
	Arguments []projections.Argument `json:"arguments,omitempty"`
	Files     []markup.File          `json:"files,omitempty"`
	Images    []event.Block          `json:"images,omitempty"`
}

// shownRow is what a page already has of a row.
type shownRow struct {
	body markup.Stream
	text string
	tool *projections.Tool
}

// view returns what the page needs to show row.
func (s *shownRow) view(row projections.Row) rowView {
	view := rowView{Row: row}
	switch row.Type {
	case projections.RowText, projections.RowThought, projections.RowSummary, projections.RowTool:
	case projections.RowMessage:
		view.Message = new(viewMessage(*row.Message))
		return view
	case projections.RowQuestion, projections.RowNotice, projections.RowDelegate, projections.RowEnd:
		return view
	}
	// Only a tool's result can replace text. All else appends to it.
	if row.Tool != nil && !row.Open && !strings.HasPrefix(row.Text, s.text) {
		s.body = markup.Stream{}
	}
	s.body.Plain = row.Plain || row.Tool != nil
	view.Text, view.Body = "", new(s.body.Update(row.Text, !row.Open))
	if row.Tool != s.tool {
		view.Tool = viewTool(row.Tool)
	}
	s.text, s.tool = row.Text, row.Tool
	return view
}

func viewTool(tool *projections.Tool) *toolView {
	view := &toolView{Step: tool.Step(), ByHost: tool.ByHost, Call: tool.Call, Category: tool.Category, Status: tool.Status, Arguments: tool.Arguments(), Images: tool.Images}
	for _, change := range tool.Diffs {
		view.Files = append(view.Files, markup.Diff(change.Path, projections.HunksOf(change)))
	}
	return view
}
