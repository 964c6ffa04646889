package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"taskhost/cli/follow"
	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

func compareCommand(a *app) *cobra.Command {
	var s sending
	var lanes []string
	var show, keep string
	var landing event.LandOptions
	cmd := &cobra.Command{
		Use:   "compare --with ENGINE[:MODEL] --with ENGINE[:MODEL] PROMPT",
		Short: "Give one prompt to several engines, and keep the best work",
		Long: `Give one prompt to 2 to 4 engines. Each lane is a task in its own git worktree,
and all of them start or none does. When they have ended, a table shows each one's
check, time, usage and changes. --keep then lands one lane and discards the others.

ENGINE is "builtin" or an external agent. A PROVIDER/MODEL alone means the built-in
engine. Ctrl-C cancels every lane. The exit code is 0 if any lane succeeded.`,
		Example: `  taskhost compare --with claude --with codex --check 'make test' 'fix the flaky upload test'
  taskhost compare --with claude:opus --with openai/gpt-5 --mode edit 'speed up the parser'
  taskhost compare --show 7W9YB2CD
  taskhost compare --keep 7W9YB2CD --commit`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&lanes, "with", nil, "add a lane that runs on `ENGINE[:MODEL]`")
	flags.StringVarP(&s.New.Folder, "cwd", "C", "", "work in this `FOLDER`")
	flags.StringVar(&s.New.Title, "title", "", "call the lanes `TITLE`")
	flags.BoolVar(&s.New.WithChanges, "with-changes", false, "start each worktree with your uncommitted changes")
	flags.StringVar(&show, "show", "", "show the comparison that `TASK` is a lane of")
	flags.StringVar(&keep, "keep", "", "land the lane `TASK`, and discard the others")
	flags.BoolVar(&landing.Commit, "commit", false, "with --keep, make one commit of the work")
	flags.StringVar(&landing.Branch, "branch", "", "with --keep, put the work on a new branch `NAME`")
	a.messageFlags(cmd, &s)
	a.yesFlag(cmd)
	for _, name := range []string{"agent", "model", "final"} {
		cobra.CheckErr(flags.MarkHidden(name))
	}
	cmd.MarkFlagsMutuallyExclusive("with", "show", "keep")
	cmd.MarkFlagsOneRequired("with", "show", "keep")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case s.Options.Engine != "" || s.Options.Model != "" || s.final:
			return usagef("compare takes no --agent, --model or --final; give each lane as --with ENGINE[:MODEL]")
		case keep == "" && landing != event.LandOptions{}:
			return usagef("--commit and --branch go with --keep")
		case len(lanes) > 0 != (len(args) > 0):
			return usagef("--with needs a prompt, and --show and --keep take none")
		}
		err := a.compose(cmd.Context(), &s, args)
		if err == nil && s.Type != event.MessagePrompt {
			return usagef("compare takes a prompt, not a command")
		}
		return err
	}
	cmd.RunE = a.onView(func(ctx context.Context, view *follow.View, _ []string) error {
		if len(lanes) > 0 {
			return a.compare(ctx, view, &s, lanes)
		}
		c := view.Client
		task, err := resolve(ctx, c, show+keep)
		if err != nil {
			return err
		}
		if keep != "" {
			return a.keepLane(ctx, c, wire.LandRequest{Receipt: s.Receipt, Task: task, LandOptions: landing})
		}
		comparison, err := client.Call(ctx, c, wire.GetComparison, wire.TaskRequest{Task: task})
		if err != nil {
			return err
		}
		return a.printLanes(comparison.Lanes)
	})
	return cmd
}

// laneOptions reads ENGINE[:MODEL] or PROVIDER/MODEL. A model's name may hold colons of its own.
func laneOptions(text string) event.Options {
	engine, model, _ := strings.Cut(text, ":")
	if strings.Contains(engine, "/") {
		return event.Options{Engine: event.EngineBuiltin, Model: text}
	}
	return event.Options{Engine: engine, Model: model}
}

func (a *app) compare(ctx context.Context, view *follow.View, s *sending, lanes []string) (err error) {
	c := view.Client
	req := wire.CompareRequest{Receipt: s.Receipt, New: s.New, Blocks: s.Blocks, Mentions: s.Mentions, Options: s.Options, Lanes: mapped(lanes, laneOptions)}
	req.New.Folder, err = folderOn(c, s.New.Folder)
	if err != nil {
		return err
	}
	folder, err := client.Call(ctx, c, wire.InspectFolder, wire.FolderRequest{Folder: req.New.Folder})
	if err != nil {
		return err
	}
	req.New.Worktree = folder.Repository
	a.noteUnsentInput(s)
	admitted, err := client.Admit(ctx, c, wire.Compare, req)
	if err != nil {
		return err
	}
	ended, err := a.awaitLanes(ctx, view, admitted.Task, s.detach)
	if view.Interrupted || errors.Is(context.Cause(ctx), follow.ErrInterrupt) {
		a.cancelLanes(ctx, c, admitted.Task)
	}
	if err != nil {
		return err
	}
	if err := a.printLanes(ended); err != nil || s.detach {
		return err
	}
	if req.New.Worktree {
		a.notef("See a lane's work with `taskhost diff TASK`, and take it with `taskhost compare --keep TASK`.")
	}
	if !slices.ContainsFunc(ended, func(l projections.Lane) bool { return l.Outcome == event.Completed && l.Check != event.CheckFailed }) {
		return exitFailed
	}
	return nil
}

