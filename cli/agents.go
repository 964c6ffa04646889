package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/config"
	"taskhost/host/wire"
)

func agentsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agents",
		Short: "List external agents and their sessions, or log in to one",
		Long: `List the external agents that can run a task: those in config.toml, and the
well-known ones on your PATH. Nothing is started or downloaded to find them.`,
		Example: `  taskhost agents
  taskhost run --agent claude 'fix the failing test'
  taskhost agents sessions codex
  taskhost run --agent codex --resume ID 'go on'`,
		Args: cobra.NoArgs,
	}
	a.jsonFlag(cmd)
	cmd.AddCommand(agentSessionsCommand(a), agentLoginCommand(a))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		list, err := callOnce(cmd.Context(), a, wire.Agents, wire.None{})
		if err != nil {
			return err
		}
		const none = "No agents found. Install one, such as claude-agent-acp, codex-acp or opencode, or add [agents.NAME] to config.toml."
		return printList(a, list.Agents, []string{"AGENT", "FROM", "COMMAND"}, none, func(agent wire.AgentInfo) []term.Cell {
			from := map[bool]string{true: "config", false: "PATH"}[agent.Configured]
			return term.Cells(agent.Name, from, term.Join(strings.Join(agent.Command, " "), agent.Transport, agent.Problem))
		})
	}
	return cmd
}

func agentSessionsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "sessions AGENT",
		Short:             "List an agent's own sessions in this folder",
		Long:              "List an agent's own sessions in this folder. Continue one with `taskhost run --agent AGENT --resume ID`.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeAgent(),
	}
	a.jsonFlag(cmd)
	cmd.RunE = a.withPrepared(func(ctx context.Context, c *client.Client, p wire.Preparation, _ []string) error {
		sessions, truncated, err := listSessions(ctx, c, p, "")
		if err != nil {
			return err
		}
		if truncated {
			defer a.notef("%s has more sessions than these %d.", term.Line(p.Agent), len(sessions))
		}
		none := fmt.Sprintf("%s has no sessions in %s.", term.Line(p.Agent), term.Line(term.Path(p.Folder)))
		return printList(a, sessions, []string{"SESSION", "UPDATED", "TITLE"}, none, func(s wire.AgentSession) []term.Cell {
			if updated, err := time.Parse(time.RFC3339, s.Updated); err == nil {
				s.Updated = term.Ago(updated)
			}
			return term.Cells(s.ID, s.Updated, s.Title)
		})
	})
	return cmd
}

func agentLoginCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login AGENT [METHOD]",
		Short: "Have an agent log you in",
		Long: `Have an agent log you in, by one of its own methods. Without METHOD they are
listed. One that needs a terminal runs in this one. The agent keeps the login;
taskhost takes no credentials.`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.completeAgent(),
	}
	a.jsonFlag(cmd)
	cmd.RunE = a.withPrepared(func(ctx context.Context, c *client.Client, p wire.Preparation, args []string) error {
		if len(args) == 1 {
			return a.printAuthMethods(p)
		}
		err := a.logInToAgent(ctx, c, p, args[1])
		if err == nil {
			a.notef("Logged in to %s. Run a message that failed again with `taskhost retry TASK`.", term.Line(p.Agent))
		}
		return err
	})
	return cmd
}

func (a *app) logInToAgent(ctx context.Context, c *client.Client, p wire.Preparation, method string) error {
	i := slices.IndexFunc(p.AuthMethods, func(m wire.AuthMethod) bool { return m.ID == method && len(m.Command) > 0 })
	if i < 0 {
		defer term.StartProgress(a.stderr, "Waiting for "+term.Line(p.Agent)+" to log you in").Stop()
		_, err := client.Call(ctx, c, wire.Authenticate, wire.AuthenticateRequest{Handle: p.Handle, Method: method})
		return err
	}
	conf, err := config.Load(c.Profile().ConfigFile())
	if err != nil {
		return err
	}
	m := p.AuthMethods[i]
	login := exec.Command(m.Command[0], m.Command[1:]...) // Ctrl-C reaches it from the terminal
	login.Env = config.Env(os.Environ()).With(conf.Agents[p.Agent].Env).With(m.Env)
	login.Stdin, login.Stdout, login.Stderr = a.stdin, a.stdout, a.stderr
	if err := login.Run(); err != nil {
		return fmt.Errorf("%s did not log you in: %w", p.Agent, err)
	}
	return nil
}

