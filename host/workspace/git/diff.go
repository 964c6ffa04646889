package git

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The modes of tree entries that matter here.
const (
	ModeAbsent    = "000000"
	ModeFile      = "100644"
	ModeProgram   = "100755"
	ModeSubmodule = "160000"
)

// Entry is a file in a tree. Its ID is in hex, and is all zeros if the file is absent.
type Entry struct{ Mode, ID string }

// Change is an entry that differs between two trees.
type Change struct {
	Name     string // from the top, with slashes
	Old, New Entry

	Patch                    string // set by [Repo.Patches], unless the whole diff was too long to reach it
	LinesAdded, LinesRemoved int    // set by [Repo.Count]

	changesType bool
}

// Added reports whether the file is new.
func (c Change) Added() bool { return c.Old.Mode == ModeAbsent }

// Deleted reports whether the file has gone.
func (c Change) Deleted() bool { return c.New.Mode == ModeAbsent }

// IsSubmodule reports whether the entry is or was a submodule.
func (c Change) IsSubmodule() bool { return c.Old.Mode == ModeSubmodule || c.New.Mode == ModeSubmodule }

func diffTree(args ...string) []string {
	command := []string{"diff-tree", "-r", "--raw", "-z", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"}
	return slices.Concat(command, args, []string{"--"})
}

// parseChanges reads records of the form ":OLDMODE NEWMODE OLDID NEWID STATUS\0NAME\0", and returns what follows them.
func parseChanges(text string) (changes []Change, rest string) {
	for strings.HasPrefix(text, ":") {
		var record, name string
		record, text, _ = strings.Cut(text[1:], "\x00")
		name, text, _ = strings.Cut(text, "\x00")
		if f := strings.Fields(record); len(f) == 5 {
			changes = append(changes, Change{Name: name, Old: Entry{f[0], f[2]}, New: Entry{f[1], f[3]}, changesType: f[4] == "T"})
		}
	}
	return changes, strings.TrimPrefix(text, "\x00")
}

// Changes compares two trees.
func (g Repo) Changes(from, to string) []Change {
	changes, _ := parseChanges(g.Output(diffTree(from, to)...))
	return changes
}

// Patches compares two trees, and gives each change its patch.
func (g Repo) Patches(from, to string) []Change {
	out, err := g.Try(diffTree("--patch", "--binary", "--unified=3", from, to)...)
	cutShort := errors.Is(err, ErrTooLong)
	if !cutShort {
		g.Fail(err)
	}
	return parsePatches(out, cutShort)
}

func parsePatches(out string, cutShort bool) []Change {
	const patchStart = "\ndiff --git "
	changes, text := parseChanges(out)
	patches := strings.Split("\n"+strings.TrimSuffix(text, "\n"), patchStart)[1:]
	if cutShort {
		patches = patches[:max(0, len(patches)-1)]
	}
	for i, c := range changes {
		parts := 1
		if c.changesType {
			parts = 2 // A file that became a link, or the reverse, is a deletion and an addition.
		}
		for ; parts > 0 && len(patches) > 0; parts-- {
			changes[i].Patch += patchStart[1:] + patches[0] + "\n"
			patches = patches[1:]
		}
	}
	return changes
}

// Count compares two trees, and gives each change its numbers of lines.
func (g Repo) Count(from, to string) []Change {
	return parseCounts(g.Output(diffTree("--numstat", from, to)...))
}

func parseCounts(out string) []Change {
	changes, text := parseChanges(out)
	for i := range changes {
		// Each record is "ADDED\tREMOVED\tNAME\0". A binary file has dashes, which leave the numbers at 0.
		var record string
		record, text, _ = strings.Cut(text, "\x00")
		_, _ = fmt.Sscanf(record, "%d\t%d", &changes[i].LinesAdded, &changes[i].LinesRemoved)
	}
	return changes
}
