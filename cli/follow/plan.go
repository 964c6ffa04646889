package follow

import (
	"fmt"

	"taskhost/cli/term"
	"taskhost/host/wire"
)

// PlanLines lists, as safe lines, what a revert or a rewind will do to files.
// A long list is cut short, but a doubtful file is always named.
func PlanLines(files []wire.RevertedFile) (lines []string) {
	const most = 200
	for i, f := range files {
		if i >= most && f.Doubt == "" {
			continue
		}
		line := map[bool]string{true: "remove  ", false: "restore "}[f.Removed] + term.Line(f.Name)
		if f.Folder {
			line += "/"
		}
		if f.Doubt != "" {
			line += " (perhaps not the task's: " + term.Line(f.Doubt) + ")"
		}
		lines = append(lines, line)
	}
	if unlisted := len(files) - len(lines); unlisted > 0 {
		lines = append(lines, fmt.Sprintf("... and %d more; taskhost diff --stat lists them all", unlisted))
	}
	return lines
}

// GapLines says, as safe lines, what a diff or a revert leaves out. The heading is as in "Not shown".
func GapLines(heading string, gaps wire.Gaps) (lines []string) {
	const mostSteps = 20
	for _, f := range gaps.Left {
		lines = append(lines, fmt.Sprintf("%s: %s: %s.", heading, term.Line(f.Name), term.Line(f.Why)))
	}
	for _, note := range gaps.Notes {
		lines = append(lines, term.Line(note))
	}
	steps := gaps.Unrecorded
	if len(steps) > 0 {
		lines = append(lines, heading+": whatever these steps changed.")
	}
	if earlier := len(steps) - mostSteps; earlier > 0 {
		lines, steps = append(lines, fmt.Sprintf("  (%d earlier ones)", earlier)), steps[earlier:]
	}
	for _, step := range steps {
		lines = append(lines, fmt.Sprintf("  revision %d: %s", step.Revision, term.Line(step.Title)))
	}
	return lines
}