func canLogIn(m wire.AuthMethod) bool { return m.Type == wire.AuthByAgent || len(m.Command) > 0 }

func (a *app) printAuthMethods(p wire.Preparation) error {
	err := printList(a, p.AuthMethods, []string{"METHOD", "DESCRIPTION"}, "The agent names no method.", func(m wire.AuthMethod) []term.Cell {
		if !canLogIn(m) {
			m.Name += " (not through taskhost)"
		}
		return term.Cells(m.ID, term.Join(m.Name, m.Description))
	})
	if err != nil || a.json {
		return err
	}
	if !slices.ContainsFunc(p.AuthMethods, canLogIn) {
		return fmt.Errorf("%s offers no login that taskhost can start; log in with its own command", p.Agent)
	}
	a.notef("Pick one: taskhost agents login %s METHOD", term.Line(p.Agent))
	return nil
}

// withPrepared starts the agent that a command's first argument names, and runs use on it.
func (a *app) withPrepared(use func(context.Context, *client.Client, wire.Preparation, []string) error) runE {
	return a.onHost(func(ctx context.Context, c *client.Client, args []string) error {
		p, err := a.prepare(ctx, c, args[0], "")
		if err != nil {
			return err
		}
		err = use(ctx, c, p, args)
		// Disconnecting would close the preparation too, but this call also waits until the agent has exited.
		_, _ = client.Call(ctx, c, wire.ClosePrepared, wire.HandleRequest{Handle: p.Handle})
		return err
	})
}

func (a *app) prepare(ctx context.Context, c *client.Client, agent, folder string) (wire.Preparation, error) {
	defer term.StartProgress(a.stderr, "Starting "+term.Line(agent)).Stop()
	return client.Call(ctx, c, wire.Prepare, wire.PrepareRequest{Agent: agent, Folder: folder})
}

// listSessions reads an agent's sessions, to the end or to the page that holds the wanted one.
func listSessions(ctx context.Context, c *client.Client, p wire.Preparation, wanted string) (all []wire.AgentSession, truncated bool, err error) {
	request, followed := wire.SessionsRequest{Handle: p.Handle}, map[string]bool{"": true}
	for {
		page, err := client.Call(ctx, c, wire.AgentSessions, request)
		all = append(all, page.Sessions...)
		if err != nil || followed[page.Next] || slices.ContainsFunc(page.Sessions, func(s wire.AgentSession) bool { return s.ID == wanted }) {
			return all, page.Truncated, err
		}
		request.Cursor, followed[page.Next] = page.Next, true
	}
}

// resumeSession makes a task of one of an agent's own sessions.
func (a *app) resumeSession(ctx context.Context, c *client.Client, session string, task wire.NewTask, options event.Options) (event.ID, error) {
	p, err := a.prepare(ctx, c, options.Engine, task.Folder)
	if err != nil {
		return event.ID{}, err
	}
	listed, _, err := listSessions(ctx, c, p, session)
	if err != nil {
		return event.ID{}, err
	}
	if i := slices.IndexFunc(listed, func(s wire.AgentSession) bool { return s.ID == session && !s.Task.IsZero() }); i >= 0 {
		a.notef("That session is task %s already, which goes on.", term.ShortID(listed[i].Task))
		_, err := client.Call(ctx, c, wire.ClosePrepared, wire.HandleRequest{Handle: p.Handle})
		return listed[i].Task, err
	}
	defer term.StartProgress(a.stderr, "Importing the session").Stop()
	state, err := client.Call(ctx, c, wire.Choose, wire.ChooseRequest{
		Handle: p.Handle, Session: session, Title: task.Title, Worktree: task.Worktree, Options: options,
	})
	return state.Task, err
}
