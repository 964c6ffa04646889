package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/permission"
	"taskhost/host/sandbox/proc"
	"taskhost/host/wake"
)

const (
	maxJobs  = 16 // running at once in a task
	keptJobs = 64 // remembered, ended ones included
)

var errTooManyJobs = fmt.Errorf("the task already has %d background jobs; stop one first", maxJobs)

// job is a command's processes that go on after its call has ended.
type job struct {
	id      int
	title   string
	verdict permission.Verdict
	started time.Time
	process *proc.Process
	out     *Output
	done    chan struct{} // closed once out is complete
}

// adopt makes a running tree a job, which keeps the host alive.
func (b *Box) adopt(script string, verdict permission.Verdict, p *proc.Process, out *Output) *job {
	j := &job{title: describeScript(b.Mask().Text(script)).Title, verdict: verdict, started: time.Now().Add(-settleTime), process: p, out: out, done: make(chan struct{})}
	release := b.task.Hold()
	b.running.Go(func() {
		<-p.Done()
		out.Close()
		release()
		close(j.done)
	})
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastJob++
	j.id, b.jobs[b.lastJob] = b.lastJob, j
	maps.DeleteFunc(b.jobs, func(id int, old *job) bool { return id <= j.id-keptJobs && old.ended() })
	return j
}

func (j *job) ended() bool { return wake.Closed(j.done) }

func (j *job) status() string {
	if j.ended() {
		return fmt.Sprintf("[Job %d has ended: %v.]", j.id, j.process.Exit())
	}
	return fmt.Sprintf("[Job %d is running in the background.]", j.id)
}

func (b *Box) allJobs() []*job {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.SortedFunc(maps.Values(b.jobs), func(x, y *job) int { return x.id - y.id })
}

func (b *Box) runningJobs() int { return len(slices.DeleteFunc(b.allJobs(), (*job).ended)) }

type jobArgs struct {
	ID   count `json:"id"`
	Wait count `json:"wait"`
	Stop bool  `json:"stop"`
}

func (b *Box) job(args jobArgs) (Action, error) {
	if args.ID == 0 && args.Stop {
		return Action{}, required("id")
	} else if args.ID == 0 {
		return Action{ToolDetail: event.ToolDetail{Title: "List jobs", Category: "read"}, Run: b.listJobs}, nil
	}
	detail := event.ToolDetail{Title: fmt.Sprintf("Read job %d", args.ID), Category: "read"}
	if args.Stop {
		detail = event.ToolDetail{Title: fmt.Sprintf("Stop job %d", args.ID), Category: "execute"}
	}
	return Action{ToolDetail: detail, Run: func(ctx context.Context, _ string) (Result, error) {
		b.mu.Lock()
		j := b.jobs[int(args.ID)]
		b.mu.Unlock()
		if j == nil {
			return Result{}, fmt.Errorf("there is no job %d; jobs end when the host stops", args.ID)
		}
		if args.Stop {
			j.process.Kill()
			<-j.done
		}
		select {
		case <-j.done:
		case <-time.After(min(time.Duration(args.Wait)*time.Second, maxTimeout)):
		case <-ctx.Done():
			return Result{}, ctx.Err()
		}
		status := j.status() // It is taken before the output, so that a job said to have ended has no more.
		failed := !args.Stop && j.ended() && j.process.Exit().Err() != nil
		text := b.reportSandbox(j.verdict, j.out.Drain(), failed, j.started)
		return Result{Output: addLine(text, status)}, nil
	}}, nil
}

func (b *Box) listJobs(context.Context, string) (Result, error) {
	var lines []string
	for _, j := range b.allJobs() {
		lines = append(lines, j.status()+" "+j.title)
	}
	return Result{Output: cmp.Or(strings.Join(lines, "\n"), "There are no jobs.")}, nil
}
