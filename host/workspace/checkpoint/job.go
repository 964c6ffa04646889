package checkpoint

import (
	"slices"
	"time"

	"taskhost/host/fault"
	"taskhost/host/sandbox/proc"
	"taskhost/host/wake"
)

// Job marks background work that the newest step has left running, until done is called.
func (r *Recorder) Job() (done func()) {
	job := &call{}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.calls {
		if c.open || c.readOnly {
			job.id, job.text, job.sandboxed, job.readOnly = c.id, c.text, c.sandboxed, c.readOnly
		}
	}
	if r.ended || job.readOnly {
		return func() {}
	}
	return r.addJob(job)
}

// addJob is called with r.mu held.
func (r *Recorder) addJob(job *call) (done func()) {
	r.jobs = append(r.jobs, job)
	r.uses++
	return func() {
		defer r.release()
		r.locked(func() { job.ending = true })
		if r.isReady() {
			r.compare(func(t *tree) { t.compare(false) })
		}
		r.locked(func() { r.jobs = slices.DeleteFunc(r.jobs, func(other *call) bool { return other == job }) })
	}
}

// followJobs prepares, at the end of a run, for the work that goes on after it.
func (r *Recorder) followJobs() {
	r.mu.Lock()
	hasJobs, worked, since := len(r.jobs) > 0, r.worked, r.firstCall.Add(-lateness)
	if r.prompted.After(since) {
		since = r.prompted
	}
	r.mu.Unlock()
	if !hasJobs && r.run.Hosted && worked {
		hasJobs = r.followLeftovers(since)
	}
	if hasJobs {
		r.jobMark = r.store.markJobs(r.id)
	}
}

// followLeftovers counts as a job the processes that a hosted agent has started since a moment,
// for as long as any of them runs. The agent does not say that it has left them. It reports whether there are any.
func (r *Recorder) followLeftovers(since time.Time) bool {
	if len(proc.StartedSince(r.id, since)) == 0 {
		return false
	}
	var done func()
	r.locked(func() { done = r.addJob(&call{inferred: true, sandboxed: r.run.Confined}) })
	release := r.run.Retain()
	r.store.followers.Go(fault.Contain(func() {
		defer release()
		defer done()
		for wake.Sleep(r.store.following, time.Second) == nil {
			if len(proc.StartedSince(r.id, since)) == 0 {
				return
			}
		}
	}, nil))
	return true
}
