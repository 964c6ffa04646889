package blame

import (
	"cmp"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/projections"
)

const maxPromptBytes = 2000

// taskHistory is what blame needs to know of one task.
type taskHistory struct {
	title      string
	parent     event.ID
	repository string // that its worktree was made from, if it had one
	landed     bool
	discarded  time.Time // when its worktree was last discarded, unless that was undone

	settings map[int64]setting       // by the revision of a change
	removals map[removal]event.Event // the changes that removed a file
}

// setting is the run and the step in which a change was made.
type setting struct {
	run  *runInfo
	step *wire.Step
}

// runInfo is what every change of a run shares.
type runInfo struct {
	id      event.ID
	prompt  string
	options event.Options
}

// removal names a removed file by what a rename would have in common with it.
type removal struct {
	run  event.ID
	call string
	hash string
}

// task reads a task's history once.
func (b *blamer) task(id event.ID) (*taskHistory, error) {
	if known := b.tasks[id]; known != nil {
		return known, nil
	}
	h := &taskHistory{settings: map[int64]setting{}, removals: map[removal]event.Event{}}
	b.tasks[id] = h
	var state projections.State
	var discardedBefore time.Time // what an undo sets h.discarded to
	run, steps := new(runInfo), map[string]*wire.Step{}
	noteStep := func(row projections.Row) {
		if row.Tool == nil {
			return
		}
		if step := steps[row.Tool.Call]; step == nil || step.Revision != row.ID {
			steps[row.Tool.Call] = &wire.Step{Revision: row.ID}
		}
		steps[row.Tool.Call].Title = projections.Clip(cmp.Or(row.Tool.Title, row.Tool.Name), maxPromptBytes)
	}
	err := b.log.Read(id, func(e event.Event) error {
		state.Apply(e, noteStep)
		switch d := e.Data.(type) {
		case *event.TaskCreated:
			h.parent = d.Parent
			if d.Worktree != nil {
				h.repository = d.Worktree.Repository
			}
		case *event.RunStarted:
			run = run.next(state.Run)
		case *event.WorktreeLanded:
			h.landed, discardedBefore = true, h.discarded
		case *event.WorktreeDiscarded:
			h.discarded, discardedBefore = e.Time, h.discarded
		case *event.WorktreeRestored:
			h.landed, h.discarded = false, discardedBefore
		case *event.FileChanged:
			h.settings[e.Revision] = setting{run, steps[d.Call]}
			if d.After == nil && d.Before != nil && d.Before.Size > 0 {
				h.removals[removal{run.id, d.Call, d.Before.Hash}] = e
			}
		}
		return b.ctx.Err()
	})
	h.title = state.Title
	return h, err
}

// next describes the run that follows r. One that mends a failed check keeps the prompt that began the work.
func (r *runInfo) next(run *projections.Run) *runInfo {
	if run == nil {
		return r
	}
	next := &runInfo{id: run.ID(), prompt: projections.Clip(run.Message.Typed(), maxPromptBytes), options: run.Options}
	if run.Message.By.Client == event.ByCheck {
		next.prompt = r.prompt
	}
	return next
}

// renamedFrom returns the removal of a file with the same content in the same step as a creation, or nil.
func (h *taskHistory) renamedFrom(creation event.Event) *event.Event {
	change, at := creation.Data.(*event.FileChanged), h.settings[creation.Revision]
	if at.run == nil {
		return nil
	}
	e, found := h.removals[removal{at.run.id, change.Call, change.After.Hash}]
	if !found || h.settings[e.Revision].step != at.step {
		return nil
	}
	return &e
}

func (h *taskHistory) describe(change event.Event) wire.Origin {
	at := h.settings[change.Revision]
	o := wire.Origin{Task: change.Task, Title: h.title, Step: at.step, Time: change.Time, Revision: change.Revision}
	if at.run != nil {
		o.Run, o.Prompt, o.Engine, o.Model = at.run.id, at.run.prompt, at.run.options.Engine, at.run.options.Model
	}
	return o
}
