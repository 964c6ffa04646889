package external

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/external/trace"
	"taskhost/host/fault"
	"taskhost/host/permission"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/sandbox/proc"
	"taskhost/host/tools"
	"taskhost/host/wake"
	"taskhost/host/wire"
	"taskhost/host/workspace/files"
	"taskhost/projections"
)

const (
	maxTerminals = 64 // not yet released
	maxLive      = 128 << 10
)

// howToAsk is the way out of the sandbox for an agent, whose requests have no field for that.
const howToAsk = "If it has to run outside, ask the user to run it, or to grant it with `taskhost permissions allow`."

// terminal is a command that the host runs for the agent.
type terminal struct {
	call    *toolCall
	turn    context.Context // the one that started it, or nil
	stop    context.CancelFunc
	process *proc.Process
	out     *tools.Output
	done    chan struct{} // closed once the tree has gone and out is complete
}

type terminalRequest struct {
	ID string `json:"terminalId"`
}

type commandRequest struct {
	Command string      `json:"command"`
	Args    []string    `json:"args"`
	Env     acpv1.Pairs `json:"env"`
	Cwd     string      `json:"cwd"`
	Limit   *int        `json:"outputByteLimit"`
}

type exitStatus struct {
	Code   *int    `json:"exitCode"`
	Signal *string `json:"signal"`
}

func (s *session) createTerminal(r commandRequest) (work, error) {
	if strings.TrimSpace(r.Command) == "" {
		return nil, rpc.Errorf(rpc.CodeInvalidParams, "the command is empty")
	}
	if len(s.terminals) >= maxTerminals {
		return nil, fmt.Errorf("the task has %d terminals; release one first", maxTerminals)
	}
	id, t := event.NewID().String(), &terminal{turn: s.turn, done: make(chan struct{})}
	var life context.Context
	life, t.stop = context.WithCancel(s.ctx)
	s.terminals[id] = t // the agent cannot name it before it has started
	return func(ctx context.Context) (any, error) {
		err := s.startTerminal(ctx, life, t, r)
		if err != nil {
			t.stop()
			s.locked(func() { delete(s.terminals, id) })
		}
		return terminalRequest{id}, err
	}, nil
}

func (s *session) startTerminal(ctx, life context.Context, t *terminal, r commandRequest) error {
	folder, err := s.tools.Locate(cmp.Or(r.Cwd, "."))
	if err != nil {
		return err
	}
	if folder.Outside {
		return fmt.Errorf("%w: %s is outside the task's folders", permission.ErrDenied, folder.Name)
	}
	command, script := s.commandOf(r, folder)
	detail := event.ToolDetail{Title: projections.Clip(s.tools.Mask().Text(script), maxError), Category: "execute"}
	a := s.act("terminal", detail, r.announcedBy)
	verdict, err := s.begin(ctx, a, permission.Need{Command: script})
	started := time.Now()
	if err == nil {
		t.out = s.liveOutput(a.id, max(0, min(*cmp.Or(r.Limit, new(maxDetail)), maxDetail)))
		command.Stdout, command.Stderr = t.out, t.out
		t.process, err = s.tools.Start(life, verdict, command)
	}
	if err != nil {
		s.finish(a, err)
		return err
	}
	s.locked(func() { t.call, a.terminal = a.toolCall, true })
	release := s.task.Hold()
	s.requests.Go(fault.Contain(func() {
		defer release()
		defer close(t.done)
		err := t.process.Wait()
		// The agent's model sees only the output, so that is where it learns what the sandbox blocked.
		if blocked := s.tools.ExplainFailure(verdict, t.out.Text(), err != nil && life.Err() == nil, started, howToAsk); blocked != "" {
			fmt.Fprintf(t.out, "\n%s\n", blocked)
		}
		t.out.Close()
		if err != nil {
			err = cmp.Or(life.Err(), err)
		}
		s.finish(a, err)
	}, nil))
	return nil
}