// awaitLanes reports on a comparison's lanes until all are idle. On a terminal it also asks their questions.
func (a *app) awaitLanes(ctx context.Context, view *follow.View, task event.ID, detach bool) ([]projections.Lane, error) {
	c := view.Client
	sub, err := c.Watch(ctx)
	if err != nil {
		return nil, err
	}
	defer sub.Close()
	reported := map[event.ID]string{}
	for {
		comparison, err := client.Call(ctx, c, wire.GetComparison, wire.TaskRequest{Task: task})
		if err != nil {
			return nil, err
		}
		lanes := comparison.Lanes
		if detach || !slices.ContainsFunc(lanes, func(l projections.Lane) bool { return l.State != projections.Idle }) {
			return lanes, nil
		}
		for _, lane := range lanes {
			if err := a.reportLane(ctx, view, lane, reported); err != nil {
				return nil, err
			}
		}
		if _, err := sub.Next(ctx); err != nil {
			return nil, err
		}
	}
}

func (a *app) reportLane(ctx context.Context, view *follow.View, lane projections.Lane, reported map[event.ID]string) error {
	id, standing := term.ShortID(lane.Task), term.Standing(term.StyleFor(a.stderr), lane.Summary).Text
	asks := lane.State == projections.Waiting
	if asks && !a.interactive() {
		standing += "; see " + a.program() + " answer " + id
	}
	if reported[lane.Task] != standing || asks && a.interactive() {
		reported[lane.Task] = standing
		a.notef("%d %s (%s): %s", lane.Number, term.Line(lane.Heading), id, standing)
	}
	for asks && a.interactive() && ctx.Err() == nil {
		state, err := stateOf(ctx, view.Client, lane.Task)
		if err != nil || len(state.Questions()) == 0 {
			return err
		}
		if err := view.Answer(ctx, state, state.Questions()[0].ID); err != nil {
			return err
		}
		if view.Interrupted {
			return exitCancelled
		}
	}
	return nil
}

// cancelLanes cancels the run of every lane of a task's comparison, and reports any failure.
func (a *app) cancelLanes(ctx context.Context, c *client.Client, task event.ID) {
	ctx, giveUp := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer giveUp()
	comparison, err := client.Call(ctx, c, wire.GetComparison, wire.TaskRequest{Task: task})
	for _, lane := range comparison.Lanes {
		state, laneErr := stateOf(ctx, c, lane.Task)
		if laneErr == nil && state.Run != nil {
			_, laneErr = client.Call(ctx, c, wire.Cancel, wire.CancelRequest{Task: lane.Task, Message: state.Run.ID()})
		}
		err = errors.Join(err, laneErr)
	}
	if err != nil {
		a.notef("A lane may still be running: %v", err)
	}
}

func (a *app) printLanes(lanes []projections.Lane) error {
	header := []string{"LANE", "TASK", "STATE", "CHECK", "TIME", "USAGE", "CHANGES", "ENGINE"}
	return printList(a, lanes, header, "", func(lane projections.Lane) []term.Cell {
		standing := cmp.Or(string(lane.Verdict), string(lane.Outcome))
		if lane.State != projections.Idle {
			standing = string(lane.State)
		}
		return term.Cells(strconv.Itoa(lane.Number), term.ShortID(lane.Task), standing, cmp.Or(string(lane.Check), "-"),
			lane.Took.Round(100*time.Millisecond).String(), describeUsage(lane.Usage), projections.DescribeWork(lane.Work), lane.Heading)
	})
}

func describeUsage(usage event.Usage) string {
	if usage.Input+usage.Output == 0 {
		return "-"
	}
	return term.Join(fmt.Sprintf("%d in, %d out", usage.Input, usage.Output), term.Spent(&projections.State{Usage: usage}))
}

func (a *app) keepLane(ctx context.Context, c *client.Client, req wire.LandRequest) error {
	comparison, err := client.Call(ctx, c, wire.GetComparison, wire.TaskRequest{Task: req.Task})
	if err != nil {
		return err
	}
	others := term.Count(len(comparison.Lanes)-1, "other lane")
	req.Version, err = a.confirmLanding(ctx, c, req, " That also stops and discards "+others+".")
	if err != nil {
		return err
	}
	admitted, err := client.Admit(ctx, c, wire.Keep, req)
	if err != nil {
		return err
	}
	_, err = a.reportRow(ctx, c, admitted, " The other lanes are discarded.", "land")
	return err
}
