package cli

import (
	"runtime/debug"
	"testing"
)

func TestOnlyRunningLsCollectsLessGarbage(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	ls := lsCommand(new(app))
	if percent := debug.SetGCPercent(100); percent != 100 {
		t.Errorf("declaring ls, as every process does, set the percentage to %d", percent)
	}
	ls.PreRun(ls, nil)
	if percent := debug.SetGCPercent(100); percent <= 100 {
		t.Errorf("running ls left the percentage at %d", percent)
	}
}
