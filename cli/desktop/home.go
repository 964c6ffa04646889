package desktop

import (
	"context"
	"net/http"
	"os"
	"slices"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// firstTasks is how many tasks are listed before the person asks for older ones.
const firstTasks = 200

// taskList is the changes to the list of tasks since the last frame.
type taskList struct {
	client *client.Client
	progress
	Reset   bool                  `json:"reset,omitempty"`
	Tasks   []projections.Summary `json:"tasks,omitempty"`
	Removed []event.ID            `json:"removed,omitempty"`
	Next    string                `json:"next,omitempty"`
}

func (l *taskList) take(ctx context.Context, u wire.Update) error {
	if u.Reset {
		page, err := client.Call(ctx, l.client, wire.List, wire.ListRequest{WaitingFirst: true, Limit: firstTasks})
		if err != nil {
			return err
		}
		*l = taskList{client: l.client, Reset: true, Tasks: page.Tasks, Next: page.Next}
	}
	// The page removes after it adds, and an import can bring a task back.
	for _, task := range u.Tasks {
		l.Removed = slices.DeleteFunc(l.Removed, func(id event.ID) bool { return id == task.Task })
	}
	l.Tasks, l.Removed = append(l.Tasks, u.Tasks...), append(l.Removed, u.Removed...)
	return nil
}

func (l *taskList) frame(p progress) any {
	frame := *l
	frame.progress, *l = p, taskList{client: l.client}
	return frame
}

// home is the feed that every page has: the link and the list of tasks.
func (d *Desktop) home(ctx context.Context, _ *http.Request, send sender) error {
	d.countPages(+1)
	defer d.countPages(-1)
	folder, _ := os.Getwd()
	home, _ := os.UserHomeDir()
	if err := send(map[string]any{"place": map[string]string{"folder": folder, "home": home}}); err != nil {
		return err
	}

	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watcher.Go(func() {
		// It fails only with the socket, which ends the list too.
		_ = d.host.watch(ctx, func(view linkView) error { return send(map[string]any{"link": view}) })
	})

	c, err := d.host.await(ctx)
	if err != nil {
		return err
	}
	sub, err := c.Watch(ctx)
	if err != nil {
		return err
	}
	return relay(ctx, c, sub, &taskList{client: c}, send)
}
