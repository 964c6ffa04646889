package client_test

import (
	"errors"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/fixtures/rig"
	"taskhost/host/client"
	"taskhost/host/wire"
)

func TestAdvanceOutlastsTheHost(t *testing.T) {
	p, ctx := rig.New(t), t.Context()
	c := p.Client(client.Options{Name: "follower"})
	run := func(task event.ID) wire.Admission {
		sent, err := client.Admit(ctx, c, wire.Send, wire.SendRequest{Task: task, Type: event.MessageShell, Blocks: event.Text("echo")})
		if err != nil {
			t.Fatal(err)
		}
		return sent
	}
	task := run(event.ID{}).Task
	sub, err := c.Follow(ctx, wire.FollowRequest{Task: task, From: &event.Cursor{}})
	if err != nil {
		t.Fatal(err)
	}
	defer sub.Close()
	var revision int64
	outages := 0
	until := func(holds func(client.Progress) bool) {
		for {
			step, err := sub.Advance(ctx)
			if err != nil {
				t.Fatal(err)
			}
			for _, e := range step.Events {
				if e.Start() != revision+1 {
					t.Fatalf("revision %d follows %d", e.Start(), revision)
				}
				revision = e.Revision
			}
			if step.Outage != nil {
				outages++
			}
			if holds(step) {
				return
			}
		}
	}
	until(func(step client.Progress) bool { return step.Current })
	p.KillHost()
	until(func(step client.Progress) bool {
		return errors.Is(step.Outage, client.ErrLost) && !step.Current && step.Link.Up.Err() != nil
	})
	if err := c.Reopen(ctx); err != nil {
		t.Fatal(err)
	}
	second := run(task)
	until(func(step client.Progress) bool {
		return step.Current && step.Link.Up.Err() == nil && revision >= second.Revision
	})
	if outages != 1 {
		t.Errorf("%d outages were reported", outages)
	}
}
