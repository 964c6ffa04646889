package changes

import (
	"slices"

	"taskhost/eventlog/event"
	"taskhost/host/workspace/files"
	"taskhost/projections"
)

// This file finds the logged changes that are not in the task's folders: those
// that left with a worktree, and those that a crash kept a revert from making.

// These notes say where the changes that left with a worktree are.
const (
	noteDiscarded = "Changes that were discarded with a worktree are left out."
	noteOnBranch  = "Changes that landed on a branch are not in the checkout, and are left out."
	noteResolved  = "Changes that another task landed after resolving conflicts are left out; revert them from that task."
)

// finish is a landing or a discard.
type finish struct {
	after int    // how many changes preceded it
	note  string // empty if the changes reached the checkout
}

// finishWorktree follows a landing or a discard. With a note, the worktree's changes do not reach the checkout.
func (r *reader) finishWorktree(note string) {
	r.finish = &finish{after: len(r.changes), note: note}
	for i, c := range r.changes {
		if note != "" && c.inWorktree && c.away == nil {
			r.changes[i].away = r.finish
		}
	}
}

// landWorktree follows a landing, which may be that of another task with the same worktree.
func (r *reader) landWorktree(d *event.WorktreeLanded) {
	r.landed = true
	switch {
	case d.Branch != "":
		r.finishWorktree(noteOnBranch)
	case !r.rebased:
		r.finishWorktree("")
	case d.Saved.Files == "":
		r.finishWorktree(noteResolved)
	default:
		r.finishWorktree("")
		r.resolved = &resolvedLanding{}
	}
}

// restoreWorktree follows the undoing of a landing or a discard. The worktree comes
// back as it was, so a revert of the landed work in the checkout no longer counts.
func (r *reader) restoreWorktree() {
	r.landed, r.resolved = false, nil
	if r.finish == nil {
		return
	}
	for i, c := range r.changes {
		if c.away == r.finish {
			r.changes[i].away = nil
		}
	}
	since, ranOn := r.changes[r.finish.after:], map[string]bool{}
	for _, c := range since {
		ranOn[c.Path] = ranOn[c.Path] || c.Revert.IsZero()
	}
	since = slices.DeleteFunc(since, func(c change) bool { return !ranOn[c.Path] })
	r.changes = r.changes[:r.finish.after+len(since)]
	r.finish = nil
}

// continueRevert joins a revert that was cut short to the one that follows it, so that --undo takes back both.
func (r *reader) continueRevert(c *event.FileChanged) {
	if projections.IsOldRevert(c) || c.Revert == r.reverting {
		return
	}
	for i := len(r.changes) - 1; i >= 0 && !r.reverting.IsZero() && r.changes[i].by == r.reverting; i-- {
		r.changes[i].by = c.Revert
	}
	r.reverting = c.Revert
}

// dropUnmade forgets the changes that a revert logged but did not get to make.
// It tells them by what the path held next, according to a later change or else to the file itself.
func (t *Task) dropUnmade(h *history) {
	unsure := func(c change) bool {
		return !c.Revert.IsZero() && !h.finished[c.Revert] && !projections.IsOldRevert(c.FileChanged) && !c.imported && c.away == nil
	}
	first := slices.IndexFunc(h.changes, unsure)
	if first < 0 {
		return
	}
	place, roots := h.placer(), t.roots()
	next, unmade := map[string]*change{}, map[*event.FileChanged]bool{}
	for i := len(h.changes) - 1; i >= first; i-- {
		c := &h.changes[i]
		path, _ := place(c)
		if unsure(*c) && !t.wasMade(c, next[path], files.SpotAt(path, roots, t.caller.Env)) {
			unmade[c.FileChanged] = true
		} else if c.away == nil {
			next[path] = c
		}
	}
	h.changes = slices.DeleteFunc(h.changes, func(c change) bool { return unmade[c.FileChanged] })
}

// wasMade reports whether a change happened. It did not if the path next held what the change was to replace.
// A folder gets its permissions last, so its change may be half made. c is then corrected to what the folder had.
func (t *Task) wasMade(c, next *change, spot files.Spot) bool {
	var then fingerprint
	if next != nil {
		then = t.versionOf(next, next.Before).fingerprint
	} else {
		now, err := t.read(spot)
		if err != nil || now.unreadable {
			return false
		}
		then = now.fingerprint
	}
	before, after := t.versionOf(c, c.Before), t.versionOf(c, c.After)
	if after.is(event.Folder) && then.is(event.Folder) && !then.sameMode(before.fingerprint) {
		logged, made := *c.FileChanged, *c.After
		made.Mode = then.mode
		logged.After = &made
		c.FileChanged = &logged
		return true
	}
	return !then.sameContent(before.fingerprint) || then.sameContent(after.fingerprint) && then.sameMode(after.fingerprint)
}

// leaveAway returns the chosen changes without those that left with a worktree, and adds a note about those.
// If that would leave a diff with nothing to show, it keeps the changes of the latest worktree.
func (s *selection) leaveAway(chosen []*change, forDiff bool) []*change {
	isAway := func(c *change) bool { return c.away != nil }
	if forDiff && len(chosen) > 0 && !slices.ContainsFunc(chosen, func(c *change) bool { return c.away == nil }) {
		latest := chosen[len(chosen)-1].away
		isAway = func(c *change) bool { return c.away != latest }
	}
	for _, c := range chosen {
		if isAway(c) && !slices.Contains(s.gaps.Notes, c.away.note) {
			s.gaps.Notes = append(s.gaps.Notes, c.away.note)
		}
	}
	return slices.DeleteFunc(chosen, isAway)
}

// inWorktree reports whether a path lies in the worktree that the task has at this point of its log.
func (r *reader) inWorktree(path string) bool {
	if r.task.Worktree == nil {
		return false
	}
	if r.realWorktree == "" {
		r.realWorktree = files.RealPath(r.task.Worktree.Path)
	}
	return files.Holds(r.realWorktree, path)
}
