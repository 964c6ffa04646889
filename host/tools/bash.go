package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/permission"
	"taskhost/host/sandbox/proc"
	"taskhost/host/wire"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = time.Hour
	// maxScript is just under the longest argument that Linux passes to a program.
	maxScript = 127 << 10
	// maxReason bounds the model's reason, so that it cannot push the command out of a person's sight.
	maxReason = 500
	// settleTime is how long a command's children get to finish after it, before they count as a job.
	settleTime = 200 * time.Millisecond
)

var bashBounds = Bounds{Head: 8 << 10, Tail: 22 << 10, Live: 128 << 10}

type bashArgs struct {
	Command    string `json:"command"`
	Timeout    count  `json:"timeout"`
	Background bool   `json:"background"`
	Sandbox    *bool  `json:"sandbox"`
	Reason     string `json:"reason"`
}

func (b *Box) bash(args bashArgs) (Action, error) {
	if err := checkScript(args.Command); err != nil {
		return Action{}, err
	}
	run := func(ctx context.Context, call string, launch launcher) (Result, error) {
		out := b.CommandOutput(bashBounds, func(text string) {
			_ = b.task.Emit(&event.ToolDelta{Call: call, Text: text}) // tool.ended fails too, and is checked
		})
		out.KeepWhole(b.wholeOutput)
		timeout := min(cmp.Or(time.Duration(args.Timeout)*time.Second, defaultTimeout), maxTimeout)
		ctx, stop := b.waiting.withTimeout(ctx, timeout)
		defer stop()
		started := time.Now()
		j, err := b.runScript(ctx, args.Command, launch, out, args.Background)
		text := b.reportSandbox(launch.verdict, out.Drain(), err != nil, started)
		if j != nil {
			text = addLine(text, j.status())
		}
		return Result{Output: text}, err
	}
	need := permission.Need{Command: args.Command, Unsandboxed: args.Sandbox != nil && !*args.Sandbox}
	need.Reason = string(cut([]byte(strings.Join(strings.Fields(b.Mask().Text(args.Reason)), " ")), maxReason))
	return Action{ToolDetail: describeScript(args.Command), Need: need, runCommand: run}, nil
}

// reportSandbox adds to a command's output what the sandbox has blocked since some time.
func (b *Box) reportSandbox(verdict permission.Verdict, output string, failed bool, since time.Time) string {
	const howToAsk = `If it has to run outside, call bash again with "sandbox": false and a "reason", and the user will be asked.`
	if blocked := b.ExplainFailure(verdict, output, failed, since, howToAsk); blocked != "" {
		return addLine(output, blocked)
	}
	return output
}

func checkScript(script string) error {
	switch {
	case strings.TrimSpace(script) == "":
		return errors.New("the command is empty")
	case strings.ContainsRune(script, 0):
		return errors.New("the command contains a NUL")
	case len(script) > maxScript:
		return fmt.Errorf("the command is over %d KiB; put it in a file and run that", maxScript>>10)
	}
	return nil
}

func describeScript(script string) event.ToolDetail {
	title, _, more := strings.Cut(strings.TrimSpace(script), "\n")
	if more {
		title += " …"
	}
	return event.ToolDetail{Title: title, Category: "execute"}
}

// runScript runs a script in the task's folder. Whatever is still running when
// the script ends, or at once if background is set, is returned as a job.
func (b *Box) runScript(ctx context.Context, script string, launch launcher, out *Output, background bool) (*job, error) {
	if background && b.runningJobs() >= maxJobs {
		return nil, errTooManyJobs
	}
	c := proc.Shell(script, b.task.State().Folder, b.currentCaller().ToolEnv().With(map[string]string{wire.TaskVariable: b.task.ID().String()}))
	c.Stdout, c.Stderr = out, out
	b.holdForDotenvs(script, out)
	b.warned.Do(func() {
		if restricted := c.Env.Restrictions(); restricted != "" {
			_ = b.task.Emit(&event.Notice{Warning: true, Text: "The host was started with " + restricted + // tool.ended fails too, and is checked
				", and commands inherit that. Run `taskhost stop` once its work is done, and the next host starts without."})
		}
	})
	p, err := launch.start(b.life, c)
	if err != nil {
		return nil, err
	}
	if !background {
		select {
		case <-p.Exited():
			if !p.Survived() {
				<-p.Done()
			}
		case <-ctx.Done():
		}
	}
	select {
	case <-p.Done():
		out.Close()
		return nil, p.Exit().Err()
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-time.After(settleTime):
		if b.runningJobs() < maxJobs {
			out.Hide()
			if !background {
				err = p.Exit().Err()
			}
			return b.adopt(script, launch.verdict, p, out), err
		}
		err = fmt.Errorf("the processes that it left running were stopped: %w", errTooManyJobs)
	}
	p.Kill()
	out.Close()
	if ctx.Err() != nil && !background && !p.Stopped() {
		err = p.Exit().Err() // it had ended by itself, perhaps while the host was paused
	}
	return nil, err
}
