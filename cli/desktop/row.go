package desktop

import (
	"strings"

	"taskhost/cli/desktop/markup"
	"taskhost/projections"
)

// rowView is a row as the page gets it. A change to an open row leaves out the tool if that is the same.
type rowView struct {
	projections.Row
	Body  *markup.Patch `json:"body,omitempty"`  // in place of Text
	Files []markup.File `json:"files,omitempty"` // in place of the tool's diffs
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
	default:
		return view
	}
	// Only a tool's result can replace text. All else appends to it.
	if row.Tool != nil && !row.Open && !strings.HasPrefix(row.Text, s.text) {
		s.body = markup.Stream{}
	}
	s.body.Plain = row.Plain || row.Tool != nil
	view.Text, view.Body, view.Tool = "", new(s.body.Update(row.Text, !row.Open)), nil
	if row.Tool != s.tool {
		view.Tool, view.Files = toolView(*row.Tool)
	}
	s.text, s.tool = row.Text, row.Tool
	return view
}

func toolView(tool projections.Tool) (*projections.Tool, []markup.File) {
	var files []markup.File
	for _, change := range tool.Diffs {
		files = append(files, markup.Diff(change.Path, projections.HunksOf(change)))
	}
	tool.Diffs = nil
	if files != nil {
		tool.Input = ""
	}
	return &tool, files
}
