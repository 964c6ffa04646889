package cli

import (
	"context"

	"github.com/spf13/cobra"

	"taskhost/cli/follow"
	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
)

func attachCommand(a *app) *cobra.Command {
	var w follow.Watching
	cmd := &cobra.Command{
		Use:   "attach [TASK]",
		Short: "Follow a task and, on a terminal, talk to it",
		Long: `Show a task's latest turns, follow it and, on a terminal, talk to it.
Leaving only detaches. With --json it prints every event from the first.
With no TASK it offers a list on a terminal, and otherwise takes this folder's latest.`,
		Example: `  taskhost attach 7W9YB2CD
  taskhost attach 7W9YB2CD --until-idle && notify-send done
  taskhost attach 7W9YB2CD --json --from 42:01JGXQ4E8N6Z3V5T7W9YB2CDKM`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeTask(),
	}
	cmd.Flags().Func("from", "start after this `CURSOR`: an event's REVISION:RECEIPT, or 0 for the start", func(text string) error {
		cursor, err := event.ParseCursor(text)
		w.From = &cursor
		return err
	})
	cmd.Flags().BoolVar(&w.UntilIdle, "until-idle", false, "only follow, and leave once the task has nothing left to run")
	a.jsonFlag(cmd)
	cmd.RunE = a.onView(func(ctx context.Context, view *follow.View, args []string) (err error) {
		talk := a.interactive() && !w.UntilIdle
		switch {
		case len(args) > 0:
			w.Task, err = resolve(ctx, view.Client, args[0])
		case talk && w.From == nil:
			return a.converse(ctx, view, follow.Conversation{PickTask: true})
		default:
			w.Task, err = latestHere(ctx, view.Client)
		}
		if err != nil {
			return err
		}
		if talk {
			return a.converse(ctx, view, follow.Conversation{Watching: w})
		}
		err = view.Watch(ctx, w)
		if err == nil && w.UntilIdle && view.Interrupted {
			return exitCancelled
		}
		return err
	})
	return cmd
}

// converse holds a conversation. A task that it starts works in this folder, unless told another.
func (a *app) converse(ctx context.Context, view *follow.View, c follow.Conversation) error {
	if c.New.Folder == "" {
		c.New.Folder, _ = folderOn(view.Client, ".") // the host refuses a folder that has gone
	}
	c.Administer = func(ctx context.Context) (*client.Client, error) { return a.connect(ctx, wire.Administer) }
	return view.Converse(ctx, c)
}

// interactive reports whether a person types at this command and reads its output.
func (a *app) interactive() bool {
	return !a.json && term.Is(a.stdin) && term.Is(a.stdout) && term.Is(a.stderr)
}

// view joins the host as a client that shows a task live.
func (a *app) view(ctx context.Context) (*follow.View, error) {
	notices := make(chan wire.Notice, 16)
	opts, asks := a.clientOptions(), !a.json && term.Is(a.stderr)
	// A folder is stored with its links resolved, so that any path to it finds its tasks.
	// If the folder has been removed, attaching still works. The host refuses to create a task there.
	if !a.isFar() {
		opts.Folder, _ = folderOf(".")
	}
	opts.Answers = wire.Answers{Permissions: asks, Forms: asks}
	opts.OnNotice = func(n wire.Notice) {
		select {
		case notices <- n:
		default:
		}
	}
	c, err := client.Connect(ctx, opts)
	return &follow.View{Client: c, Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr, JSON: a.json, Notices: notices, Program: a.program()}, err
}

// onView is [app.onHost] for a command that shows a task live.
func (a *app) onView(body func(context.Context, *follow.View, []string) error) runE {
	return func(cmd *cobra.Command, args []string) error {
		view, err := a.view(cmd.Context())
		if err != nil {
			return err
		}
		defer view.Client.Close()
		return body(cmd.Context(), view, args)
	}
}
