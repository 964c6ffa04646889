package host

import (
	"errors"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/sandbox"
	"taskhost/host/workspace/checkpoint"
	"taskhost/projections"
)

// taskLog is a task's log as checkpoints and reverts write to it. It takes no lock of the task's.
type taskLog struct {
	*checkpoint.Store
	log *eventlog.Task
}

func (l taskLog) State() *projections.State { return l.log.State() }

func (l taskLog) Append(data ...event.Data) error {
	_, err := l.log.Append(eventlog.Entries(data...)...)
	if errors.Is(err, eventlog.ErrDeleted) {
		return nil // A deleted task must not hold up the other tasks in its folder.
	}
	return err
}

func (t *task) fileLog() taskLog { return taskLog{t.host.checkpoints, t.log} }

// startRecording follows what a run changes in the task's folders. The caller ends the recorder.
func (t *task) startRecording(r *run, caller config.Caller) *checkpoint.Recorder {
	followed := checkpoint.Run{Task: t.fileLog(), Caller: caller, Hosted: isExternal(r.start.Options.Engine), Stop: r.cancel}
	followed.Confined = followed.Hosted && t.state().Options.IsUnattended() && t.mode() == event.ModeEdit
	followed.Retain = func() func() {
		t.retain()
		return t.release
	}
	return t.host.checkpoints.Start(r.ctx, followed)
}

// observe lets the checkpoints see a worker's event, and complete it, before it is logged.
func (s *workerSlot) observe(data event.Data) error {
	if change, ok := data.(*event.FileChanged); ok {
		return s.task.host.checkpoints.Pack(change)
	}
	if recorder := s.recorder.Load(); recorder != nil {
		return recorder.Observe(data)
	}
	return nil
}

func (s *workerSlot) CommandFiles() []string {
	if recorder := s.recorder.Load(); recorder != nil {
		return recorder.CommandFiles()
	}
	return nil
}

// recoverTasks ends the runs that the last host left open, after logging what their last steps and any jobs changed.
func (h *Host) recoverTasks(pending []event.ID) {
	var running []event.ID
	for _, id := range pending {
		stored, err := h.log.Task(id)
		if err != nil {
			continue // it is listed as damaged
		}
		defer stored.Release()
		if stored.State().Run != nil {
			running = append(running, id)
			for _, notice := range sandbox.Recover(h.opts.Profile.Data, id) {
				_, _ = stored.Append(eventlog.Entries(notice)...) // on a full disk, the file is safe all the same
			}
			if stored.State().HasWorktree() {
				h.unmeasured.add(id)
			}
		}
	}
	var opened []*eventlog.Task
	h.checkpoints.Recover(running, func(id event.ID) checkpoint.Task {
		stored, err := h.log.Task(id)
		if err != nil {
			return nil // it was deleted, or is listed as damaged
		}
		opened = append(opened, stored)
		return taskLog{h.checkpoints, stored}
	})
	for _, stored := range opened {
		defer stored.Release()
		// A task that had only jobs has no run to end, which would settle it.
		if stored.State().Run == nil && h.checkpoints.Settle(stored.ID()) != nil {
			h.logger.Warn("the last changes of a task's jobs were not logged", "task", stored.ID())
		}
	}
	for _, id := range pending {
		// Opening a task recovers it. If the disk is full, the storage alarm then retains it.
		if t, err := h.open(id); err == nil {
			t.release()
		}
	}
}
