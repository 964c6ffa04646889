package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/host/client"
	"taskhost/host/config"
	"taskhost/host/ipc"
	"taskhost/host/wire"
)

func doctorCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the set-up",
		Long: `Check the profile, the config, the host, the sandbox, the model and the programs that tasks use.
The exit code is 1 if something must be fixed; what is only missing is a note.`,
		Example:           "  taskhost doctor",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	a.jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		p, err := profile()
		if err != nil {
			return err
		}
		d := &doctor{app: a}
		d.checkProfile(p)
		d.checkConfig(p)
		d.checkHost(cmd.Context(), p)
		d.checkProgram("git", "git", note, "--worktree needs it")
		return d.err
	}
	return cmd
}

// verdict is how a check came out.
type verdict string

const (
	fine    verdict = "ok"
	note    verdict = "note"
	problem verdict = "problem"
)

type doctor struct {
	*app
	err error
}

func (d *doctor) report(v verdict, check, format string, args ...any) {
	detail := fmt.Sprintf(format, args...)
	style := term.StyleFor(d.stdout)
	mark := map[verdict]string{fine: style.Green("✓"), note: style.Yellow("-"), problem: style.Red("✗")}[v]
	var err error
	if d.json {
		err = d.printJSON(map[string]any{"check": check, "status": v, "detail": detail})
	} else {
		err = d.printf("%s %-9s %s", mark, check, term.Line(detail))
	}
	if err != nil {
		d.err = err
	} else if v == problem && d.err == nil {
		d.err = exitFailed
	}
}

func (d *doctor) checkProfile(p ipc.Profile) {
	switch info, err := os.Stat(p.Data); {
	case errors.Is(err, fs.ErrNotExist):
		d.report(fine, "profile", "%s, which is new", p.Data)
	case err != nil:
		d.report(problem, "profile", "%v", err)
	case runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0:
		d.report(note, "profile", "%s is open to other users until a host starts and closes it", p.Data)
	default:
		d.report(fine, "profile", "%s, %s", p.Data, term.Bytes(diskUse(p.Data)))
	}
}

func (d *doctor) checkConfig(p ipc.Profile) {
	conf, err := config.Load(p.ConfigFile())
	if err != nil {
		d.report(problem, "config", "%v", err)
		return
	}
	if _, err := os.Stat(p.ConfigFile()); err != nil {
		d.report(fine, "config", "the defaults; there is no %s", p.ConfigFile())
	} else {
		d.report(fine, "config", "%s", p.ConfigFile())
	}
	for _, name := range slices.Sorted(maps.Keys(conf.MCP)) {
		if command := conf.MCP[name].Command; len(command) > 0 {
			d.checkProgram("mcp", command[0], problem, "mcp."+name+" needs it")
		}
	}
	if _, configured := conf.MCP[config.ComputerServer]; !configured {
		d.checkProgram("computer", conf.Computer().Command[0], note, "--computer needs it")
	}
	if len(conf.Notify) > 0 {
		d.checkProgram("notify", conf.Notify[0], problem, "notify needs it")
	}
}

func (d *doctor) checkProgram(check, program string, missing verdict, why string) {
	if path, err := exec.LookPath(program); err != nil {
		d.report(missing, check, "%s is not on PATH; %s", program, why)
	} else {
		d.report(fine, check, "%s", path)
	}
}

func (d *doctor) checkHost(ctx context.Context, p ipc.Profile) {
	c, err := d.connect(ctx, wire.Observe)
	var host wire.HostStatus
	if err == nil {
		defer c.Close()
		host, err = client.Call(ctx, c, wire.Status, wire.None{})
	}
	switch {
	case err != nil:
		d.report(problem, "host", "%v; see %s", err, p.LogFile())
		return
	case host.Storage != "":
		d.report(problem, "host", "%s", host.Storage)
	case host.Build != client.Version():
		d.report(note, "host", "it is build %s and this is %s; \"taskhost stop\" makes way for this one", host.Build, client.Version())
	default:
		d.report(fine, "host", "pid %d, build %s, account %s", host.PID, host.Build, host.Account)
	}
	d.checkSandbox(ctx, c)
	d.checkModel(ctx, c)
	d.checkAgents(ctx, c)
}

func (d *doctor) checkSandbox(ctx context.Context, c *client.Client) {
	support, err := client.Call(ctx, c, wire.Sandbox, wire.None{})
	switch {
	case err != nil:
		d.report(note, "sandbox", "%v", err)
	case support.Level == "full":
		d.report(fine, "sandbox", "%s; its probes passed", support.Enforcer)
	case support.Level == "read-only":
		d.report(note, "sandbox", "only for read-only commands, by %s, so edit asks before any other (%s). For all of it, %s",
			support.Enforcer, support.Why, support.Cure)
	default:
		d.report(note, "sandbox", "none, so commands need permission (%s). To get one, %s", support.Why, support.Cure)
	}
}

func (d *doctor) checkModel(ctx context.Context, c *client.Client) {
	progress := term.StartProgress(d.stderr, "Asking the providers")
	result, err := client.Call(ctx, c, wire.Settings, wire.SettingsRequest{Refresh: true})
	progress.Stop()
	var chosen []string
	for _, s := range result.Settings {
		if s.Current != "" {
			chosen = append(chosen, strings.ToLower(s.Name)+" "+s.Current)
		}
	}
	switch {
	case err != nil:
		d.report(problem, "model", "%v", err)
	case result.Problem != "":
		d.report(problem, "model", "%s", result.Problem)
	default:
		d.report(fine, "model", "%s", strings.Join(chosen, ", "))
	}
}

func (d *doctor) checkAgents(ctx context.Context, c *client.Client) {
	list, err := client.Call(ctx, c, wire.Agents, wire.None{})
	if err != nil {
		d.report(problem, "agent", "%v", err)
	}
	for _, agent := range list.Agents {
		if agent.Problem != "" {
			d.report(problem, "agent", "%s: %s", agent.Name, agent.Problem)
		} else {
			d.report(fine, "agent", "%s: %s", agent.Name, strings.Join(agent.Command, " "))
		}
	}
}
