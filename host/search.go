package host

import (
	"cmp"
	"context"
	"slices"

	"taskhost/eventlog"
	"taskhost/host/wire"
	"taskhost/projections"
)

const defaultHits = 20

// Search finds the rows that hold every word of a text.
func (c Reader) Search(ctx context.Context, r wire.SearchRequest) (wire.SearchResult, error) {
	result := wire.SearchResult{Hits: []wire.Hit{}}
	if len(r.Text) > wire.MaxQueryBytes {
		return result, wire.Errorf(wire.TooLarge, "the search text is %d bytes; the limit is %d", len(r.Text), wire.MaxQueryBytes)
	}
	query := projections.ParseQuery(r.Text)
	if len(query) == 0 {
		return result, nil
	}
	limit := cmp.Or(pageSize(r.Limit), defaultHits)
	matches, more, err := c.host.log.Search(ctx, eventlog.Search{
		Account: c.epoch.account, Query: query, Project: project(r.Project),
		Since: r.Since, Until: r.Until, Limit: limit, PerTask: r.PerTask,
	})
	if err == nil && r.Titles {
		result.Titles, err = c.titled(query, limit)
	}
	for _, m := range matches {
		result.Hits = append(result.Hits, wire.Hit{
			Task: m.Task.Task, Title: m.Task.Title, State: m.Task.State, Project: m.Task.Project,
			Revision: m.Row.ID, Type: m.Row.Type, Time: m.Time, Snippet: query.Snippet(m.Row.Quotable()),
		})
	}
	result.More = more
	return result, err
}

// titled returns the latest tasks whose titles match. A title can change, so it is not in the search index.
func (c Reader) titled(query projections.Query, limit int) ([]projections.Summary, error) {
	tasks, err := c.allTasks("")
	tasks = slices.DeleteFunc(tasks, func(t projections.Summary) bool { return !query.Matches(t.Title) })
	return tasks[:min(len(tasks), limit)], err
}

// Repair rebuilds every projection if SQLite finds a damaged page in one.
func (c Tasks) Repair(ctx context.Context, _ wire.None) error {
	return c.host.log.Repair(ctx)
}

// Rebuild folds a task's projections again. It accepts a task of any account,
// because verify checks them all. For that reason its answer says nothing about the task.
func (c Tasks) Rebuild(_ context.Context, r wire.TaskRequest) error {
	if err := c.host.log.Rebuild(r.Task); err != nil {
		return err
	}
	// A wrong projection may have hidden an open run from recovery.
	t, err := c.host.open(r.Task)
	if err == nil {
		t.release()
	}
	return err
}
