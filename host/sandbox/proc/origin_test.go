package proc

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"taskhost/eventlog/event"
)

func announced(t *testing.T, p *Process) (pid int) {
	t.Helper()
	if _, err := fmt.Fscanln(p.Stdout, &pid); err != nil {
		t.Fatal(err)
	}
	return pid
}

func TestOriginFindsTheTaskOfADaemon(t *testing.T) {
	daemon := func(task event.ID) (*Process, int) {
		c := as("daemon")
		c.Task = task
		p := startPiped(t.Context(), t, c)
		<-p.Exited()
		return p, announced(t, p)
	}
	first, second, later := event.NewID(), event.NewID(), event.NewID()
	firstTree, ofFirst := daemon(first)
	_, ofSecond := daemon(second)
	_, ofPerson := daemon(event.ID{})
	laterTree, ofLater := daemon(event.ID{})
	laterTree.Assign(later)
	for pid, want := range map[int]event.ID{ofFirst: first, ofSecond: second, ofLater: later, ofPerson: {}, os.Getpid(): {}, 0: {}} {
		if got, err := Origin(pid); got != want || err != nil {
			t.Errorf("process %d: got %v, %v, want %v", pid, got, err, want)
		}
	}
	firstTree.Kill()
	if got, err := Origin(ofFirst); !errors.Is(err, ErrProcessGone) {
		t.Errorf("a process that has gone gave %v, %v", got, err)
	}
}
