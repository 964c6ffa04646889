package guide

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"taskhost/host/workspace/files"
)

const (
	maxImportDepth = 5
	// maxInstructionBytes bounds all of a guide's instructions together.
	maxInstructionBytes = 1 << 20
)

// claudeFiles are read in a folder that has no AGENTS.md.
var claudeFiles = []string{"CLAUDE.md", filepath.Join(".claude", "CLAUDE.md"), "CLAUDE.local.md"}

// foreignFolders hold other people's code, whose instructions are not meant for this project.
var foreignFolders = []string{"node_modules", "vendor", "site-packages", ".git"}

// Instruction is one file of instructions.
type Instruction struct {
	Path, Text string

	real string // Path with its links followed
}

// readOwnInstructions reads the person's instructions for every project.
func (g *Guide) readOwnInstructions() {
	switch own := filepath.Join(g.Profile, "AGENTS.md"); {
	case g.Profile != "" && g.watch(own) != nil:
		g.include("", own, 0)
	case g.Home != "":
		g.include("", filepath.Join(g.Home, ".claude", "CLAUDE.md"), 0)
	}
}

// readInstructions reads those of one of the project's folders.
func (g *Guide) readInstructions(folder string) {
	names := []string{"AGENTS.md"}
	if g.watch(filepath.Join(folder, names[0])) == nil {
		names = claudeFiles
	}
	for _, name := range names {
		g.include(g.rootFor(folder), filepath.Join(folder, name), 0)
	}
}

// include adds a file, unless the guide has it already, and then the files that it imports.
func (g *Guide) include(root, path string, depth int) {
	if info := g.watch(path); info == nil || info.IsDir() {
		return // An @word often names a person or a package, and not a file.
	}
	file := Instruction{Path: path, real: files.RealPath(path)}
	size := 0
	for _, earlier := range g.Instructions {
		if earlier.real == file.real {
			return
		}
		size += len(earlier.Text)
	}
	file.Text = g.read(root, path)
	switch {
	case file.Text == "":
		return
	case depth > maxImportDepth:
		g.leaveOut(path, fmt.Errorf("it is more than %d imports deep", maxImportDepth))
		return
	case size+len(file.Text) > maxInstructionBytes:
		g.leaveOut(path, fmt.Errorf("the instructions would be larger than %d MiB", maxInstructionBytes>>20))
		return
	}
	g.Instructions = append(g.Instructions, file)
	for _, name := range imports(file.Text) {
		if rest, ok := strings.CutPrefix(name, "~/"); ok && g.Home != "" {
			name = filepath.Join(g.Home, rest)
		} else if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(file.real), name)
		}
		g.include(root, name, depth+1)
	}
}

// imports returns the paths that Markdown names as @path, outside code.
func imports(text string) (paths []string) {
	fenced := false
	for line := range strings.Lines(text) {
		if start := strings.TrimSpace(line); strings.HasPrefix(start, "```") || strings.HasPrefix(start, "~~~") {
			fenced = !fenced
		}
		if fenced || !strings.Contains(line, "@") {
			continue
		}
		// The odd pieces between backticks are code. A space in a path is written with a backslash.
		for i, prose := range strings.Split(strings.ReplaceAll(line, `\ `, "\x00"), "`") {
			for word := range strings.FieldsSeq(prose) {
				path, marked := strings.CutPrefix(strings.TrimLeft(word, "(*"), "@")
				path = strings.TrimRight(path, ".,;:!?)*")
				if marked && i%2 == 0 && path != "" {
					paths = append(paths, strings.ReplaceAll(path, "\x00", " "))
				}
			}
		}
	}
	return paths
}

// Toward returns the further instructions that apply to a path below the working folder, from the top down.
func (g *Guide) Toward(path string) (found []Instruction, problems []string) {
	folder := files.RealPath(g.Folder)
	rest, inside := files.Below(folder, path)
	if !inside || rest == "." {
		return nil, nil
	}
	below := &Guide{Places: g.Places, project: g.project, Instructions: slices.Clip(g.Instructions)}
	for name := range strings.SplitSeq(rest, string(filepath.Separator)) {
		folder = filepath.Join(folder, name)
		if info := below.watch(folder); info == nil || !info.IsDir() || slices.Contains(foreignFolders, name) {
			break
		}
		below.readInstructions(folder)
	}
	return below.Instructions[len(g.Instructions):], below.Problems
}
