package acp

import (
	"reflect"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/rpc/acpv1"
	"taskhost/projections"
)

// liveOutput is how much of a running tool's output is shown as content. Each
// update replaces the last, so showing all of it would take quadratic time.
const liveOutput = 4 << 10

func (e *encoder) tool(row *projections.Row, before *projections.Tool) {
	t := row.Tool
	call := describe(row)
	call.Update, call.Status = acpv1.ToolCalled, acpv1.FromStatus(t.Status)
	onlyOutput := false
	if before != nil {
		call.Update, call.Name = acpv1.ToolUpdated, ""
		if call.Content == nil {
			call.Content = []acpv1.ToolContent{} // takes away the text of a permission request
		}
		if reflect.DeepEqual(t.ToolDetail, before.ToolDetail) && t.Sandboxed == before.Sandboxed {
			call.Title, call.Kind, call.Locations, call.RawInput = "", "", nil, nil
			onlyOutput = t.Status == before.Status
		}
	} else if e.editor.Meta.TerminalOutput && t.Step().Command {
		call.Meta.Info = acpv1.Terminal{ID: call.ID}
		e.terminals[row.ID] = ""
		e.update(call)
		if t.Status == event.ToolPending {
			return
		}
		call = &acpv1.ToolCall{Update: acpv1.ToolUpdated, ID: call.ID, Content: call.Content}
	}
	switch _, inTerminal := e.terminals[row.ID]; {
	case inTerminal:
		e.terminal(call, row, onlyOutput)
	case onlyOutput && len(t.Diffs) > 0:
		return // not worth sending the diffs again for each piece
	default:
		output := row.Text
		if row.Open && len(output) > liveOutput {
			output = "…" + output[runeStart(output, len(output)-liveOutput):]
		}
		if output != "" {
			call.Show(acpv1.Text(projections.Fenced("", output)))
		}
		if note := t.Step().Explanation; note != "" {
			call.Show(acpv1.Text(note))
		}
	}
	for _, image := range t.Images {
		call.Show(e.content(image))
	}
	e.update(call)
}

const clearTerminal = "\x1b[H\x1b[2J\x1b[3J"

// terminal adds a command's new output to its update. Zed shows that nowhere but in a terminal.
func (e *encoder) terminal(call *acpv1.ToolCall, row *projections.Row, onlyOutput bool) {
	status, written := row.Tool.Status, e.terminals[row.ID]
	switch {
	case onlyOutput:
		call.Content = nil
	case status != event.ToolPending: // until then its place is the permission request's
		call.Content = append([]acpv1.ToolContent{{Type: "terminal", TerminalID: call.ID}}, call.Content...)
	}
	var data string
	if row.Open || strings.HasPrefix(row.Text, written) {
		data = term.Safe(ansi.Strip(row.Text[len(written):]))
	} else if rest, same := strings.CutPrefix(row.Text, ansi.Strip(written)); same { // the result is without escape codes
		data = term.Safe(rest)
	} else { // what the model was told takes the place of the live output
		data = clearTerminal + term.Safe(row.Text)
	}
	if note := row.Tool.Step().Explanation; note != "" {
		data += "\n" + note
	}
	if data != "" {
		call.Meta.Output = acpv1.Terminal{ID: call.ID, Data: data}
	}
	e.terminals[row.ID] = row.Text
	if !row.Open {
		delete(e.terminals, row.ID)
		call.Meta.Exit = acpv1.Terminal{ID: call.ID}
		if status == event.ToolCompleted {
			call.Meta.Exit.ExitCode = new(0)
		}
	}
}

// describe returns the call in a row, without its status and output.
func describe(row *projections.Row) *acpv1.ToolCall {
	call := acpv1.FromDetail(rowID(row.ID), row.Tool.ToolDetail)
	step := row.Tool.Step()
	call.Name, call.Title = row.Tool.Name, step.Title
	if step.Sandboxed {
		call.Title += " # sandboxed" // Editors show the title as a command, and ACP has no other place for this.
	}
	return call
}
