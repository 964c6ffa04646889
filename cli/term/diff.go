package term

import (
	"path/filepath"
	"strings"

	"taskhost/cli/syntax"
	"taskhost/eventlog/event"
	"taskhost/projections"
)

// Patch returns a unified diff made safe and coloured.
func Patch(style Style, patch string) string {
	if header, _, binary := strings.Cut(patch, "\nGIT binary patch\n"); binary {
		patch = header + "\nBinary files differ\n"
	}
	lines := strings.Split(Safe(patch), "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "+++ ") || strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "diff ") {
			lines[i] = style.Bold(line)
		} else {
			lines[i] = style.change(line)
		}
	}
	return strings.Join(lines, "\n")
}

// change colours a line of a diff by its first character.
func (s Style) change(line string) string {
	switch {
	case strings.HasPrefix(line, "+"):
		return s.Green(line)
	case strings.HasPrefix(line, "-"):
		return s.Red(line)
	case strings.HasPrefix(line, "@@"):
		return s.Dim(line)
	}
	return line
}

// changeIn is like change, but also colours an unchanged line as code, in the language of the file at path.
func (s Style) changeIn(path, line string) string {
	if !strings.HasPrefix(line, " ") {
		return s.change(line)
	}
	lexer := syntax.For(strings.TrimPrefix(filepath.Ext(path), "."))
	return s.code(&lexer, line)
}

// changes returns the painted lines of a tool's diffs, each under its file's name.
func changes(style Style, folder string, diffs []event.Diff) []string {
	var lines []string
	for _, d := range diffs {
		name := Line(relative(folder, d.Path))
		if d.Old == nil {
			name += " (new)"
		}
		lines = append(lines, style.Bold(name))
		// Line numbers are left out, because the diff may be of an excerpt.
		first := true
		for line := range syntax.DiffLines(untab(Safe(projections.HunksOf(d)))) {
			if line.Mark != '@' {
				lines = append(lines, style.changeIn(d.Path, line.Text))
			} else if !first {
				lines = append(lines, style.Dim("⋮"))
			}
			first = false
		}
	}
	return lines
}

func relative(folder, path string) string {
	if rest, ok := within(folder, path); ok {
		return rest
	}
	return path
}
