package tools

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/fault"
	"taskhost/host/permission"
	"taskhost/host/sandbox"
	"taskhost/host/sandbox/proc"
	"taskhost/host/wake"
	"taskhost/host/workspace/files"
)

// Sandbox returns the task's sandbox, which ends with the Box. Its proxy asks about each new host.
func (b *Box) Sandbox() *sandbox.Sandbox {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sandbox == nil {
		b.sandbox = sandbox.New(b.task.ID(), b.caller.DataDir, b.permitHost)
		b.sandbox.Notify = func(notice *event.Notice) { _ = b.task.Emit(notice) } // if the log fails, the host ends the run
	}
	return b.sandbox
}

// Policy returns what a command with this verdict may do, or nil if it runs outside the sandbox.
func (b *Box) Policy(verdict permission.Verdict) *sandbox.Policy {
	if !verdict.Sandboxed() {
		return nil
	}
	state, caller := b.task.State(), b.currentCaller()
	return &sandbox.Policy{
		Folders:   append([]string{state.Folder}, state.Folders...),
		ReadOnly:  verdict == permission.SandboxReadOnly,
		Env:       caller.Env,
		Profile:   []string{caller.DataDir, caller.ConfigDir},
		Writable:  caller.Config.Sandbox.Writable,
		Hidden:    caller.Config.Sandbox.Hidden,
		Protected: b.task.CommandFiles(),
	}
}

// withSandbox adds what this machine can enforce. The first call in a host takes about 20 ms.
func withSandbox(s permission.Situation) permission.Situation {
	level := sandbox.Probe().Level
	s.CanSandbox, s.CanSandboxReadOnly = level >= sandbox.Full, level >= sandbox.ReadOnly
	return s
}

// launcher starts one command, under the verdict that it was given.
type launcher struct {
	verdict permission.Verdict
	start   sandbox.Starter
}

// launcher begins to ready the sandbox, so its command should start soon.
func (b *Box) launcher(verdict permission.Verdict) launcher {
	b.commandRan.Store(true)
	if b.origin.IsZero() {
		return launcher{verdict, proc.Start} // a person's command is the Box's only one, so nothing is worth keeping warm
	}
	box, policy := cmp.Or(b.lender, b).Sandbox(), b.Policy(verdict)
	start := box.Prepare(policy)
	return launcher{verdict, func(ctx context.Context, c proc.Command) (*proc.Process, error) {
		c.Task = b.origin
		// The checkpoint before the step may have found more to protect.
		if policy != nil && !slices.Equal(policy.Protected, b.task.CommandFiles()) {
			return box.Start(ctx, b.Policy(verdict), c)
		}
		return start(ctx, c)
	}}
}

// Start starts a command that has been given this verdict.
func (b *Box) Start(ctx context.Context, verdict permission.Verdict, c proc.Command) (*proc.Process, error) {
	return b.launcher(verdict).start(ctx, c)
}

// warmUpDelay keeps the warm-up from competing with a turn's first request.
const warmUpDelay = 50 * time.Millisecond

// WarmUp prepares for a turn's first call while the host waits for the model. Call stop once
// that wait is over. BenchmarkFirstCommand shows the gain: the call takes a twelfth of the time.
func (b *Box) WarmUp() (stop func()) {
	turn, stop := context.WithCancel(b.life)
	b.running.Go(fault.Contain(func() {
		if wake.Sleep(turn, warmUpDelay) == nil {
			b.warmUp()
		}
	}, nil))
	return stop
}

func (b *Box) warmUp() {
	b.RefreshSecrets()
	// A command that has just run has done the rest.
	if b.commandRan.Load() || !b.Powers().Sandboxed {
		return
	}
	situation, _ := b.situation()
	verdict := permission.Decide(withSandbox(situation), permission.Need{Runs: true, Other: "any command"}).Verdict
	if !verdict.Sandboxed() {
		return
	}
	nothing := proc.Shell(":", situation.Folder, b.currentCaller().ToolEnv())
	nothing.Stdout, nothing.Stderr = io.Discard, io.Discard
	if p, err := b.Start(b.life, verdict, nothing); err == nil { // the first real command reports a failure
		<-p.Done()
	}
}

// ExplainFailure tells a model what the sandbox has blocked of a command since some time, or returns "".
// howToAsk is the sentence that follows if a person could let the command run outside.
func (b *Box) ExplainFailure(verdict permission.Verdict, output string, failed bool, since time.Time, howToAsk string) string {
	if !verdict.Sandboxed() {
		return ""
	}
	// After a pipe or a semicolon the exit status hides a failure. Then only the plainest signs count.
	signs := []string{"Read-only file system", "read-only file system", "Network is unreachable", "taskhost's sandbox refused"}
	if !failed && !slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(output, sign) }) {
		return ""
	}
	blocked := b.Sandbox().Explain(b.Policy(verdict), output, since)
	switch powers := b.Powers(); {
	case blocked == "":
		return ""
	case powers.Mode == event.ModeReadOnly:
		blocked += " The task is read-only, so it cannot run outside the sandbox."
	case powers.Unattended:
		blocked += " The task is unattended, so nobody can let it run outside the sandbox."
	default:
		blocked += " " + howToAsk
	}
	return "[Sandbox: " + blocked + "]"
}

// permitHost is asked by the proxy before each connection. A program makes many,
// so a person's yes holds for as long as the Box does, and their no for the turn.
func (b *Box) permitHost(ctx context.Context, host string) error {
	b.mu.Lock()
	answer, answered := b.hosts[host]
	b.mu.Unlock()
	if answered {
		return answer
	}
	defer b.waiting.begin()()
	need := permission.Need{Host: host}
	ruling, err := b.Settle(ctx, Request{Needs: []permission.Need{need}, Text: need.Question()})
	if ruling.Choice != "" && (err == nil || errors.Is(err, permission.ErrDenied)) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.hosts[host] = err
	}
	return err
}

// hiddenPaths returns the real paths that a sandboxed command cannot read. A file tool needs permission to read them.
func (b *Box) hiddenPaths() []string {
	b.mu.Lock()
	hidden := b.hidden
	b.mu.Unlock()
	if hidden != nil {
		return hidden
	}
	// Through /proc the host would read its own memory and environment.
	hidden = append(b.Policy(permission.Sandbox).HiddenPaths(), "/proc")
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hidden = hidden
	return hidden
}

// hides reports whether a file is in a hidden place. A hidden place does not count if the task's own folder lies in it.
func (b *Box) hides(f *files.File) bool {
	return slices.ContainsFunc(b.hiddenPaths(), func(hidden string) bool {
		return files.Holds(hidden, f.Path) && (f.Outside || !files.Holds(hidden, f.Root))
	})
}

// admitTemporary brings a file inside the fence if it is in the sandbox's own temporary folder.
func (b *Box) admitTemporary(f *files.File) {
	temporary := b.Sandbox().TempDir()
	if files.Holds(temporary, f.Path) {
		f.Outside, f.Root = false, temporary
	}
}
