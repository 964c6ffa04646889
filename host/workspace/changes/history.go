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

// Log reads one task's history, and through it those of its delegates.
type Log interface {
	engine.Log
	// ReadDelegate calls read with a delegate's log. One that was deleted or is damaged is not found.
	ReadDelegate(task event.ID, read func(engine.Log) error) (found bool, err error)
}

// history is what a task did to files.
type history struct {
	task    projections.State
	version int64 // grows with every change
	changes []change
	calls   []call
	runs    []span
	handed  []handover
}

// moment orders the events of several logs. It is the newest receipt that the
// host has minted in a log so far, so one log keeps its order whatever the clock did.
type moment event.ID

func (m moment) compare(other moment) int { return bytes.Compare(m[:], other[:]) }

// setting is when, and on whose behalf, something was done.
type setting struct {
	at        moment
	by        event.ID // its revert, or else its run
	delegated moment   // when that run began, if another task started it
}

// change is a logged change.
type change struct {
	*event.FileChanged
	setting
	log      engine.Log // has its contents
	folder   string
	imported bool
}

// call is a tool call that may have changed files.
type call struct {
	wire.Step
	setting
	id, name, category, path string
}

// span is a run and its start.
type span struct {
	run event.ID
	at  moment
}

// handover is the creation of a delegate.
type handover struct {
	task     event.ID
	revision int64
	until    moment // unless zero, where a copy of the task parted from the delegate's parent
	imported bool
}

// readFamily reads a task's history, with those of its delegates woven in.
func readFamily(log Log) (*history, error) {
	h, err := read(log)
	if err != nil {
		return nil, err
	}
	whole := true
	for _, d := range h.handed {
		found, err := log.ReadDelegate(d.task, func(log engine.Log) error {
			child, err := read(log)
			if err == nil {
				h.adopt(child, d)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		whole = whole && found
	}
	h.calls = slices.DeleteFunc(h.calls, func(c call) bool { return whole && c.name == "delegate" })
	slices.SortStableFunc(h.changes, func(a, b change) int { return a.at.compare(b.at) })
	slices.SortStableFunc(h.calls, func(a, b call) int { return a.at.compare(b.at) })
	return h, nil
}

// adopt adds a delegate's history. What it did on an assignment belongs to the run that gave it.
func (h *history) adopt(child *history, d handover) {
	ours := func(s *setting) bool {
		after, _ := slices.BinarySearchFunc(h.runs, s.delegated, func(r span, at moment) int { return r.at.compare(at) })
		if after > 0 {
			s.by = h.runs[after-1].run
		}
		return d.until == moment{} || s.at.compare(d.until) <= 0
	}
	for _, c := range child.changes {
		c.imported = c.imported || d.imported
		if ours(&c.setting) {
			h.changes = append(h.changes, c)
		}
	}
	for _, c := range child.calls {
		c.Step = (wire.Step{Revision: d.revision, Title: "In a delegate: " + c.Title})
		if ours(&c.setting) {
			h.calls = append(h.calls, c)
		}
	}
	h.version += child.version
}

func read(log engine.Log) (*history, error) {
	h := new(history)
	var now setting
	err := log.Read(0, func(e event.Event) error {
		h.task.Apply(e, func(row projections.Row) {
			if t := row.Tool; t != nil && !row.Open && mayWrite(t) {
				step := wire.Step{Revision: row.ID, Title: fmt.Sprintf("%.200s", cmp.Or(t.Title, t.Name))}
				c := call{Step: step, setting: now, id: t.Call, name: t.Name, category: t.Category}
				c.by = row.Run
				if len(t.Locations) > 0 {
					c.path = t.Locations[0].Path
				}
				h.calls = append(h.calls, c)
			}
		})
		switch e.Data.(type) {
		case *event.RunStarted, *event.RunEnded, *event.ToolStarted, *event.ToolEnded, *event.FileChanged:
			if at := moment(e.Receipt); at.compare(now.at) > 0 {
				now.at = at
			}
		}
		switch d := e.Data.(type) {
		case *event.RunStarted:
			h.runs, now.delegated = append(h.runs, span{d.Run, now.at}), moment{}
			if r := h.task.Run; r != nil && strings.HasPrefix(r.Message.By.Client, engine.ByTask) {
				now.delegated = now.at
			}
		case *event.FileChanged:
			c := change{FileChanged: d, setting: now, log: log, folder: h.task.Folder}
			c.by = cmp.Or(d.Revert, h.task.Run.ID(), h.task.Last.ID())
			if !d.Revert.IsZero() {
				c.delegated = moment{}
			}
			h.changes, h.version = append(h.changes, c), e.Revision
		case *event.DelegateStarted:
			h.handed = append(h.handed, handover{task: d.Task, revision: e.Revision})
		case *event.TaskCopied:
			for i := range h.changes {
				h.changes[i].imported = h.changes[i].imported || d.Imported
			}
			for i, old := range h.handed {
				h.handed[i].until, h.handed[i].imported = cmp.Or(old.until, now.at), old.imported || d.Imported
			}
		}
		return nil
	})
	return h, err
}

// mayWrite reports whether an ended call could have changed files.
func mayWrite(t *projections.Tool) bool {
	if t.Status == event.ToolDenied || t.Status == event.ToolNeverStarted {
		return false
	}
	switch t.Category {
	case "read", "search", "think", "fetch":
		return false
	case "edit", "delete", "move":
		return t.Status != event.ToolFailed
	}
	return t.Name != "ask" && t.Name != "job"
}

// choose returns the run or revert that was asked for, or zero for the whole task.
func (h *history) choose(which wire.Changes) (event.ID, error) {
	if !which.LastRun && !which.LastRevert {
		return h.find(strings.ToUpper(which.Run))
	}
	for _, c := range slices.Backward(h.changes) {
		if c.Revert.IsZero() != which.LastRevert {
			return c.by, nil
		}
	}
	if which.LastRevert {
		return event.ID{}, wire.Errorf(wire.NotFound, "the task has no revert to undo")
	}
	return event.ID{}, wire.Errorf(wire.NotFound, "no run of the task has changed a file through the file tools")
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
