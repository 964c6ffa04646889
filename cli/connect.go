package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/ipc"
	"taskhost/host/wire"
	"taskhost/projections"
)

// profile returns this process's profile, without creating it.
func profile() (ipc.Profile, error) { return ipc.FindProfile(os.Getenv) }

func (a *app) clientOptions(scopes ...wire.Scope) client.Options {
	return client.Options{Name: term.Client, Scopes: scopes, Start: true, Host: a.host, Folder: a.cwd, Prompts: a.isFar() && term.Is(a.stderr)}
}

// connect joins the host, starting one if there is none. With no scopes the
// client may observe and drive tasks.
func (a *app) connect(ctx context.Context, scopes ...wire.Scope) (*client.Client, error) {
	return client.Connect(ctx, a.clientOptions(scopes...))
}

// connectTask joins the host and resolves a TASK argument.
func (a *app) connectTask(ctx context.Context, text string, scopes ...wire.Scope) (*client.Client, event.ID, error) {
	c, err := a.connect(ctx, scopes...)
	if err != nil {
		return nil, event.ID{}, err
	}
	task, err := resolve(ctx, c, text)
	if err != nil {
		c.Close()
		return nil, event.ID{}, err
	}
	return c, task, nil
}

// onTask makes the body of a command whose first argument is a TASK. The body gets the arguments after that.
func (a *app) onTask(body func(context.Context, *client.Client, event.ID, []string) error, scopes ...wire.Scope) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, task, err := a.connectTask(cmd.Context(), args[0], scopes...)
		if err != nil {
			return err
		}
		defer c.Close()
		return body(cmd.Context(), c, task, args[1:])
	}
}

// callOnce joins the host for one request.
func callOnce[P, R any](ctx context.Context, a *app, m wire.Method[P, R], request P) (result R, err error) {
	c, err := a.connect(ctx, m.Scope)
	if err != nil {
		return result, err
	}
	defer c.Close()
	return client.Call(ctx, c, m, request)
}

// resolve returns the task that a TASK argument means. A whole id is left for
// the request itself to judge, which can tell a deleted task from an unknown one.
func resolve(ctx context.Context, c *client.Client, text string) (event.ID, error) {
	if task, err := event.ParseID(text); err == nil && !task.IsZero() {
		return task, nil
	}
	found, err := client.Call(ctx, c, wire.Resolve, wire.ResolveRequest{Text: text})
	return found.Task, err
}

// stateOf returns a task as it is now.
func stateOf(ctx context.Context, c *client.Client, task event.ID) (projections.State, error) {
	snapshot, err := client.Call(ctx, c, wire.GetSnapshot, wire.SnapshotRequest{Task: task})
	return snapshot.State, err
}

// names reports whether text is an id, or the start or the end of it.
func names(text string, id event.ID) bool {
	text = strings.ToUpper(text)
	return text != "" && (strings.HasPrefix(id.String(), text) || strings.HasSuffix(id.String(), text))
}

// named returns the one item whose id text names.
func named[T any](text, noun string, items []T, id func(T) event.ID) (T, error) {
	var found []T
	for _, item := range items {
		if names(text, id(item)) {
			found = append(found, item)
		}
	}
	var none T
	switch len(found) {
	case 0:
		return none, fmt.Errorf("the task has no %s %q", noun, text)
	case 1:
		return found[0], nil
	}
	return none, fmt.Errorf("%q matches %s; give more of the id", text, term.Count(len(found), noun))
}

// completeTask completes a command's first argument to the id of a recent task.
func (a *app) completeTask(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	if len(args) > 0 {
		return nil, directive
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	list, err := callOnce(ctx, a, wire.List, wire.ListRequest{WaitingFirst: true})
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var ids []cobra.Completion
	for _, t := range list.Tasks {
		for _, id := range []string{term.ShortID(t.Task), t.Task.String()} {
			if strings.HasPrefix(id, strings.ToUpper(typed)) {
				ids = append(ids, cobra.CompletionWithDesc(typed+id[len(typed):], term.Line(t.Title)))
				break
			}
		}
	}
	return ids, directive
}

// receiptFlag gives cmd --receipt, which makes its request safe to repeat.
func receiptFlag(cmd *cobra.Command, receipt *event.ID) {
	cmd.Flags().Func("receipt", "make the command safe to repeat, under this `ULID`", func(text string) (err error) {
		*receipt, err = event.ParseID(text)
		if err == nil && receipt.IsZero() {
			err = errors.New("a receipt cannot be all zeros")
		}
		return err
	})
}
