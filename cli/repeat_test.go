package cli

import (
	"errors"
	"os"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
	"taskhost/host/client"
	"taskhost/host/wire"
)

func TestAPreviewThatAnotherWindowOvertookIsARepeat(t *testing.T) {
	user := rig.New(t)
	user.Must("ls")
	c := user.Client(client.Options{})
	receipt, gone := event.NewID(), errors.New("the task has no worktree")
	repeated, err := unlessRepeated(t.Context(), c, receipt, func() error { return gone })
	if repeated || !errors.Is(err, gone) {
		t.Errorf("with an unused receipt, got %v and %v", repeated, err)
	}
	repeated, err = unlessRepeated(t.Context(), c, receipt, func() error {
		user.Must("run", "--receipt", receipt.String(), "!echo")
		return gone
	})
	if !repeated || err != nil {
		t.Errorf("with a receipt that was used meanwhile, got %v and %v", repeated, err)
	}
}

func TestARevertSurvivesALookupOfItsReceipt(t *testing.T) {
	write := scripted.Reply{scripted.Call("write", rig.Object{"path": "new", "content": "text"})}
	user := rig.New(t, scripted.Start(t, write).Env()...)
	task := rig.Lines[event.Event](t, user.Must("run", "--json", "--mode", "edit", "write it"))[0].Task
	c := user.Client(client.Options{})
	req := wire.RevertRequest{Receipt: event.NewID(), Changes: wire.Changes{Task: task}}
	if _, err := isAdmitted(t.Context(), c, req.Receipt); err != nil {
		t.Fatal(err)
	}
	user.Run("receipt", req.Receipt.String())
	if _, err := sendRevert(t.Context(), c, req); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(user.Path("new")); !os.IsNotExist(err) {
		t.Errorf("the file was not removed: %v", err)
	}
}
