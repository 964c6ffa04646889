package term

import (
	"fmt"
	"slices"
	"strings"

	"taskhost/cli/syntax"
	"taskhost/eventlog/event"
	"taskhost/projections"
)

// keptSteps is how far back [Transcript.Expand] reaches. `taskhost replay --full` has the rest.
const keptSteps = 50

// keep remembers a settled tool call for [Transcript.Expand].
func (t *Transcript) keep(row projections.Row) {
	if t.screen.rich && hasDetail(row) {
		t.steps, t.expanded = append(t.steps[max(len(t.steps)-keptSteps+1, 0):], row), 0
	}
}

func hasDetail(row projections.Row) bool {
	return row.Tool != nil && (row.Text != "" || len(row.Tool.Diffs) > 0)
}

func (t *Transcript) expandHint() string {
	if t.screen.rich {
		return " (ctrl+o shows all)"
	}
	return ""
}

// Expand prints the latest tool call in full. Each further call prints the one before that.
func (t *Transcript) Expand() {
	s, steps := t.screen, slices.Clip(t.steps)
	for _, row := range t.state.Open {
		if hasDetail(row) {
			steps = append(steps, row)
		}
	}
	if t.expanded >= len(steps) {
		t.expanded = 0
		t.Say(s.Dim, "There is no earlier step to show.")
		return
	}
	t.expanded++
	row := steps[len(steps)-t.expanded]
	lines := append(s.paragraph(s.Cyan("▾ "), s.Bold, toolTitle(row.Tool)), s.arguments(row.Tool)...)
	lines = append(lines, changes(s.Style, t.state.Folder, row.Tool.Diffs)...)
	for line := range strings.Lines(Safe(row.Text)) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	t.print(projections.RowText, lines)
}

// arguments lays out the arguments of a tool call.
func (s *Screen) arguments(tool *projections.Tool) (lines []string) {
	for _, argument := range tool.Arguments() {
		lines = append(lines, s.paragraph("  ", s.Dim, argument.Name+": "+argument.Value)...)
	}
	return lines
}

// Patch prints a file's unified diff under its name, with the numbers of the lines.
func (t *Transcript) Patch(name, note, patch string) {
	s := t.screen
	lines := []string{s.Bold(Line(name)) + "  " + s.Dim(Line(note))}
	for line := range syntax.DiffLines(untab(Safe(patch))) {
		if line.Mark != '@' {
			lines = append(lines, s.Dim(fmt.Sprintf("%5d ", line.Number))+s.changeIn(name, line.Text))
		} else if len(lines) > 1 {
			lines = append(lines, s.Dim("    ⋮"))
		}
	}
	t.print(projections.RowText, lines)
}

// PlanStep returns a line that says how far the plan has got, unless there is no step left.
func (t *Transcript) PlanStep() []string {
	plan := t.state.Plan
	at := slices.IndexFunc(plan, func(e event.PlanEntry) bool { return e.Status == "in_progress" })
	if at < 0 {
		at = slices.IndexFunc(plan, func(e event.PlanEntry) bool { return e.Status != "completed" })
	}
	if at < 0 {
		return nil
	}
	return []string{t.screen.Fit(t.screen.Dim(fmt.Sprintf("  Step %d of %d: %s", at+1, len(plan), Line(plan[at].Text))))}
}
