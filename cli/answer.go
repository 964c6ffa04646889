package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"taskhost/cli/follow"
	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

func answerCommand(a *app) *cobra.Command {
	var req wire.AnswerRequest
	var which, values, reason string
	cmd := &cobra.Command{
		Use:   "answer TASK [CHOICE | NAME=VALUE...]",
		Short: "Answer the permission request or form that a task waits on",
		Long: `Answer the permission request or form that a task waits on. With no answer given,
it asks you on a terminal, and elsewhere lists the open questions.

CHOICE is allow, always, deny, never, or a choice's number or id, such as prefix
or project. A form takes a NAME=VALUE for each field, with commas between several values.`,
		Example: `  taskhost answer 7W9YB2CD
  taskhost answer 7W9YB2CD allow
  taskhost answer 7W9YB2CD deny --reason 'Use the staging database'
  taskhost answer 7W9YB2CD database=postgres replicas=3`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeTask(),
	}
	cmd.Flags().StringVar(&which, "question", "", "answer the question with this `ID`, not the oldest")
	cmd.Flags().StringVar(&values, "values", "", "fill in the form from a `JSON` object")
	cmd.Flags().BoolVar(&req.Declined, "decline", false, "leave the form unanswered, or deny the request")
	cmd.Flags().StringVar(&reason, "reason", "", "tell the model why you deny the request, in `TEXT`; the rest of its reply's calls are skipped")
	cmd.MarkFlagsMutuallyExclusive("values", "decline")
	receiptFlag(cmd, &req.Receipt)
	a.jsonFlag(cmd)
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if len(args) > 1 && (req.Declined || values != "") {
			return usagef("give the answer either as arguments or with a flag")
		}
		return nil
	}
	cmd.RunE = a.onView(func(ctx context.Context, view *follow.View, args []string) error {
		words, flagged := args[1:], req.Declined || values != ""
		if reason != "" && !flagged && len(words) == 0 {
			words = []string{"deny"}
		}
		task, err := resolve(ctx, view.Client, args[0])
		if err != nil {
			return err
		}
		snapshot, err := client.Call(ctx, view.Client, wire.GetSnapshot, wire.SnapshotRequest{Task: task, Rows: 200})
		if err != nil {
			return err
		}
		if !flagged && len(words) == 0 && !a.interactive() {
			return a.printQuestions(&snapshot.State)
		}
		q, err := questionFor(snapshot.Timeline(), which, req.Receipt)
		if err != nil {
			return err
		}
		if !flagged && len(words) == 0 {
			return view.Answer(ctx, snapshot.State, q.ID)
		}
		req.Answer, err = answerTo(q, words, values, req.Declined)
		if err != nil {
			return usageError{err}
		}
		req.Task, req.Question, req.Reason = task, q.ID, reason
		admitted, err := client.Admit(ctx, view.Client, wire.Answer, req)
		switch {
		case err != nil:
			return err
		case a.json:
			return a.printJSON(admitted)
		}
		a.notef("Answered: %s", term.Truncate(term.Line(q.Text), 200))
		return nil
	})
	return cmd
}

// questionFor finds the question to answer. A question that is already settled
// can still be named, so that the host can say who answered it first, or repeat
// its answer to a repeated receipt.
func questionFor(t *projections.Timeline, which string, receipt event.ID) (projections.Question, error) {
	var all []projections.Question
	for _, row := range t.Rows {
		if row.Question != nil {
			all = append(all, *row.Question)
		}
	}
	switch open := t.Questions(); {
	case which != "":
		return named(which, "recent question", all, func(q projections.Question) event.ID { return q.ID })
	case !receipt.IsZero():
		return projections.Question{}, usagef("--receipt needs --question, or a repeat could answer the next one")
	case len(open) == 0:
		return projections.Question{}, errors.New("the task is not waiting for an answer")
	default:
		return open[0], nil
	}
}

func answerTo(q projections.Question, words []string, values string, decline bool) (event.Answer, error) {
	switch {
	case q.IsForm() && decline:
		return event.Answer{Declined: true}, nil
	case q.IsForm() && values == "":
		filled, err := fill(q.Schema, words)
		return event.Answer{Values: filled}, err
	case q.IsForm():
		if object := map[string]any{}; json.Unmarshal([]byte(values), &object) != nil {
			return event.Answer{}, errors.New("--values takes a JSON object")
		}
		return event.Answer{Values: json.RawMessage(values)}, nil
	case decline:
		words = []string{"deny"}
	}
	choice, err := term.Choose(q.Choices, strings.Join(words, " "))
	return event.Answer{Choice: choice.ID}, err
}

// fill reads NAME=VALUE words. The only field of a form needs no name.
func fill(schema json.RawMessage, words []string) (json.RawMessage, error) {
	fields, err := term.Fields(schema)
	if err != nil {
		return nil, err
	}
	if len(fields) == 1 && !strings.HasPrefix(words[0], fields[0].Name+"=") {
		words = []string{fields[0].Name + "=" + strings.Join(words, " ")}
	}
	typed := map[string]string{}
	for _, word := range words {
		name, value, ok := strings.Cut(word, "=")
		if !ok || !slices.ContainsFunc(fields, func(f term.Field) bool { return f.Name == name }) {
			return nil, fmt.Errorf("%q is not NAME=VALUE for a field of the form; leave out the answer to see them", word)
		}
		typed[name] = value
	}
	values := map[string]any{}
	for _, f := range fields {
		value, err := f.Parse(typed[f.Name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		if value != nil {
			values[f.Name] = value
		}
	}
	return json.Marshal(values)
}

func (a *app) printQuestions(state *projections.State) error {
	type asked struct {
		Task event.ID `json:"task"`
		projections.Question
	}
	page, open := term.NewPage(a.stdout), state.Questions()
	if len(open) == 0 {
		a.notef("The task is not waiting for an answer.")
	}
	if a.json {
		return printJSONLines(a, mapped(open, func(q projections.Question) asked { return asked{state.Task, q} }))
	}
	for _, q := range open {
		page.Print(follow.Instructions(a.program(), page, state, q)...)
	}
	return page.Draw(term.Frame{})
}
