package checkpoint

import (
	"cmp"
	"context"
	"encoding/hex"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/safefile"
)

// gitMove is what git did to a checkout between two comparisons, other than committing.
type gitMove struct {
	event.GitMoved
	spans []commitSpan
}

// commitSpan is a move of HEAD, between commits named in hex.
type commitSpan struct{ from, to string }

func (r *repository) headLogPath() string { return filepath.Join(r.own, "logs", "HEAD") }

func (r *repository) logSizes() (head, stash int64) {
	headLog, _ := lstat(r.headLogPath())
	stashLog, _ := lstat(filepath.Join(r.shared, "logs", "refs", "stash"))
	return headLog.size, stashLog.size
}

// takeMove returns what the reflogs have gained since the last call, or nil. r may be nil.
func (r *repository) takeMove() *gitMove {
	if r == nil {
		return nil
	}
	headWas, stashWas := r.headLog, r.stashLog
	r.headLog, r.stashLog = r.logSizes()
	var move *gitMove
	if r.headLog > headWas {
		move = parseReflog(readPart(r.headLogPath(), headWas, min(r.headLog-headWas, 1<<20)))
	}
	// Worktrees share one stash, so only the main checkout can tell that a stash was its own.
	if r.stashLog != stashWas && (move != nil || r.own == r.shared) {
		move = cmp.Or(move, &gitMove{})
		if len(move.spans) == 0 {
			move.GitMoved = event.GitMoved{Operation: "stash"}
		}
	}
	return move
}

func readPart(path string, offset, size int64) string {
	file, _, err := safefile.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	part, _ := io.ReadAll(io.NewSectionReader(file, offset, size))
	return string(part)
}

// parseReflog reads lines of the form "OLD NEW WHO WHEN<tab>checkout: moving from A to B".
func parseReflog(lines string) *gitMove {
	var move gitMove
	var operations []string
	var startBranch, endBranch string
	for line := range strings.Lines(lines) {
		header, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		commits := strings.Fields(header)
		words := strings.Fields(message)
		if len(commits) < 2 || len(words) == 0 || !isCommit(commits[0]) || !isCommit(commits[1]) {
			continue
		}
		operation := strings.ToValidUTF8(strings.TrimSuffix(words[0], ":"), "?")
		if operation == "commit" {
			continue // it changes no file
		}
		endBranch = ""
		if len(words) == 6 && operation == "checkout" {
			endBranch = words[5]
			if len(operations) == 0 {
				startBranch = words[3]
			}
		}
		if !slices.Contains(operations, operation) {
			operations = append(operations, operation)
		}
		if last := len(move.spans) - 1; last >= 0 && move.spans[last].to == commits[0] {
			move.spans[last].to = commits[1]
		} else if commits[0] != commits[1] {
			move.spans = append(move.spans, commitSpan{commits[0], commits[1]})
		}
	}
	if len(operations) == 0 {
		return nil
	}
	move.Operation = strings.Join(operations, ", ")
	if len(move.spans) > 0 {
		move.From = strings.ToValidUTF8(cmp.Or(startBranch, move.spans[0].from[:12]), "?")
		move.To = strings.ToValidUTF8(cmp.Or(endBranch, move.spans[len(move.spans)-1].to[:12]), "?")
	}
	return &move
}

func isCommit(name string) bool {
	_, err := hex.DecodeString(name)
	return err == nil && len(name) >= 40
}

// versionsMoved returns, by path from the top of the tree, the raw hashes that a
// file had before the move's spans and after them. "" stands for no file.
func (r *repository) versionsMoved(ctx context.Context, move *gitMove) (before, after map[string][]string) {
	before, after = map[string][]string{}, map[string][]string{}
	raw := func(name string) string {
		if strings.Trim(name, "0") == "" {
			return ""
		}
		hash, _ := hex.DecodeString(name)
		return string(hash)
	}
	ctx, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	for _, span := range move.spans {
		// If git fails, the files are logged like any others.
		for _, c := range r.git(ctx).Changes(span.from, span.to) {
			if name, inside := strings.CutPrefix(c.Name, r.prefix); inside {
				before[name] = append(before[name], raw(c.Old.ID))
				after[name] = append(after[name], raw(c.New.ID))
			}
		}
	}
	return before, after
}

// withoutMoved returns the changes that a move does not explain, and counts the others in move.Files.
// A move explains a change only if the file went from one commit's version to another's.
func (t *tree) withoutMoved(changes []*change, move *gitMove) []*change {
	before, after := t.repository.versionsMoved(t.store.life, move)
	among := func(e *entry, objects []string) bool {
		switch {
		case len(objects) == 0:
			return false
		case e == nil || e.isFolder():
			return slices.Contains(objects, "")
		case e.object != "":
			return slices.Contains(objects, e.object)
		case e.unkept != kept:
			return false
		}
		data, err := t.journal.get(e.pieces)
		return err == nil && slices.Contains(objects, t.repository.hash(data))
	}
	folders := map[string]bool{}
	changes = slices.DeleteFunc(changes, func(c *change) bool {
		name := c.path()
		if c.isFolder() || !among(c.before, before[name]) || !among(c.after, after[name]) {
			return false
		}
		move.Files++
		for name != "." {
			name = path.Dir(name)
			folders[name] = true
		}
		return true
	})
	return slices.DeleteFunc(changes, func(c *change) bool { return c.isFolder() && folders[c.path()] })
}
