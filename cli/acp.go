package cli

import (
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"taskhost/cli/acp"
	"taskhost/cli/term"
	"taskhost/host/ipc"
	"taskhost/host/rpc"
	"taskhost/host/wire"
)

func acpCommand(a *app) *cobra.Command {
	var config acp.Config
	var login bool
	cmd := &cobra.Command{
		Use:   "acp",
		Short: "Serve an editor over the Agent Client Protocol",
		Long: `Serve one editor over the Agent Client Protocol, on standard input and output.
An editor runs this command itself. Its sessions are tasks, and closing it only
detaches. The flags apply to the tasks that it creates.`,
		Example: `  acpx --agent 'taskhost acp' 'hello'

  # In Zed's settings.json:
  {"agent_servers": {"taskhost": {"type": "custom", "command": "taskhost", "args": ["acp"]}}}`,
		Args:        cobra.NoArgs,
		Annotations: startsAtOnce,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if login {
				return a.login(cmd.Context(), wire.LoginRequest{})
			}
			config.Client.Host, config.Client.Folder = a.host, a.cwd
			if a.isFar() {
				config.Far = true
			} else if a.cwd != "" {
				return usagef("--cwd is for a session on another machine; an editor names its own folder")
			} else {
				config.Client.Spawner = ipc.SpawnAhead(os.Getenv)
			}
			if term.Is(a.stdin) {
				a.notef("taskhost acp waits for an editor's JSON-RPC. To talk to a task yourself, use `taskhost run`.")
			}
			// The adapter is a relay, so a second thread would only be woken to be handed the work.
			// One thread saves about 5% of the CPU time of paced streams; see docs/performance.md.
			// The change stops the world, so it waits until start-up is over.
			defer time.AfterFunc(100*time.Millisecond, func() { runtime.GOMAXPROCS(1) }).Stop()
			in, restoreIn := acp.Pollable(a.stdin)
			defer restoreIn()
			out, restoreOut := acp.Pollable(a.stdout)
			defer restoreOut()
			return acp.Serve(cmd.Context(), rpc.Direct(in), rpc.Direct(out), config)
		},
	}
	cmd.Flags().StringVar(&a.cwd, "cwd", a.cwd, "with --host, the `FOLDER` there that stands for the editor's")
	a.optionFlags(cmd, &config.Options)
	cmd.Flags().BoolVar(&login, acp.LoginFlag, false, "do what \"taskhost login\" does; an editor adds this to log in")
	return cmd
}