// commandOf returns what to run, and the same as a script for a person to judge.
// Some agents send a program with its arguments, and others a whole command line.
func (s *session) commandOf(r commandRequest, folder *files.File) (proc.Command, string) {
	env := s.caller.ToolEnv().With(map[string]string{wire.TaskVariable: s.task.ID().String()}).With(r.Env)
	command := proc.Command{Args: append([]string{r.Command}, r.Args...), Dir: folder.Path, Env: env}
	script := cmp.Or(shellScript(command.Args), permission.Script(command.Args))
	if _, err := proc.LookPath(r.Command, folder.Path, env); err != nil && len(r.Args) == 0 {
		command, script = proc.Shell(r.Command, folder.Path, env), r.Command
	}
	if len(r.Env) > 0 {
		words := []string{"export"}
		for _, name := range slices.Sorted(maps.Keys(r.Env)) {
			words = append(words, trace.Redact(s.tools.Mask(), name+"="+r.Env[name]))
		}
		script = permission.Script(words) + " && " + script
	}
	return command, inFolder(folder, script)
}

// inFolder returns a script that does from the task's folder what script does from folder.
func inFolder(folder *files.File, script string) string {
	if folder.Name == "." {
		return script
	}
	return permission.Script([]string{"cd", folder.Name}) + " && " + script
}

// shellScript returns the script of a command such as `bash -c SCRIPT`, or else "".
func shellScript(words []string) string {
	if len(words) != 3 || words[1] != "-c" && words[1] != "-lc" {
		return ""
	}
	folder, name := path.Split(words[0])
	usualFolders := []string{"", "/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"}
	if slices.Contains(usualFolders, folder) && slices.Contains([]string{"sh", "bash", "zsh"}, name) {
		return words[2]
	}
	return ""
}

// announcedBy reports whether a call showed this very command, as its title or among its arguments.
func (r commandRequest) announcedBy(d event.ToolDetail) bool {
	words := append([]string{r.Command}, r.Args...)
	forms := []string{strings.Join(words, " ")}
	if script := shellScript(words); script != "" {
		forms = append(forms, script)
	}
	var input struct {
		Command string `json:"command"`
	}
	_ = json.Unmarshal([]byte(d.Input), &input) // input of another shape shows no command
	return d.Category == "execute" && (slices.Contains(forms, strings.Trim(d.Title, "`")) || slices.Contains(forms, input.Command))
}

func (s *session) useTerminal(method, id string) (work, error) {
	t := s.terminals[id]
	if t == nil || t.call == nil {
		return nil, rpc.Errorf(acpv1.CodeNotFound, "there is no terminal %.40q", id)
	}
	switch method {
	case "terminal/output":
		return t.output, nil
	case "terminal/wait_for_exit":
		return t.wait, nil
	case "terminal/release":
		delete(s.terminals, id)
	}
	t.stop()
	return func(context.Context) (any, error) {
		<-t.done
		return nil, nil
	}, nil
}

func (t *terminal) wait(ctx context.Context) (any, error) {
	select {
	case <-t.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	exit := t.process.Exit()
	if exit.Signal != "" {
		return exitStatus{Signal: &exit.Signal}, nil
	}
	return exitStatus{Code: &exit.Code}, nil
}

func (t *terminal) output(context.Context) (any, error) {
	result := map[string]any{}
	if wake.Closed(t.done) { // checked before the output is read, so that an exit means that the output is complete
		result["exitStatus"], _ = t.wait(context.Background())
	}
	result["output"], result["truncated"] = t.out.Tail()
	return result, nil
}

// stopTerminals ends the commands of a turn that was cancelled.
func (s *session) stopTerminals(turn context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.terminals {
		if t.turn == turn {
			t.stop()
		}
	}
}

// Tools implements [tools.Keeper].
func (w *worker) Tools() *tools.Box {
	if w.lock(context.Background()) != nil {
		return nil
	}
	defer w.unlock()
	if w.session == nil {
		return nil
	}
	return w.session.tools
}
