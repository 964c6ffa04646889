package cli

import (
	"context"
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

// runE is the body of a command.
type runE = func(*cobra.Command, []string) error

// onHost makes a command's body that runs with a connection to the host.
// Arguments are checked earlier, in PreRunE, so that a mistake starts no host.
func (a *app) onHost(body func(context.Context, *client.Client, []string) error, scopes ...wire.Scope) runE {
	return func(cmd *cobra.Command, args []string) error {
		c, err := a.connect(cmd.Context(), scopes...)
		if err != nil {
			return err
		}
		defer c.Close()
		return body(cmd.Context(), c, args)
	}
}

// onTask is [app.onHost] for a command whose first argument is a TASK. The body gets the arguments after that.
func (a *app) onTask(body func(context.Context, *client.Client, event.ID, []string) error, scopes ...wire.Scope) runE {
	return a.onHost(func(ctx context.Context, c *client.Client, args []string) error {
		task, err := resolve(ctx, c, args[0])
		if err != nil {
			return err
		}
		return body(ctx, c, task, args[1:])
	}, scopes...)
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

// resolve returns the task that a TASK argument means. A whole id is not looked up,
// because the request that follows can tell a deleted task from an unknown one.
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

// named returns the one item whose id starts or ends with text.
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
