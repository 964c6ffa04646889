package desktop

import (
	"context"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// glance follows a task's state without its rows, for the overview. Streamed text causes no frame.
type glance struct {
	state projections.State
	stale bool
	sent  progress
	// far says that the task is on another machine, whose link must not make the whole page wait.
	far bool
}

func (g *glance) take(_ context.Context, u wire.Update) error {
	if u.Snapshot != nil {
		g.state, g.stale = u.Snapshot.State, true
	}
	for _, e := range u.Events {
		g.state.Apply(e, nil)
		g.stale = g.stale || event.DeltaOf(e.Data) == nil
	}
	return nil
}

func (g *glance) frame(p progress) any {
	p.Live = p.Live || g.far
	if !g.stale && p == g.sent {
		return nil
	}
	frame := taskFrame{progress: p}
	if g.stale {
		frame.State = viewState(g.state)
	}
	g.stale, g.sent = false, p
	return frame
}

func followGlance(ctx context.Context, c *client.Client, task event.ID, _ string, send sender) error {
	return relayTask(ctx, c, wire.FollowRequest{Task: task}, &glance{far: c.Machine() != ""}, send)
}
