package host

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/wire"
	"taskhost/projections"
)

// Change renames a task, moves it or changes its options.
func (c Tasks) Change(ctx context.Context, r wire.ChangeRequest) (projections.State, error) {
	state, err := c.stateOf(r.Task)
	if err != nil {
		return projections.State{}, err
	}
	changed := &event.TaskChanged{Title: strings.TrimSpace(r.Title), Folders: r.Folders, Options: r.Options, By: c.sender.by}
	var folders []string
	if r.Folder != "" {
		changed.Folder, changed.Real = filepath.Clean(r.Folder), behindLinks(r.Folder)
		folders = append(folders, r.Folder)
	}
	if r.Folders != nil {
		folders = append(folders, *r.Folders...)
	}
	// A device is checked now, before an agent hears of the change, and again under the task's lock.
	err = cmp.Or(c.checkDeviceChange(state, r), checkTitle(r.Title), checkOptions(r.Options), checkFolders(folders...), c.sender.checkPowers(r.Options, folders...))
	if o := r.Options; err == nil && (o.Engine != "" || o.Model != "" || o.Reasoning != "" || len(o.Agent) > 0) {
		err = c.configure(ctx, state, o)
	}
	if err != nil {
		return projections.State{}, err
	}
	return deciding(c.Client, r.Task, func(t *task) (projections.State, error) {
		if err := c.checkDeviceChange(t.state(), r); err != nil {
			return projections.State{}, err
		}
		if changed.Folder != "" && t.state().Run != nil {
			return projections.State{}, wire.Errorf(wire.Invalid, "task %s cannot change folder while it is running", r.Task)
		}
		err := t.record(changed)
		return *t.state(), err
	})
}

// configure checks a change of options, and has the task's agent accept it.
func (c Tasks) configure(ctx context.Context, state *projections.State, change event.Options) error {
	resolved, err := c.sender.resolve(state.OptionsWith(change), event.MessagePrompt)
	if err != nil || !isExternal(resolved.Engine) {
		return err
	}
	change.Engine = resolved.Engine
	return c.withAgent(state.Task, resolved.Engine, func(agent engine.Configurable, caller config.Caller) error {
		return agent.Configure(ctx, caller, change)
	})
}

// withAgent calls use with a task's external agent, if that can be started now.
func (c Tasks) withAgent(id event.ID, name string, use func(engine.Configurable, config.Caller) error) error {
	caller, err := c.sender.caller()
	if err != nil {
		return err
	}
	t, err := c.open(id)
	if err != nil {
		return err
	}
	defer t.release()
	if w := t.state().Worktree; w != nil && w.Pending {
		return nil // The agent has no folder to start in until the first run makes it.
	}
	s := t.host.workers.acquire(t, c.epoch, name)
	if s == nil {
		return nil // Another engine is running. The agent starts with its own first run.
	}
	defer s.release()
	if agent, ok := s.worker.(engine.Configurable); ok {
		return use(agent, caller)
	}
	return nil
}

// Wake starts a task's external agent, so that it reports its options.
func (c Tasks) Wake(ctx context.Context, r wire.WakeRequest) error {
	name, err := deciding(c.Client, r.Task, func(t *task) (string, error) {
		state := t.state()
		o, err := c.sender.resolve(state.Options, event.MessagePrompt)
		if err != nil || !isExternal(o.Engine) || state.Agent != nil || state.Run != nil {
			return "", err
		}
		if state.Options.Engine == "" {
			// The task keeps this agent. Otherwise a new default engine would inherit the options that this one reports.
			err = t.record(&event.TaskChanged{Options: event.Options{Engine: o.Engine}, By: c.sender.by})
		}
		return o.Engine, err
	})
	if err != nil || name == "" {
		return err
	}
	return c.withAgent(r.Task, name, func(agent engine.Configurable, caller config.Caller) error {
		return agent.Wake(ctx, caller, r.Transport)
	})
}

// Exclude takes a part out of the model's context, or puts it back.
func (c Tasks) Exclude(_ context.Context, r wire.ExcludeRequest) error {
	return c.update(r.Task, func(t *task) error {
		row, err := t.log.Row(r.Row)
		if err != nil {
			return err
		}
		if err := checkPart(row, r.Part); err != nil || slices.Contains(t.state().Excluded, r.Part) == r.Excluded {
			return err
		}
		return t.record(&event.ContextExcluded{Part: r.Part, Excluded: r.Excluded, By: c.sender.by})
	})
}

func checkPart(row projections.Row, part event.Part) error {
	blocks := 0
	switch row.Type {
	case projections.RowMessage:
		blocks = len(row.Message.Blocks)
	case projections.RowTool:
		blocks = len(row.Tool.Images)
	case projections.RowText, projections.RowSummary:
	default:
		return wire.Errorf(wire.Invalid, "the row at revision %d is a %s, and only a message, a reply, a tool step or a summary can be excluded", row.ID, row.Type)
	}
	if part.Block < 0 || part.Block > blocks {
		return wire.Errorf(wire.NotFound, "the row at revision %d has %d blocks, so no block %d", row.ID, blocks, part.Block)
	}
	return nil
}
