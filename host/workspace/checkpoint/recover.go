package checkpoint

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/fault"
	"taskhost/projections"
)

// crash is what is known of when a crashed run could have changed files.
type crash struct {
	from, until time.Time
}

// claim judges a change that was found after the crash. A run's processes die with their host.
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

// Recover logs what the runs that a crash left open had changed, and removes the
// last host's journals. Call it before those runs are ended, and before any starts.
func (s *Store) Recover(tasks []Task) {
	journals, _ := os.ReadDir(s.folder)
	for _, entry := range journals {
		path := filepath.Join(s.folder, entry.Name())
		if len(tasks) > 0 && entry.Type().IsRegular() {
			fault.Contain(func() { s.recoverTree(path, tasks) }, nil)()
		}
		_ = os.Remove(path)
	}
}

func (s *Store) recoverTree(path string, tasks []Task) {
	file, err := os.OpenFile(path, os.O_RDWR, 0) //nolint:forbidigo // the host made this file itself
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return
	}
	j := newJournal(file, s.vault)
	header, top := j.replay(info.Size())
	var saved settings
	if top == nil || json.Unmarshal(header, &saved) != nil {
		return // no step had started
	}
	t := newTree(s, saved)
	for _, task := range tasks {
		if state := task.State(); state.Run != nil && slices.Contains(rootsOf(state), t.Root) {
			t.members = append(t.members, s.crashedRecorder(task, info.ModTime()))
		}
	}
	if len(t.members) == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.giveUp(errClosed)
	t.top, t.journal, t.watcher = top, j, newWatcher()
	t.watcher.close()
	t.repository = findRepository(t.Root, t.Env)
	if t.repository != nil {
		t.objects = &objectReader{repository: t.repository}
	}
	t.compare(true)
}

// crashedRecorder stands in for the recorder of a run whose host was last known to live at lastBeat.
func (s *Store) crashedRecorder(task Task, lastBeat time.Time) *Recorder {
	state := task.State()
	r := s.newRecorder(s.life, Run{Task: task, Hosted: state.Run.Profile != ""})
	r.home = realFolder(state)
	// A file system's clock lags a little behind ours.
	r.crash = &crash{from: state.Run.Started.Add(-50 * time.Millisecond), until: lastBeat.Add(3 * heartbeat)}
	for _, row := range state.Open {
		if tool := row.Tool; tool != nil && projections.MayWrite(tool.Name, tool.Category) {
			r.add(tool.Call, tool.ToolDetail).open = tool.Status == event.ToolRunning || r.run.Hosted
		}
	}
	return r
}
