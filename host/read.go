package host

import (
	"cmp"
	"context"
	"path/filepath"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/engine"
	"taskhost/host/wire"
	"taskhost/host/workspace/files"
	"taskhost/projections"
)

const defaultPage = 100

func pageSize(asked int) int { return min(max(asked, 0), wire.MaxPage) }

// project makes a filter of a folder.
func project(folder string) eventlog.Project {
	if folder == "" {
		return eventlog.Project{}
	}
	return eventlog.Project{Path: filepath.Clean(folder), Real: files.RealPath(folder)}
}

// Resolve finds the task that a partial id means.
func (c Reader) Resolve(_ context.Context, r wire.ResolveRequest) (wire.TaskRequest, error) {
	id, err := c.host.log.Resolve(c.epoch.account, r.Text)
	return wire.TaskRequest{Task: id}, err
}

// List returns a page of tasks.
func (c Reader) List(_ context.Context, r wire.ListRequest) (json.Encoded[wire.ListResult], error) {
	c.measureInterrupted()
	filter := eventlog.Filter{
		Account:      c.epoch.account,
		Project:      project(r.Project),
		Parent:       r.Parent,
		Before:       r.Before,
		Empty:        r.Empty,
		WaitingFirst: r.WaitingFirst,
		Limit:        cmp.Or(pageSize(r.Limit), defaultPage),
		After:        r.After,
	}
	tasks, next, err := c.host.log.ListEncoded(filter)
	if err != nil {
		return nil, err
	}
	// Passing the stored text on as it is nearly halves the time that a long list takes.
	page := append([]byte(`{"tasks":`), tasks...)
	if next != "" {
		page = json.AppendString(append(page, `,"next":`...), next)
	}
	return append(page, '}'), nil
}

// Snapshot returns a task's state and newest rows.
func (c Reader) Snapshot(_ context.Context, r wire.SnapshotRequest) (projections.Snapshot, error) {
	return with(c.Client, r.Task, func(t *task) (projections.Snapshot, error) {
		if r.At > 0 && r.At < t.state().Cursor.Revision {
			return c.host.log.SnapshotAt(r.Task, r.At, pageSize(r.Rows))
		}
		return t.log.Snapshot(pageSize(r.Rows))
	})
}

// Rows returns a page of a task's settled rows.
func (c Reader) Rows(_ context.Context, r wire.RowsRequest) (json.Encoded[projections.Page], error) {
	return with(c.Client, r.Task, func(t *task) (json.Encoded[projections.Page], error) {
		return t.log.Rows(r.After, r.Before, cmp.Or(pageSize(r.Limit), defaultPage))
	})
}

// Events returns a page of a task's events.
func (c Reader) Events(_ context.Context, r wire.EventsRequest) (wire.EventsResult, error) {
	return with(c.Client, r.Task, func(t *task) (wire.EventsResult, error) {
		events, _, err := t.log.Tail(max(r.After, 0), r.Merge)
		limit := cmp.Or(pageSize(r.Limit), defaultPage)
		return wire.EventsResult{Events: events[:min(len(events), limit)]}, err
	})
}

// Payload returns bytes that a task refers to.
func (c Reader) Payload(_ context.Context, r wire.PayloadRequest) (event.Payload, error) {
	if err := c.owns(r.Task); err != nil {
		return event.Payload{}, err
	}
	data, err := c.host.log.Payload(r.Task, r.Hash)
	return event.Payload{Hash: r.Hash, Size: int64(len(data)), Data: data}, err
}

// rebuilder is an engine whose model requests follow from the log.
type rebuilder interface {
	Rebuild(log engine.Log, step int) (wire.ModelRequest, error)
}

// ModelRequest returns what the built-in engine sent its model at a step.
func (c Reader) ModelRequest(_ context.Context, r wire.StepRequest) (wire.ModelRequest, error) {
	builtin, ok := c.host.opts.Builtin.(rebuilder)
	if !ok {
		return wire.ModelRequest{}, wire.Errorf(wire.Unsupported, "this host's engine does not log its requests")
	}
	return with(c.Client, r.Task, func(t *task) (wire.ModelRequest, error) { return builtin.Rebuild(t, r.Step) })
}

// Trace returns the protocol frames of an external agent's run.
func (c Reader) Trace(ctx context.Context, r wire.TraceRequest) (wire.TraceResult, error) {
	return with(c.Client, r.Task, func(t *task) (wire.TraceResult, error) {
		result := wire.TraceResult{Run: r.Run, Frames: []wire.TraceFrame{}}
		var parts []*event.TraceRecorded
		err := t.log.Read(0, func(e event.Event) error {
			if part, ok := e.Data.(*event.TraceRecorded); ok && (r.Run.IsZero() || part.Run == r.Run) {
				if part.Run != result.Run {
					result.Run, parts = part.Run, nil
				}
				parts = append(parts, part)
			}
			return ctx.Err()
		})
		for i := 0; i < len(parts) && err == nil; i++ {
			err = eventlog.Trace(c.host.log.Reader, r.Task, parts[i], func(frame wire.TraceFrame) error {
				result.Frames = append(result.Frames, frame)
				return nil
			})
		}
		return result, err
	})
}
