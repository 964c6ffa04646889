package worktree

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ConflictError names the files that both sides changed in ways that cannot be combined.
type ConflictError struct{ Files []string }

func (e *ConflictError) Error() string { return "conflicts in " + Some(e.Files) }

// The stages of a conflicted file, as git numbers them.
const (
	stageBase   = 1
	stageOurs   = 2
	stageTheirs = 3
)

// version is one stage of a conflicted file.
type version struct{ mode, id string }

// merge merges two commits without touching any file. Where they conflict, the
// tree that it returns has git's conflict markers.
func (g git) merge(ours, theirs string) (tree string, conflicts []string, err error) {
	const exitConflicts, exitUsage = 1, 129
	records, err := g.setting("merge.directoryRenames=false").list("merge-tree", "--write-tree", "--no-messages", "-z", ours, theirs)
	switch {
	case exitedWith(err, exitUsage):
		return "", nil, errors.New("landing needs git 2.38 or later")
	case len(records) == 0 || err != nil && (!exitedWith(err, exitConflicts) || len(records) == 1):
		return "", nil, cmp.Or(err, errors.New("git merge-tree printed nothing"))
	}
	tree = records[0]

	var names []string
	stages := map[string]map[int]version{}
	for _, record := range records[1:] {
		// Each record is "MODE ID STAGE\tNAME".
		info, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(info)
		stage, _ := strconv.Atoi(fields[2])
		if stages[name] == nil {
			stages[name] = map[int]version{}
			names = append(names, name)
		}
		stages[name][stage] = version{fields[0], fields[1]}
	}

	var merged []string
	for _, name := range names {
		entry, err := g.mergeNeighbours(name, stages[name])
		switch {
		case err != nil:
			return "", nil, err
		case entry != "":
			merged = append(merged, entry)
		default:
			// Git moves a file that is in a folder's way to NAME~COMMIT.
			conflicts = append(conflicts, strings.TrimSuffix(strings.TrimSuffix(name, "~"+ours), "~"+theirs))
		}
	}
	if len(merged) > 0 {
		tree, err = g.replaceEntries(tree, merged)
		if err != nil {
			return "", nil, err
		}
	}
	return tree, slices.Compact(conflicts), nil
}

// mergeInto merges a commit into a tree, which is taken to descend from these parents.
func (g git) mergeInto(tree string, parents []string, theirs string) (merged string, conflicts []string, err error) {
	ours, err := g.commitTree(tree, parents...)
	if err != nil {
		return "", nil, err
	}
	return g.merge(ours, theirs)
}

// replaceEntries returns a tree with some entries, each "MODE ID\tNAME", replaced.
func (g git) replaceEntries(tree string, entries []string) (replaced string, err error) {
	err = g.withEmptyIndex(func(g git) error {
		if err := g.do("read-tree", tree); err != nil {
			return err
		}
		if err := g.inputList(entries).do("update-index", "-z", "--index-info"); err != nil {
			return err
		}
		replaced, err = g.run("write-tree")
		return err
	})
	return replaced, err
}

// mergeNeighbours merges a text file whose two sides changed different lines
// that happen to touch, which git calls a conflict. It returns the tree entry of
// the result, or "" if the conflict is real.
func (g git) mergeNeighbours(name string, stages map[int]version) (string, error) {
	base, ours, theirs := stages[stageBase], stages[stageOurs], stages[stageTheirs]
	for _, v := range []version{base, ours, theirs} {
		if v.mode != modeFile && v.mode != modeProgram {
			return "", nil
		}
	}
	// A repository that has its own rule for merging this file has had its say.
	rule, err := g.run("check-attr", "merge", "--", name)
	if err != nil || !strings.HasSuffix(rule, ": unspecified") {
		return "", err
	}
	original, err := g.output("cat-file", "blob", base.id)
	if err != nil {
		return "", err
	}
	var edits []edit
	for _, side := range []version{ours, theirs} {
		found, err := g.edits(base.id, side.id)
		if err != nil || len(found) == 0 { // A binary file has no edits.
			return "", err
		}
		edits = append(edits, found...)
	}
	text, ok := applyEdits(slices.Collect(strings.Lines(original)), edits)
	if !ok {
		return "", nil
	}
	mode := ours.mode
	if mode == base.mode {
		mode = theirs.mode
	}
	id, err := g.input(text).run("hash-object", "-w", "--stdin", "--no-filters")
	return mode + " " + id + "\t" + name, err
}

// edit replaces the lines from start up to end, counted from 0, with others.
type edit struct {
	start, end int
	lines      []string
}

// grows reports whether e leaves more lines than it replaces.
func (e edit) grows() bool { return len(e.lines) > e.end-e.start }

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

// edits returns the smallest edits that turn one blob into another.
func (g git) edits(from, to string) ([]edit, error) {
	diff, err := g.output("diff", "--unified=0", "--inter-hunk-context=0", "--histogram", "--no-color", "--no-ext-diff", "--no-textconv", from, to)
	if err != nil {
		return nil, err
	}
	text, err := g.output("cat-file", "blob", to)
	if err != nil {
		return nil, err
	}
	lines := slices.Collect(strings.Lines(text))
	var edits []edit
	for _, header := range hunkHeader.FindAllStringSubmatch(diff, -1) {
		start, end := hunkRange(header[1], header[2])
		first, last := hunkRange(header[3], header[4])
		edits = append(edits, edit{start, end, lines[first:last]})
	}
	return edits, nil
}

// hunkRange reads "LINE,COUNT". Lines count from 1, and an empty range names the line before it.
func hunkRange(line, count string) (start, end int) {
	start, _ = strconv.Atoi(line)
	n, _ := strconv.Atoi(cmp.Or(count, "1"))
	if n > 0 {
		start--
	}
	return start, start + n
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
		if e.start < previous.end || e.start == previous.end && e.grows() && previous.grows() {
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
