package host

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/tools"
	"taskhost/host/wire"
	"taskhost/host/workspace/files"
	"taskhost/host/workspace/worktree"
	"taskhost/projections"
)

// InspectFolder says whether a task in a folder could have a worktree.
func (c Files) InspectFolder(ctx context.Context, r wire.FolderRequest) (wire.FolderInfo, error) {
	folder := cmp.Or(r.Folder, c.folder)
	caller, err := c.sender.caller()
	if err := cmp.Or(err, c.checkDeviceFolder(folder), checkFolders(folder)); err != nil {
		return wire.FolderInfo{}, err
	}
	uncommitted, err := worktree.Inspect(ctx, caller.ToolEnv(), folder)
	if err != nil {
		return wire.FolderInfo{Problem: err.Error()}, nil
	}
	return wire.FolderInfo{Repository: true, Uncommitted: uncommitted}, nil
}

// planWorktree gives a task that is about to be created a worktree. Its first run makes it.
func (c *Client) planWorktree(task event.ID, created *event.TaskCreated, withChanges bool) error {
	caller, err := c.sender.caller()
	if err != nil {
		return err
	}
	// Like the rest of an admission, this goes on if the connection breaks.
	w, folder, err := worktree.Plan(c.epoch.ctx, caller.ToolEnv(), created.Folder, c.host.worktrees.Folder(), task)
	if err != nil {
		return cmp.Or(c.epoch.err(), invalid(err))
	}
	w.WithChanges = withChanges
	created.Worktree, created.Folder = w, folder
	return nil
}

// ownsWorktree reports whether the host may change a worktree. An imported task may name any folder as its own.
func (h *Host) ownsWorktree(w *event.Worktree) bool {
	return w != nil && filepath.Dir(w.Path) == h.worktrees.Folder()
}

// worktreePath returns the path of the worktree that a task has or could get back, or "".
func worktreePath(state *projections.State) string {
	switch {
	case state.Worktree != nil:
		return state.Worktree.Path
	case state.Former != nil:
		return state.Former.Worktree.Path
	}
	return ""
}

// enterFolder returns a worker for the task once its folder is ready, making its
// worktree if need be. The caller releases the worker, even after an error.
func (t *task) enterFolder(r *run, caller config.Caller) (*workerSlot, error) {
	// A landing that is under way moves the task and closes its workers, so it has to finish first.
	if path := worktreePath(t.state()); path != "" {
		defer t.host.worktreeLocks.lock(path)()
	}
	s := t.host.workers.acquire(t, r.sender.epoch, r.start.Options.Engine)
	s.stream.Store(r.stream)
	return s, s.makeWorktree(r.ctx, caller)
}

// makeWorktree makes the task's worktree if that is pending, as a step that clients can see.
func (s *workerSlot) makeWorktree(ctx context.Context, caller config.Caller) error {
	state := s.State()
	if !s.task.host.ownsWorktree(state.Worktree) || !state.Worktree.Pending {
		return nil
	}
	step, err := tools.StartHostStep(s, "worktree", event.ToolDetail{Title: "Make the worktree", Category: "other"})
	if err != nil {
		return err
	}
	making := worktree.Making{
		Env: caller.ToolEnv(), Folder: state.Folder,
		Report: func(text string) { step.Show(text + "\n") },
		Tell:   func(text string) { _ = s.Emit(&event.Notice{Text: text}) }, // If this fails so does the step's end.
	}
	if script, up := caller.Config.SetUpFor(state.Worktree.Repository, caller.Env); script != "" {
		making.SetUp = func(checkout string) error {
			folder := filepath.Join(state.Folder, up)
			if _, inside := files.Below(state.Worktree.Path, folder); !inside {
				folder = state.Worktree.Path // The config names a folder that holds several repositories.
			}
			caller.Env = caller.Env.With(map[string]string{"TASKHOST_CHECKOUT": checkout})
			_, err := tools.RunHostScript(ctx, s, caller, tools.HostScript{Name: "setup", Title: "Set up", Script: script, Folder: folder})
			if err != nil {
				return fmt.Errorf("the project's set-up command failed: %w", err)
			}
			return nil
		}
	}
	made, err := worktree.Make(ctx, state.Worktree, making)
	if err == nil {
		_, err = s.Commit(&event.WorktreeUpdated{Worktree: *made})
	}
	if err := step.End(ctx, err); err != nil {
		return fmt.Errorf("the worktree was not made: %w", err)
	}
	return nil
}

// measureLimit is how long the end of a cancelled run waits for the size of its work.
const measureLimit = 2 * time.Second

