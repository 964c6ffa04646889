package git

import (
	"cmp"
	"slices"
	"strings"

	"taskhost/host/workspace/hunks"
)

// ScratchAuthor is the address in the commits that [Repo.CommitTree] makes.
const ScratchAuthor = "taskhost@localhost"

// CommitTree makes a commit that is only a means to merge or keep a tree. No branch gets it.
func (g Repo) CommitTree(tree string, parents ...string) string {
	g.Env = g.Env.With(map[string]string{
		"GIT_AUTHOR_NAME": "taskhost", "GIT_AUTHOR_EMAIL": ScratchAuthor,
		"GIT_COMMITTER_NAME": "taskhost", "GIT_COMMITTER_EMAIL": ScratchAuthor,
	})
	args := []string{"commit-tree", "-m", "Uncommitted files", tree}
	for _, parent := range slices.Compact(slices.Clone(parents)) {
		args = append(args, "-p", parent)
	}
	return g.Run(args...)
}

// Merge merges two commits without touching any file. Where they conflict, the
// tree that it returns has git's conflict markers.
func (g Repo) Merge(ours, theirs string) (tree string, conflicts []string) {
	const exitConflicts, exitUsage = 1, 129
	out, err := g.Setting("merge.directoryRenames=false").Try("merge-tree", "--write-tree", "--no-messages", "-z", ours, theirs)
	tree, conflicted := parseMerge(out)
	if exitedWith(err, exitUsage) {
		g.Failf("landing needs git 2.38 or later")
	} else if !exitedWith(err, exitConflicts) || len(conflicted) == 0 {
		g.Fail(err)
	}
	var merged []string
	for _, c := range conflicted {
		if entry, ok := g.mergeNeighbours(c); ok {
			merged = append(merged, entry.Mode+" "+entry.ID+"\t"+c.name)
		} else {
			// Git moves a file that is in a folder's way to NAME~COMMIT.
			conflicts = append(conflicts, strings.TrimSuffix(strings.TrimSuffix(c.name, "~"+ours), "~"+theirs))
		}
	}
	if len(merged) > 0 {
		g, remove := g.WithEmptyIndex()
		defer remove()
		g.Run("read-tree", tree)
		g.InputList(merged).Run("update-index", "-z", "--index-info")
		tree = g.Run("write-tree")
	}
	return tree, slices.Compact(conflicts)
}

// conflict is a file that git could not merge. A side that lacks the file is zero.
type conflict struct {
	name               string
	base, ours, theirs Entry
}

// parseMerge reads a tree, and then records of the form "MODE ID STAGE\tNAME", sorted by name.
func parseMerge(out string) (tree string, conflicts []conflict) {
	tree, out, _ = strings.Cut(out, "\x00")
	for _, record := range Split(out) {
		info, name, _ := strings.Cut(record, "\t")
		if len(conflicts) == 0 || conflicts[len(conflicts)-1].name != name {
			conflicts = append(conflicts, conflict{name: name})
		}
		c := &conflicts[len(conflicts)-1]
		stages := map[string]*Entry{"1": &c.base, "2": &c.ours, "3": &c.theirs}
		if f := strings.Fields(info); len(f) == 3 && stages[f[2]] != nil {
			*stages[f[2]] = Entry{f[0], f[1]}
		}
	}
	return tree, conflicts
}

// mergeNeighbours merges a text file whose two sides changed different lines
// that happen to touch, which git calls a conflict. It reports false if the conflict is real.
func (g Repo) mergeNeighbours(c conflict) (Entry, bool) {
	for _, side := range []Entry{c.base, c.ours, c.theirs} {
		if side.Mode != ModeFile && side.Mode != ModeProgram {
			return Entry{}, false
		}
	}
	// If the repository has its own rule for merging this file, that rule's verdict stands.
	if !strings.HasSuffix(g.Run("check-attr", "merge", "--", c.name), ": unspecified") {
		return Entry{}, false
	}
	ours, theirs := g.edits(c.base.ID, c.ours.ID), g.edits(c.base.ID, c.theirs.ID)
	original := slices.Collect(strings.Lines(g.Output("cat-file", "blob", c.base.ID)))
	text, ok := applyEdits(original, slices.Concat(ours, theirs))
	if !ok || len(ours) == 0 || len(theirs) == 0 { // A binary file has no edits.
		return Entry{}, false
	}
	mode := c.ours.Mode
	if mode == c.base.Mode {
		mode = c.theirs.Mode
	}
	return Entry{mode, g.Input(text).Run("hash-object", "-w", "--stdin", "--no-filters")}, true
}

// edit replaces the lines from start up to end, counted from 0, with others.
type edit struct {
	start, end int
	lines      []string
}

// grows reports whether e leaves more lines than it replaces.
func (e edit) grows() bool { return len(e.lines) > e.end-e.start }

// edits returns the smallest edits that turn one blob into another.
func (g Repo) edits(from, to string) []edit {
	return editsOf(g.Output("diff", "--unified=0", "--inter-hunk-context=0", "--histogram", "--no-color", "--no-ext-diff", "--no-textconv", from, to))
}

func editsOf(diff string) (edits []edit) {
	for _, h := range hunks.Parse(diff) {
		edits = append(edits, edit{h.Old, h.Old + len(h.Before()), h.After()})
	}
	return edits
}

// applyEdits applies the edits of both sides. It reports false if two of them
// change the same line, or if both add lines at one place. Then nothing says
// which lines come first, or whether they say the same thing twice.
func applyEdits(original []string, edits []edit) (string, bool) {
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	edits = slices.CompactFunc(edits, func(a, b edit) bool {
		return a.start == b.start && a.end == b.end && slices.Equal(a.lines, b.lines)
	})
	var lines []string
	var previous edit
	for _, e := range edits {
		if e.end < e.start || e.end > len(original) || e.start < previous.end || e.start == previous.end && e.grows() && previous.grows() {
			return "", false
		}
		lines = append(append(lines, original[previous.end:e.start]...), e.lines...)
		previous = e
	}
	lines = append(lines, original[previous.end:]...)
	// One side may have taken the newline off a last line that the other side added to.
	for _, line := range lines[:max(0, len(lines)-1)] {
		if !strings.HasSuffix(line, "\n") {
			return "", false
		}
	}
	return strings.Join(lines, ""), true
}
