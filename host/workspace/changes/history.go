package changes

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/wire"
	"taskhost/projections"
)

// history is what a task did to files.
type history struct {
	task     projections.State
	version  int64 // grows with every change
	changes  []change
	calls    []call // those that ran with no checkpoint, and those that delegated
	notes    []note
	runs     []span
	handed   []handover
	finished map[event.ID]bool // the reverts that reached their end
	landed   bool              // its worktree has landed, and that was not undone
	// resolved is set if the work landed in the checkout after its conflicts were resolved.
	resolved *resolvedLanding
	// since is the last moment before the revision from which changes were asked for.
	since moment
}

// moment orders the events of several logs. An event's moment is the newest receipt that the
// host had minted in its log by then. So events of one log keep their order, even if the clock went back.
type moment event.ID

func (m moment) compare(other moment) int { return bytes.Compare(m[:], other[:]) }

// circumstance says when something was done, and on whose behalf.
type circumstance struct {
	at        moment
	by        event.ID // its revert, or else its run
	delegated moment   // when that run began, if another task started it
	early     bool     // it precedes the revision from which changes were asked for
}

// change is a logged change.
type change struct {
	*event.FileChanged
	circumstance
	log      engine.Log // has its contents
	folder   string
	imported bool

	inWorktree bool
	away       *finish // unless nil, what took it out of the task's folders
}

// call is a tool call that may have changed files.
type call struct {
	wire.Step
	circumstance
	id, name, category, path string
}

// note is a sentence about something that changed files and cannot be reverted.
type note struct {
	circumstance
	text string
}

// span is a run and its start.
type span struct {
	run  event.ID
	at   moment
	text string // the start of its message
}

// handover is the creation of a delegate.
type handover struct {
	task     event.ID
	revision int64
	until    moment // unless zero, when this task was copied from the delegate's parent
	imported bool
}

