package host

import (
	"cmp"
	"context"
	"path/filepath"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/rpc"
	"taskhost/host/tools"
	"taskhost/host/wire"
	"taskhost/projections"
)

func init() {
	handle(wire.Resolve, (*connection).resolveTask)
	handle(wire.Method[wire.ListRequest, *encoded](wire.List), (*connection).list)
	handle(wire.GetSnapshot, (*connection).snapshot)
	handle(wire.Method[wire.RowsRequest, *encoded](wire.GetRows), (*connection).rows)
	handle(wire.Method[wire.EventsRequest, *encoded](wire.GetEvents), (*connection).events)
	handle(wire.GetPayload, (*connection).payload)
}

const defaultPage = 100

func pageSize(asked int) int { return min(max(asked, 0), wire.MaxPage) }

// project makes a filter of a folder.
func project(folder string) eventlog.Project {
	if folder == "" {
		return eventlog.Project{}
	}
	return eventlog.Project{Path: filepath.Clean(folder), Real: tools.RealPath(folder)}
}

func (c *connection) resolveTask(_ context.Context, r wire.ResolveRequest) (wire.TaskRequest, error) {
	id, err := c.host.log.Resolve(c.era.account, r.Text)
	return wire.TaskRequest{Task: id}, err
}

// list answers with a [wire.ListResult], made of the summaries as they are stored.
func (c *connection) list(_ context.Context, r wire.ListRequest) (*encoded, error) {
	result, next, err := c.host.log.ListJSON([]byte(`{"tasks":`), eventlog.Filter{
		Account: c.era.account, Project: project(r.Project), Parent: r.Parent, Before: r.Before, Empty: r.Empty,
		WaitingFirst: r.WaitingFirst, Limit: cmp.Or(pageSize(r.Limit), defaultPage), After: r.After,
	})
	if next != "" {
		result = rpc.AppendString(append(result, `,"next":`...), next)
	}
	return new(encoded(append(result, '}'))), err
}

func (c *connection) snapshot(_ context.Context, r wire.SnapshotRequest) (projections.Snapshot, error) {
	return with(c, r.Task, func(t *task) (projections.Snapshot, error) {
		if r.At > 0 && r.At < t.state().Cursor.Revision {
			return c.host.log.SnapshotAt(r.Task, r.At, pageSize(r.Rows))
		}
		return t.log.Snapshot(pageSize(r.Rows))
	})
}

// rows answers with a [projections.Page], made of the rows as they are stored.
func (c *connection) rows(_ context.Context, r wire.RowsRequest) (*encoded, error) {
	return with(c, r.Task, func(t *task) (*encoded, error) {
		page, err := t.log.Rows(r.After, r.Before, cmp.Or(pageSize(r.Limit), defaultPage))
		return new(encoded(page)), err
	})
}

// events answers with a [wire.EventsResult].
func (c *connection) events(_ context.Context, r wire.EventsRequest) (*encoded, error) {
	return with(c, r.Task, func(t *task) (*encoded, error) {
		events, _, err := t.log.Tail(max(r.After, 0), r.Merge)
		if err != nil {
			return nil, err
		}
		result, err := appendEvents([]byte("{"), events[:min(len(events), cmp.Or(pageSize(r.Limit), defaultPage))])
		return new(encoded(result)), err
	})
}

func (c *connection) payload(_ context.Context, r wire.PayloadRequest) (event.Payload, error) {
	if err := c.owns(r.Task); err != nil {
		return event.Payload{}, err
	}
	data, err := c.host.log.Payload(r.Task, r.Hash)
	return event.Payload{Hash: r.Hash, Size: int64(len(data)), Data: data}, err
}
