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

// homeFrame says where the desktop runs, or how its link stands, or how the list of tasks has changed.
type homeFrame struct {
	progress
	Place   *place                `json:"place,omitempty"`
	Link    *linkView             `json:"link,omitempty"`
	Drafts  bool                  `json:"drafts,omitempty"`  // some window has changed a draft
	Account string                `json:"account,omitempty"` // with Reset
	Reset   bool                  `json:"reset,omitempty"`
	Tasks   []projections.Summary `json:"tasks,omitempty"`
	Removed []event.ID            `json:"removed,omitempty"`
	Next    string                `json:"next,omitempty"`
	Far     *farFrame             `json:"far,omitempty"`
}

type place struct {
	Folder string `json:"folder"`
	Home   string `json:"home"`
	// Machines names the other machines.
	Machines []string `json:"machines"`
	// RescueKey encrypts the drafts that the page offers to the next launch.
	RescueKey []byte `json:"rescue_key"`
}

// taskList gathers the changes to the list of tasks for the next frame.
type taskList struct {
	client *client.Client
	// unlisted says that the list must be fetched again after a reset, which can arrive before the link is up.
	unlisted bool
	homeFrame
}

func (l *taskList) take(ctx context.Context, u wire.Update) error {
	l.unlisted = l.unlisted || u.Reset
	if l.unlisted {
		page, err := client.Call(ctx, l.client, wire.List, wire.ListRequest{WaitingFirst: true, Limit: firstTasks})
		if err != nil {
			return err
		}
		l.unlisted = false
		link, _ := l.client.Link()
		l.homeFrame = homeFrame{Reset: true, Account: link.Host.Account, Tasks: page.Tasks, Next: page.Next}
	}
	// The page applies removals last, so a task that an import has brought back must not stay in Removed.
	for _, task := range u.Tasks {
		l.Removed = slices.DeleteFunc(l.Removed, func(id event.ID) bool { return id == task.Task })
	}
	l.Tasks, l.Removed = append(l.Tasks, u.Tasks...), append(l.Removed, u.Removed...)
	return nil
}

func (l *taskList) frame(p progress) any {
	frame := l.homeFrame
	frame.progress = p
	l.homeFrame = homeFrame{}
	return frame
}

// home is the feed that every page has: the link and the list of tasks.
func (d *Desktop) home(ctx context.Context, _ *http.Request, send sender) error {
	d.countPages(+1)
	defer d.countPages(-1)
	folder, _ := os.Getwd()
	home, _ := os.UserHomeDir()
	if err := send(homeFrame{Place: &place{folder, home, d.opts.Machines, d.launch.Key}}); err != nil {
		return err
	}

	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watcher.Go(func() {
		for view := range d.host.views(ctx) {
			_ = send(homeFrame{Link: &view}) // If the socket has failed, the list's feed ends too.
		}
	})
	for _, far := range d.machines.byName {
		watcher.Go(func() { d.followMachine(ctx, far, send) })
	}
	changed := d.draftsChanged.Next()
	watcher.Go(func() {
		for {
			select {
			case <-changed:
				changed = d.draftsChanged.Next()
				_ = send(homeFrame{Drafts: true})
			case <-ctx.Done():
				return
			}
		}
	})
	return relayList(ctx, d.host, send)
}

// relayList sends a host's list of tasks as a [homeFrame] for each change, once the link is up.
func relayList(ctx context.Context, l *link, send sender) error {
	c, err := l.await(ctx)
	if err != nil {
		return err
	}
	sub, err := c.Watch(ctx)
	if err != nil {
		return err
	}
	return relay(ctx, sub, &taskList{client: c}, send)
}
