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

// changeIn is like change, and colours an unchanged line as the code of a file.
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
		// A diff may be of an excerpt, whose line numbers would mislead.
		_, hunks, _ := strings.Cut(projections.HunksOf(d), "@@\n")
		for line := range strings.Lines(Safe(hunks)) {
			line = untab(strings.TrimSuffix(line, "\n"))
			switch {
			case strings.HasPrefix(line, "@@"):
				lines = append(lines, style.Dim("⋮"))
			case !strings.HasPrefix(line, `\`):
				lines = append(lines, style.changeIn(d.Path, line))
			}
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
