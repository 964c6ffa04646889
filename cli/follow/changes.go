package follow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

// changes selects the task's changes: all of them, or those of one path.
func (c *conversation) changes(path string) wire.Changes {
	changes := wire.Changes{Task: c.state.Task}
	if path != "" {
		changes.Paths = []string{c.path(strings.Trim(path, `@"`))}
	}
	return changes
}

// diff prints what the task changed.
func (c *conversation) diff(path string) {
	call(c.display, wire.Diff, wire.DiffRequest{Changes: c.changes(path)}, func(diff wire.DiffResult) {
		for _, file := range diff.Files {
			c.transcript.Patch(file.Name, term.Join(describe(file), file.Omitted, file.Doubt), file.Patch)
		}
		if len(diff.Files) == 0 {
			c.sayf("No changes.")
		}
		c.sayGaps("Not shown", diff.Gaps)
	})
}

func describe(file wire.FileDiff) string {
	status, lines := strings.TrimPrefix(file.Status, wire.FileModified), ""
	if file.From != "" {
		status += " from " + file.From
	}
	if !file.Binary {
		lines = fmt.Sprintf("+%d -%d", file.Added, file.Removed)
	}
	return term.Join(status, term.Join(file.Traits()...), lines)
}

func (c *conversation) sayGaps(heading string, gaps wire.Gaps) {
	c.sayLines(c.screen.Yellow, GapLines(heading, gaps))
}

func (c *conversation) sayLines(paint func(string) string, lines []string) {
	if len(lines) > 0 {
		c.transcript.Say(paint, strings.Join(lines, "\n"))
	}
}

// undo offers the last run, the whole task and each changed file. With a path it offers only that.
func (c *conversation) undo(path string) {
	all := c.changes(path)
	if path != "" {
		c.previewRevert(all)
		return
	}
	call(c.display, wire.Diff, wire.DiffRequest{Changes: all}, func(diff wire.DiffResult) {
		if len(diff.Files) == 0 {
			c.sayf("There are no changes to undo.")
			c.sayGaps("Not reverted", diff.Gaps)
			return
		}
		items := []term.Item{choice("last", "The last run's changes"), choice("all", "All of the task's changes")}
		choices := map[string]wire.Changes{"last": {Task: all.Task, LastRun: true}, "all": all}
		for _, file := range diff.Files {
			if _, listed := choices[file.Path]; !listed {
				choices[file.Path] = wire.Changes{Task: all.Task, Paths: slices.Compact([]string{file.Path, cmp.Or(file.FromPath, file.Path)})}
				items = append(items, term.Item{Value: file.Path, Cells: []term.Cell{{Text: file.Name}, {Text: term.Join(describe(file), file.Doubt), Paint: c.screen.Dim}}})
			}
		}
		c.pick("Undo", "undoes it", items, func(value string) {
			doubtful := slices.ContainsFunc(diff.Files, func(file wire.FileDiff) bool { return file.Path == value && file.Doubt != "" })
			if chosen := choices[value]; chosen.Paths != nil && !doubtful {
				c.revert(wire.RevertRequest{Changes: chosen, At: diff.Revision}) // The list has served as the preview.
			} else {
				c.previewRevert(chosen)
			}
		})
	})
}

func (c *conversation) redo(string) {
	c.previewRevert(wire.Changes{Task: c.state.Task, LastRevert: true})
}

// previewRevert says what a revert would do, and does just that if the person agrees.
func (c *conversation) previewRevert(changes wire.Changes) {
	call(c.display, wire.Revert, wire.RevertRequest{Changes: changes, DryRun: true}, func(plan wire.RevertResult) {
		c.sayPlan(plan.Files, plan.Gaps)
		if len(plan.Files) == 0 {
			c.sayf("There are no changes to undo.")
			return
		}
		c.confirm("Change "+term.Count(len(plan.Files), "file")+"?", "go ahead", func() {
			c.revert(wire.RevertRequest{Changes: changes, At: plan.Revision, Plan: plan.Plan})
		})
	})
}

func (c *conversation) sayPlan(files []wire.RevertedFile, gaps wire.Gaps) {
	c.sayLines(c.screen.Dim, PlanLines(files))
	c.sayGaps("Not reverted", gaps)
}

func (c *conversation) revert(req wire.RevertRequest) {
	req.Receipt = event.NewID()
	call(c.display, wire.Revert, req, func(done wire.RevertResult) {
		c.sayGaps("Not reverted", done.Gaps)
		c.sayf("Changed %s. /redo takes that back.", term.Count(len(done.Files), "file"))
	})
}
