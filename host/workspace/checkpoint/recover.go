package checkpoint

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/fault"
	"taskhost/host/workspace/files"
	"taskhost/projections"
)

// debt is a journal that was not compared with its folder when its runs were cut
// off, by a crash or by a full disk. Their changes are still owed to their logs.
type debt struct {
	journal string // its path
	runs    []*Recorder
}

// crash is the span in which a run that was cut off could have changed files.
type crash struct {
	from, until time.Time
}

// claim judges a change that was found afterwards.
func (k *crash) claim(step claim, stepping bool, c *change) (claim, bool) {
	afterwards := c.at > k.until.UnixNano()
	switch {
	case c.precedes(k.from), afterwards && !stepping:
		return claim{}, false
	case stepping && !afterwards:
		step.firm = true
		return step.with(event.DoubtCrash), true
	}
	return step.with(event.DoubtOutside), true
}

// Recover takes over the last host's journals, for the tasks whose runs it left open and those
// that had jobs. open returns a task, or nil. Call Recover before any run starts, and then
// [Store.Settle] for each task that it has opened.
func (s *Store) Recover(running []event.ID, open func(event.ID) Task) {
	entries, _ := os.ReadDir(s.folder)
	jobs := s.readMarks(entries)
	tasks := map[event.ID]Task{}
	for _, id := range slices.AppendSeq(running, maps.Keys(jobs)) {
		if tasks[id] == nil {
			tasks[id] = open(id)
		}
	}
	for _, entry := range entries {
		d := &debt{journal: filepath.Join(s.folder, entry.Name())}
		info, err := entry.Info()
		root := s.rootOf(d.journal)
		for id, task := range tasks {
			if err == nil && task != nil && slices.Contains(rootsOf(task.State()), root) {
				d.runs = append(d.runs, s.standIn(task, jobs[id], info.ModTime()))
			}
		}
		if len(d.runs) == 0 {
			_ = os.Remove(d.journal) // It is a mark, or a journal that nobody was using.
			continue
		}
		s.locked(func() { s.debts = append(s.debts, d) })
	}
}

// rootOf returns the folder of a journal, or "" if it cannot be read.
func (s *Store) rootOf(path string) string {
	j, saved, err := openJournal(path, s.vault)
	if err != nil {
		return ""
	}
	_ = j.file.Close()
	return saved.Root
}

// standIn returns a recorder for a task whose processes ended soon after lastBeat. The task
// has an open run, or else had jobs from a moment on. If it had none, jobsFrom is zero.
func (s *Store) standIn(task Task, jobsFrom, lastBeat time.Time) *Recorder {
	state := task.State()
	run := cmp.Or(state.Run, &projections.Run{})
	hosted := run.Profile != ""
	r := s.newRecorder(s.life, Run{Task: task, Hosted: hosted, Confined: hosted && run.Options.IsUnattended() && run.Options.Mode == event.ModeEdit})
	r.home = files.RealPath(state.Folder)
	// A file system's clock lags a little behind ours, and a power cut can take the last few beats.
	r.crash = &crash{from: cmp.Or(jobsFrom, run.Started).Add(-50 * time.Millisecond), until: lastBeat.Add(5 * heartbeat)}
	for _, row := range state.Open {
		if tool := row.Tool; tool != nil && projections.MayWrite(tool.Name, tool.Category) {
			c := r.add(&event.ToolCalled{Call: tool.Call, Name: tool.Name, ByHost: tool.ByHost, ToolDetail: tool.ToolDetail})
			c.open, c.sandboxed = tool.Status == event.ToolRunning || hosted, tool.Sandboxed
		}
	}
	return r
}

// suspend ends the runs in a tree whose changes could not be stored, and leaves
// its journal as a debt to them. It is called with t.mu held.
func (t *tree) suspend(why error) {
	d := &debt{journal: t.journal.file.Name()}
	t.store.locked(func() {
		for _, r := range t.members {
			if !r.hasEnded() && r.run.Task.State().Run != nil {
				r.fail(why)
				d.runs = append(d.runs, t.store.standIn(r.run.Task, time.Time{}, time.Now()))
			}
		}
		if len(d.runs) > 0 {
			t.store.debts = append(t.store.debts, d)
		}
		if t.store.trees[t.Root] == t {
			delete(t.store.trees, t.Root) // the next run takes a new first look
		}
	})
	if len(d.runs) > 0 {
		t.journal.touch()
		_ = t.journal.file.Close()
		t.journal = nil
	}
	t.giveUp(why)
}

// Settle logs the changes that are owed to a task. Call it before the end of the
// task's run is logged. It fails only while the log does, and can then be repeated.
func (s *Store) Settle(task event.ID) error {
	s.settling.Lock()
	defer s.settling.Unlock()
	var owed []*debt
	s.locked(func() {
		for _, d := range s.debts {
			if slices.ContainsFunc(d.runs, func(r *Recorder) bool { return r.id == task }) {
				owed = append(owed, d)
			}
		}
	})
	for _, d := range owed {
		err := fault.Catch(func() error { return s.pay(d) })
		if refused, ok := errors.AsType[logError](err); ok {
			return refused.error
		}
		s.locked(func() { s.debts = slices.DeleteFunc(s.debts, func(other *debt) bool { return other == d }) })
		_ = os.Remove(d.journal)
	}
	return nil
}

// pay compares a debt's journal with its folder. It leaves the journal as it is, so if the host is killed, the next one does the same again.
func (s *Store) pay(d *debt) error {
	j, saved, err := openJournal(d.journal, s.vault)
	if err != nil {
		return err
	}
	defer j.file.Close()
	t := newTree(s, saved)
	t.top = j.replay(t.commandFiles)
	if t.top == nil {
		return nil // no step had started
	}
	t.members, t.journal, t.watcher = d.runs, j, newWatcher()
	t.watcher.close()
	t.repository = findRepository(t.Root, t.Env)
	if t.repository != nil {
		t.objects = &objectReader{repository: t.repository}
		defer t.objects.stop()
	}
	scan := &scan{tree: t, ctx: s.life}
	scan.everything()
	scan.capture(maxFirstCopy)
	return t.distribute(scan.changes, nil)
}
