package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/safefile"
	"taskhost/host/wire"
	"taskhost/host/wire/archive"
	"taskhost/projections"
)

// Import restores the task in an archive.
func (c Tasks) Import(ctx context.Context, r wire.ImportRequest) (wire.ImportResult, error) {
	if info, err := os.Stat(r.Path); !filepath.IsAbs(r.Path) || err != nil || !info.Mode().IsRegular() {
		return wire.ImportResult{}, wire.Errorf(wire.Invalid, "%q is not the absolute path of a file", r.Path)
	}
	file, _, err := safefile.Open(r.Path)
	if err != nil {
		return wire.ImportResult{}, invalid(err)
	}
	defer file.Close()
	in, err := archive.NewReader(file)
	if err != nil {
		return wire.ImportResult{}, invalid(err)
	}
	defer c.host.receipts.lock(in.Task)()
	result, err := with(c.Client, in.Task, func(t *task) (wire.ImportResult, error) {
		return wire.ImportResult{Summary: t.state().Summary(), Existed: true}, t.checkContains(ctx, in)
	})
	if !result.Existed && (errors.Is(err, eventlog.ErrNotFound) || errors.Is(err, eventlog.ErrDeleted)) {
		result.Summary, err = c.restore(ctx, in)
	}
	if _, faulty := errors.AsType[*archive.Error](err); faulty && !errors.Is(err, eventlog.ErrStorage) {
		err = invalid(err)
	}
	return result, err
}

// checkContains fails unless the archive is whole and the task has all of the archive's history.
func (t *task) checkContains(ctx context.Context, in *archive.Reader) error {
	var last event.Cursor
	err := in.Each(func(e event.Event) error {
		last = e.Cursor()
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	held, err := t.log.Holds(last)
	if err == nil && !held {
		err = wire.Errorf(wire.Conflict, "task %s is here already, without all of the archive's history; fork it to keep it, then remove it and import again", in.Task)
	}
	return err
}

func (c Tasks) restore(ctx context.Context, in *archive.Reader) (projections.Summary, error) {
	stage := c.host.log.Stage(in.Task, c.epoch.account)
	defer stage.Close()
	err := in.Each(func(e event.Event) error {
		if err := stage.Add(e); err != nil {
			return in.Fault(err)
		}
		return ctx.Err()
	})
	if state := stage.State(); err == nil && state.HasPowers() {
		for _, data := range endOfImport(state, c.sender.by) {
			err = cmp.Or(err, stage.Append(event.ID{}, data))
		}
	}
	if err != nil {
		return projections.Summary{}, err
	}
	state, err := stage.Finish()
	if errors.Is(err, eventlog.ErrExists) {
		return projections.Summary{}, fmt.Errorf("%w, in another account", err)
	} else if err != nil {
		return projections.Summary{}, err
	}
	return state.Summary(), nil
}

// endOfImport returns the events that close an imported task's open work, and drop its queue and its permissions.
func endOfImport(state *projections.State, by event.Actor) []event.Data {
	ending := state.Closing(event.ToolUnknown)
	if state.Run != nil {
		ending = append(ending, &event.RunEnded{Run: state.Run.ID(), Outcome: event.Interrupted, Error: "the task was exported while it ran"})
	}
	return append(ending, &event.TaskCopied{From: state.Task, Revision: state.Cursor.Revision, Imported: true, By: by})
}
