package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"taskhost/cli/follow"
	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

func sendCommand(a *app) *cobra.Command {
	var s sending
	var steer bool
	cmd := &cobra.Command{
		Use:   "send TASK PROMPT",
		Short: "Send a task its next message and stream the run",
		Long: `Send a task its next message and stream the run. If the task is busy the message
waits its turn, or with --steer reaches the model at the next step of the run.

A prompt of "-" reads standard input, "!command" runs a command without a model,
and "/compact" summarizes the context. Options stay with the task.`,
		Example: `  taskhost send 7W9YB2CD 'now update the changelog'
  taskhost send 7W9YB2CD --steer 'leave the vendored code alone'
  taskhost send 7W9YB2CD '!go test ./...'`,
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: a.completeTask(),
	}
	cmd.Flags().BoolVar(&steer, "steer", false, "join the run under way instead of queueing")
	a.messageFlags(cmd, &s)
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if steer {
			s.Type = event.MessageSteer
		}
		err := a.compose(cmd.Context(), &s, args[1:])
		if err == nil && steer && s.Type != event.MessageSteer {
			return usagef("only a prompt can steer a run")
		}
		return err
	}
	cmd.RunE = a.onView(func(ctx context.Context, view *follow.View, args []string) (err error) {
		s.Task, err = resolve(ctx, view.Client, args[0])
		if err != nil {
			return err
		}
		return a.send(ctx, view, &s)
	})
	return cmd
}

// sending is a message as the command line describes it.
type sending struct {
	wire.SendRequest
	files  []string
	detach bool
	final  bool
	// ignoresInput says that the prompt has no "-", and that the person has not been told.
	ignoresInput bool
}

func (a *app) messageFlags(cmd *cobra.Command, s *sending) {
	cmd.Flags().StringArrayVarP(&s.files, "attach", "f", nil, "attach an image or another `FILE`")
	a.runFlags(cmd, s)
}

// runFlags gives cmd the flags of every command that leads to a run.
func (a *app) runFlags(cmd *cobra.Command, s *sending) {
	a.optionFlags(cmd, &s.Options)
	a.tuningFlags(cmd, &s.Options)
	receiptFlag(cmd, &s.Receipt)
	cmd.Flags().BoolVarP(&s.detach, "detach", "d", false, "print the task's id and return without waiting")
	cmd.Flags().BoolVar(&s.final, "final", false, "print only the last reply, once the run has completed")
	cmd.Flags().Func("timeout", "stop the run after this `DURATION`, such as 90s or 10m", func(text string) error {
		limit, err := time.ParseDuration(text)
		if err != nil || limit < time.Millisecond {
			return errors.New("write a duration such as 90s, 10m or 2h")
		}
		s.Options.TimeoutMS = limit.Milliseconds()
		return nil
	})
	cmd.MarkFlagsMutuallyExclusive("final", "detach")
	a.jsonFlag(cmd)
}

// compose makes the message from its words and files. What comes from standard
// input is always a prompt, whatever it starts with.
func (a *app) compose(ctx context.Context, s *sending, words []string) error {
	var attachments []event.Block
	for _, path := range s.files {
		block, err := follow.Attachment(path)
		if err != nil {
			return err
		}
		attachments = append(attachments, block)
	}
	typed, promptType := strings.Join(words, " "), cmp.Or(s.Type, event.MessagePrompt) // It may be a steer.
	s.SetTyped(typed, attachments)
	s.ignoresInput = len(words) > 0
	if i := slices.Index(words, "-"); i >= 0 && s.Type != event.MessageShell {
		input, err := a.readInput(ctx, wire.MaxMessageBytes)
		if err != nil {
			return err
		}
		parts := []string{strings.Join(words[:i], " "), input, strings.Join(words[i+1:], " ")}
		s.SetText(strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), "\n\n"), attachments)
		s.Type, s.ignoresInput = promptType, false
	}
	switch {
	case !utf8.ValidString(typed):
		return usagef("the prompt is not UTF-8 text")
	case s.Type != promptType && len(attachments) > 0:
		return usagef("only a prompt can have attachments")
	case len(s.Blocks) == 0 && len(words) > 0 && s.Type != event.MessageCompact:
		return usagef("the prompt is empty")
	}
	return nil
}

// noteUnsentInput warns if something was piped in but the prompt has no "-". Such input
// is never read, because a script may run taskhost inside a "while read" loop.
func (a *app) noteUnsentInput(s *sending) {
	if s.ignoresInput && term.HoldsInput(a.stdin) {
		s.ignoresInput = false
		a.notef(`Standard input was not sent. To send it, add "-" to the prompt; to silence this, use </dev/null.`)
	}
}

func (a *app) send(ctx context.Context, view *follow.View, s *sending) error {
	if !s.Task.IsZero() {
		s.New = wire.NewTask{}
	}
	a.noteUnsentInput(s)
	defer a.noteUnsentInput(s) // the other end of a pipe may be slow
	return a.startRun(ctx, view, s, func(ctx context.Context) (wire.Admission, error) {
		return client.Admit(ctx, view.Client, wire.Send, s.SendRequest)
	})
}

// startRun admits a message and follows its run, unless told to detach.
func (a *app) startRun(ctx context.Context, view *follow.View, s *sending, admit func(context.Context) (wire.Admission, error)) error {
	var before projections.State
	if !s.Task.IsZero() && !s.detach {
		// If the task cannot be read, the admission gives the better reason.
		before, _ = stateOf(ctx, view.Client, s.Task)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// A signal waits a moment for the answer, so that Ctrl-C knows what there is to cancel.
	patient, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(3*time.Second, giveUp) })()
	admitted, err := admit(patient)
	switch {
	case err != nil:
		return err
	case s.detach && a.json:
		return a.printJSON(admitted)
	case s.detach:
		err = a.printf("%s", admitted.Task)
		if term.Is(a.stderr) {
			a.notef("Follow it with: %s attach %s", a.program(), term.ShortID(admitted.Task))
		}
		return err
	}
	view.Final = s.final
	switch end, err := view.Message(ctx, before, admitted); {
	case err != nil:
		return err
	case end == nil && view.Interrupted, end != nil && end.Outcome == event.Cancelled:
		return exitCancelled
	case end == nil, end.Outcome == event.Completed:
		return nil
	case end.Reason == event.ReasonTimeout:
		return exitTimedOut
	}
	return exitFailed
}