// readFamily reads a task's history together with those of its delegates, in order of time.
func readFamily(log Log, since int64) (*history, error) {
	own, err := read(log, since)
	if err != nil {
		return nil, err
	}
	h, whole := own.history, true
	for _, d := range h.handed {
		found, err := log.ReadDelegate(d.task, func(log engine.Log) error {
			child, err := read(log, 0)
			if err == nil {
				h.adopt(child.history, d)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		whole = whole && found
	}
	h.calls = slices.DeleteFunc(h.calls, func(c call) bool { return whole && c.name == "delegate" })
	if len(h.handed) > 0 {
		slices.SortStableFunc(h.changes, func(a, b change) int { return a.at.compare(b.at) })
		slices.SortStableFunc(h.calls, func(a, b call) int { return a.at.compare(b.at) })
	}
	return h, nil
}

// adopt adds a delegate's history. What it did on an assignment belongs to the run that gave it.
func (h *history) adopt(child *history, d handover) {
	// take restates a circumstance in terms of this history, and reports whether it belongs here.
	take := func(c *circumstance) bool {
		after, _ := slices.BinarySearchFunc(h.runs, c.delegated, func(r span, at moment) int { return r.at.compare(at) })
		if after > 0 {
			c.by = h.runs[after-1].run
		}
		c.early = c.at.compare(h.since) <= 0
		return d.until == moment{} || c.at.compare(d.until) <= 0
	}
	for _, c := range child.changes {
		c.imported = c.imported || d.imported
		if take(&c.circumstance) {
			h.changes = append(h.changes, c)
		}
	}
	for _, c := range child.calls {
		c.Step = wire.Step{Revision: d.revision, Title: "In a delegate: " + c.Title}
		if take(&c.circumstance) {
			h.calls = append(h.calls, c)
		}
	}
	for _, n := range child.notes {
		if take(&n.circumstance) {
			h.notes = append(h.notes, n)
		}
	}
	for revert := range child.finished {
		h.finished[revert] = true
	}
	h.version += child.version
}

// reader folds one log into a history.
type reader struct {
	*history
	log     engine.Log
	now     circumstance
	covered bool // checkpoints are on in the current run

	reverting    event.ID // the revert that has begun and not ended, if nothing else has happened since
	finish       *finish  // the latest
	realWorktree string
	rebased      bool // the checkout's files have been merged into the task's worktree
}

func read(log engine.Log, since int64) (*reader, error) {
	r := &reader{history: &history{finished: map[event.ID]bool{}}, log: log}
	err := log.Read(0, func(e event.Event) error {
		r.now.early = e.Revision < since
		if _, updated := e.Data.(*event.WorktreeUpdated); updated {
			r.rebased = r.task.HasWorktree()
		}
		r.task.Apply(e, r.row)
		r.advanceClock(e)
		r.event(e)
		return nil
	})
	return r, err
}

func (r *reader) row(row projections.Row) {
	t := row.Tool
	if t == nil || row.Open || t.Name != "delegate" && (r.covered || !mayHaveWritten(t)) {
		return
	}
	step := wire.Step{Revision: row.ID, Title: fmt.Sprintf("%.200s", t.Step().Title)}
	c := call{Step: step, circumstance: r.now, id: t.Call, name: t.Name, category: t.Category}
	c.by = row.Run
	if len(t.Locations) > 0 {
		c.path = t.Locations[0].Path
	}
	r.calls = append(r.calls, c)
}

func mayHaveWritten(t *projections.Tool) bool {
	failedEdit := t.Status == event.ToolFailed && slices.Contains([]string{"edit", "delete", "move"}, t.Category)
	return projections.MayWrite(t.Name, t.Category) && !failedEdit && t.Status != event.ToolDenied && t.Status != event.ToolNeverStarted
}

// advanceClock follows the events whose receipts the host minted. A client's receipt could carry any time.
func (r *reader) advanceClock(e event.Event) {
	switch e.Data.(type) {
	case *event.RunStarted, *event.RunEnded, *event.ToolStarted, *event.ToolEnded, *event.FileChanged:
		if at := moment(e.Receipt); at.compare(r.now.at) > 0 {
			r.now.at = at
		}
	}
	if r.now.early {
		r.since = r.now.at
	}
}

func (r *reader) event(e event.Event) {
	r.now.by = cmp.Or(r.task.Run.ID(), r.task.Last.ID())
	switch d := e.Data.(type) {
	case *event.RunStarted:
		started := span{run: d.Run, at: r.now.at}
		if run := r.task.Run; run != nil {
			started.text = fmt.Sprintf("%.80s", run.Message.Typed())
		}
		r.runs = append(r.runs, started)
		r.covered, r.now.delegated, r.reverting = d.Checkpoints, moment{}, event.ID{}
		if run := r.task.Run; run != nil && strings.HasPrefix(run.Message.By.Client, engine.ByTask) {
			r.now.delegated = r.now.at
		}
	case *event.FileChanged:
		c := change{FileChanged: d, circumstance: r.now, log: r.log, folder: r.task.Folder, inWorktree: r.inWorktree(d.Path)}
		if !d.Revert.IsZero() {
			r.continueRevert(d)
			c.by, c.delegated = d.Revert, moment{}
		}
		if !d.Landing {
			r.changes = append(r.changes, c)
		} else if r.resolved != nil {
			r.resolved.changes = append(r.resolved.changes, c)
		}
		r.version = e.Revision
	case *event.FilesReverted:
		r.finished[d.Revert], r.reverting = true, event.ID{}
	case *event.TaskRewound:
		r.reverting = event.ID{}
	case *event.WorktreeDiscarded:
		r.finishWorktree(noteDiscarded)
	case *event.WorktreeLanded:
		r.landWorktree(d)
	case *event.WorktreeRestored:
		r.restoreWorktree()
	case *event.GitMoved:
		r.notes = append(r.notes, note{r.now, projections.DescribeMove(d)})
	case *event.FolderUncovered:
		r.notes = append(r.notes, note{r.now, projections.DescribeUncovered(d)})
		r.covered = false
	case *event.DelegateStarted:
		r.handed = append(r.handed, handover{task: d.Task, revision: e.Revision})
	case *event.TaskCopied:
		for i := range r.changes {
			r.changes[i].imported = r.changes[i].imported || d.Imported
		}
		if r.resolved != nil && d.Imported {
			r.resolved.imported = true
		}
		for i, old := range r.handed {
			r.handed[i].until = cmp.Or(old.until, r.now.at)
			r.handed[i].imported = old.imported || d.Imported
		}
	}
}

// changedRuns lists the runs that changed a file.
func (h *history) changedRuns() (runs []wire.ChangedRun) {
	changed := map[event.ID]bool{}
	for _, c := range h.changes {
		changed[c.by] = changed[c.by] || c.Doubt.Likely()
	}
	for _, r := range h.runs {
		if changed[r.run] {
			runs = append(runs, wire.ChangedRun{Run: r.run, Text: r.text})
		}
	}
	return runs
}

// choose returns the run or revert that was asked for, or zero for the whole task.
func (h *history) choose(which wire.Changes) (event.ID, error) {
	if !which.LastRun && !which.LastRevert {
		return h.find(strings.ToUpper(which.Run))
	}
	for _, c := range slices.Backward(h.changes) {
		isRevert := !c.Revert.IsZero()
		if isRevert == which.LastRevert && (isRevert || which.Doubtful || c.Doubt.Likely()) {
			return c.by, nil
		}
	}
	if which.LastRevert {
		return event.ID{}, wire.Errorf(wire.NotFound, "the task has no revert to undo")
	}
	return event.ID{}, wire.Errorf(wire.NotFound, "no run of the task has changed a file")
}

func (h *history) find(text string) (found event.ID, err error) {
	if text == "" {
		return found, nil
	}
	ids := map[event.ID]bool{}
	for _, r := range h.runs {
		ids[r.run] = true
	}
	for _, c := range h.changes {
		ids[c.by] = true
	}
	for id := range ids {
		if strings.HasPrefix(id.String(), text) || strings.HasSuffix(id.String(), text) {
			if !found.IsZero() {
				return found, wire.Errorf(wire.Ambiguous, "%q matches several runs; give more of the id", text)
			}
			found = id
		}
	}
	if found.IsZero() {
		return found, wire.Errorf(wire.NotFound, "the task has no run or revert %.40q", text)
	}
	return found, nil
}