// measureWork logs the size of what the task has to land. A delegate's work counts as its parent's.
func (t *task) measureWork(r *run, caller config.Caller) {
	state := t.state()
	if !state.HasWorktree() || !state.Parent.IsZero() {
		return
	}
	ctx, cancel := context.WithCancel(r.sender.epoch.ctx)
	defer cancel()
	defer context.AfterFunc(r.ctx, func() { time.AfterFunc(measureLimit, cancel) })()
	size, err := worktree.Measure(ctx, caller.ToolEnv(), state.Worktree)
	if err != nil {
		t.host.logger.Warn("a worktree was not measured", "task", state.Task, "error", err)
	} else if size != state.Work {
		_ = r.stream.Emit(&event.WorktreeMeasured{Work: size}) // A failure is in the run's ending.
	}
}

// remeasureWork brings the size of a task's work up to date after its files were changed between runs.
// If it fails, the size stays as it is until the next run ends.
func (c *Client) remeasureWork(id event.ID, caller config.Caller) {
	state, err := c.stateOf(id)
	if err != nil || !state.HasWorktree() || !state.Parent.IsZero() {
		return
	}
	size, err := worktree.Measure(c.epoch.ctx, caller.ToolEnv(), state.Worktree)
	if err != nil || size == state.Work {
		return
	}
	_ = c.update(id, func(t *task) error {
		if t.state().Cursor != state.Cursor {
			return nil // The size may be out of date already.
		}
		return t.record(&event.WorktreeMeasured{Work: size})
	})
}

// measureInterrupted measures the work of the account's tasks that a crash interrupted.
// The host cannot do that when it starts, since git runs in a client's environment.
func (c *Client) measureInterrupted() {
	for _, id := range c.host.unmeasured.list() {
		caller, err := c.sender.caller()
		if err == nil && c.owns(id) == nil { // A broken config does not stop a list.
			c.remeasureWork(id, caller)
			c.host.unmeasured.remove(id)
		}
	}
}

// dropWorktrees removes the worktrees of tasks that are gone. It returns
// those that it kept, because they hold unsaved work or another task.
func (c *Client) dropWorktrees(all ...*event.Worktree) (kept []*event.Worktree) {
	all = slices.DeleteFunc(all, func(w *event.Worktree) bool { return !c.host.ownsWorktree(w) })
	if len(all) == 0 {
		return nil
	}
	inside, listErr := c.tasksInWorktrees()
	caller, callerErr := c.sender.caller()
	for _, w := range all {
		keep, err := checkFolders(w.Path) == nil, cmp.Or(listErr, callerErr)
		if err == nil && len(inside[w.Path]) == 0 {
			keep, err = c.removeWorktree(caller, w)
		}
		if err != nil {
			c.host.logger.Warn("a worktree was not removed", "path", w.Path, "error", err)
		}
		if keep && !slices.ContainsFunc(kept, func(other *event.Worktree) bool { return other.Path == w.Path }) {
			kept = append(kept, w)
		}
	}
	return kept
}

func (c *Client) removeWorktree(caller config.Caller, w *event.Worktree) (kept bool, err error) {
	defer c.host.worktreeLocks.lock(w.Path)()
	return worktree.Remove(c.epoch.ctx, caller.ToolEnv(), w)
}

// tasksInWorktrees lists the tasks whose folder is in a worktree, by that worktree's path.
func (c *Client) tasksInWorktrees() (map[string][]projections.Summary, error) {
	inside, parent := map[string][]projections.Summary{}, c.host.worktrees.Folder()
	tasks, err := c.allTasks("")
	for _, t := range tasks {
		if rest, ok := files.Below(parent, t.Folder); ok {
			name, _, _ := strings.Cut(filepath.ToSlash(rest), "/")
			path := filepath.Join(parent, name)
			inside[path] = append(inside[path], t)
		}
	}
	return inside, err
}

// pointMentionsAtWorktree makes the files that a message mentions those of the
// task's worktree. While that is pending, they are found in the checkout. The
// earlier events come before the message in its commit, and may create the task.
func pointMentionsAtWorktree(blocks []event.Block, state projections.State, earlier []event.Data) {
	for _, data := range earlier {
		state.Apply(event.Event{Data: data}, nil)
	}
	if state.Worktree == nil || !state.Worktree.Pending {
		return
	}
	checkout, own := wire.Link(files.RealPath(state.Worktree.Repository)).URI, wire.Link(state.Folder).URI
	for i, b := range blocks {
		if rest, ok := strings.CutPrefix(b.URI, checkout+"/"); ok && b.Mentioned {
			blocks[i].URI = own + "/" + rest
		}
	}
}
