package blame

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/gitdir"
	"taskhost/host/workspace/git"
)

// maxVanished is how many vanished files are compared with the one that is blamed.
const maxVanished = 2000

// vanished is a file that a task left in place, and that has gone since.
type vanished struct {
	path        string // in the checkout, even if it was changed in a worktree
	text        []byte
	first, last time.Time // of its changes
	likeness    float64
}

// personsRename finds the file that a person renamed to path, or returns nil. No event
// records that, so it is the vanished file most like the first known text of this one.
// Unless until is zero, the text dates from then, and only files that were last changed earlier count.
func (b *blamer) personsRename(path string, text []byte, until time.Time) (*vanished, error) {
	lines := splitLines(text)
	top := gitdir.Top(filepath.Dir(path))
	if top == "" || len(lines) == 0 {
		return nil, nil
	}
	candidates, err := b.vanishedFiles(top)
	if err != nil {
		return nil, err
	}
	var best *vanished
	for logged, inCheckout := range candidates {
		v, err := b.lastSeen(logged, int64(len(text)))
		if err != nil {
			return nil, err
		} else if v == nil || !until.IsZero() && !v.last.Before(until) {
			continue
		}
		v.path, v.likeness = inCheckout, likeness(splitLines(v.text), lines)
		if v.likeness > 0.5 && (best == nil || v.likeness > best.likeness || v.likeness == best.likeness && v.last.After(best.last)) {
			best = v
		}
	}
	if best == nil {
		return nil, nil
	}
	// A file that is older than the vanished one may be what a task copied.
	if older, err := git.CommittedBefore(b.ctx, b.env, path, best.first); older || err != nil {
		return nil, b.ctx.Err()
	}
	return best, nil
}

// vanishedFiles maps the logged paths that no longer exist to their places in a checkout.
func (b *blamer) vanishedFiles(top string) (map[string]string, error) {
	missing := func(path string) bool {
		_, err := os.Lstat(path)
		return errors.Is(err, fs.ErrNotExist)
	}
	found := map[string]string{}
	for _, folder := range []string{top, b.worktrees} {
		paths, err := b.log.Paths(folder+separator, "")
		if err != nil {
			return nil, err
		}
		for _, logged := range paths {
			inCheckout := logged
			if folder == b.worktrees {
				inCheckout = filepath.Join(top, b.nameInWorktree(logged))
			}
			if len(found) < maxVanished && missing(inCheckout) && missing(logged) {
				found[logged] = inCheckout
			}
		}
	}
	return found, nil
}

// nameInWorktree returns a path from the top of the worktree that it lies in.
func (b *blamer) nameInWorktree(path string) string {
	_, name, _ := strings.Cut(strings.TrimPrefix(path, b.worktrees+separator), separator)
	return name
}

// lastSeen returns a path as its last change left it, if it is text and within three times this size.
func (b *blamer) lastSeen(path string, size int64) (*vanished, error) {
	changes, err := b.log.Changes(path)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	last := changes[len(changes)-1]
	change := *last.Data.(*event.FileChanged)
	if change.After == nil || change.After.Size > 3*size || size > 3*change.After.Size {
		return nil, b.ctx.Err()
	}
	change.Before = nil // so that it is not read
	_, text, readable := b.texts(last.Task, &change)
	if !readable {
		return nil, b.ctx.Err()
	}
	return &vanished{text: text, first: changes[0].Time, last: last.Time}, b.ctx.Err()
}

// likeness is the share of the longer text's bytes that lie in lines of both.
func likeness(a, b []string) float64 {
	unmatched, sizeA, sizeB, shared := map[string]int{}, 0, 0, 0
	for _, line := range a {
		unmatched[line]++
		sizeA += len(line)
	}
	for _, line := range b {
		sizeB += len(line)
		if unmatched[line] > 0 {
			unmatched[line]--
			shared += len(line)
		}
	}
	return float64(shared) / float64(max(sizeA, sizeB, 1))
}
