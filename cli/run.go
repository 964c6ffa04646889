package cli

import (
	"github.com/spf13/cobra"

	"taskhost/cli/follow"
	"taskhost/cli/term"
)

func runCommand(a *app) *cobra.Command {
	var s sending
	var latest, stay bool
	var session string
	cmd := &cobra.Command{
		Use:   "run [PROMPT]",
		Short: "Start a task and stream its run, or start a conversation",
		Long: `Start a task in this folder and stream its run. With no prompt, start a conversation,
as plain "taskhost" does.

A prompt of "-" reads standard input, @path attaches a file, and "!command" runs a
command without a model.
The reply goes to standard output and progress to standard error. Ctrl-C cancels
the run; closing the terminal only detaches from it.`,
		Example: `  taskhost run
  taskhost run 'why does make test fail?'
  git diff | taskhost run --mode read-only 'review this change:' -
  taskhost run --continue 'now add a test for it'
  taskhost run --worktree --check 'make test' --detach 'upgrade the dependencies'
  taskhost run --attach screenshot.png 'why is this button cut off?'`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := cmd.Flags()
	flags.StringVarP(&s.New.Folder, "cwd", "C", "", "work in this `FOLDER`")
	flags.StringArrayVar(&s.New.Folders, "also", nil, "let tools use this `FOLDER` too")
	flags.StringVar(&s.New.Title, "title", "", "call the task `TITLE`")
	flags.BoolVar(&s.New.Worktree, "worktree", false, "give the task its own git worktree and branch")
	flags.BoolVar(&s.New.WithChanges, "with-changes", false, "start the --worktree with your uncommitted changes")
	flags.BoolVarP(&latest, "continue", "c", false, "go on with this folder's latest task")
	flags.StringVar(&session, "resume", "", "go on with the --agent's own session `ID`, importing its history")
	flags.BoolVarP(&stay, "interactive", "i", false, "send the prompt, and stay in a conversation")
	a.messageFlags(cmd, &s)
	for _, name := range []string{"also", "title", "worktree", "resume"} {
		cmd.MarkFlagsMutuallyExclusive("continue", name)
	}
	// Choosing a session is not one admission with the message, so it cannot be repeated safely.
	cmd.MarkFlagsMutuallyExclusive("resume", "receipt")
	cmd.MarkFlagsMutuallyExclusive("resume", "also")
	cmd.MarkFlagsMutuallyExclusive("resume", "with-changes")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx := cmd.Context()
		talk := len(args) == 0 || stay
		// With a prompt, standard input may be part of it, and the keys come from the terminal all the same.
		onTerminal := a.interactive() || len(args) > 0 && !a.json && term.Is(a.stdout) && term.Is(a.stderr)
		switch {
		case talk && !onTerminal:
			return usagef(`give a prompt, or "-" to read one from standard input; a conversation needs a terminal`)
		case talk && (s.detach || s.final || s.Options.TimeoutMS > 0 || !s.Receipt.IsZero()):
			return usagef("--detach, --final, --timeout and --receipt are for one prompt, not for a conversation")
		}
		if s.New.WithChanges && !s.New.Worktree {
			return usagef("--with-changes needs --worktree")
		}
		if session != "" && s.Options.Engine == "" {
			return usagef("--resume needs --agent, to say whose session it is")
		}
		if _, err := folderOf(s.New.Folder); err != nil && !a.isFar() {
			return err // No host is started for a command that cannot work.
		}
		if err := a.compose(ctx, &s, args); err != nil {
			return err
		}
		view, err := a.view(ctx)
		if err != nil {
			return err
		}
		defer view.Client.Close()
		here, _ := view.Client.Abs(s.New.Folder) // Links are not resolved, because an editor stores the path as it is spelt.
		folder, err := folderOn(view.Client, s.New.Folder)
		if err != nil {
			return err
		}
		// The default folder is not sent, so that repeating a receipt from another folder is no conflict.
		if talk || s.New.Folder != "" {
			s.New.Folder = folder
		}
		s.New.Folders, err = foldersOn(view.Client, s.New.Folders)
		if err != nil {
			return err
		}
		if latest {
			s.Task, err = latestTask(ctx, view.Client, here)
		} else if session != "" {
			s.Task, err = a.resumeSession(ctx, view.Client, session, s.New, s.Options)
		}
		if err != nil {
			return err
		}
		if talk {
			a.noteUnsentInput(&s)
			return a.converse(ctx, view, follow.Conversation{Watching: follow.Watching{Task: s.Task}, New: s.New, Options: s.Options, First: s.SendRequest})
		}
		return a.send(ctx, view, &s)
	}
	return cmd
}
