package cli

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"taskhost/cli/desktop"
	"taskhost/cli/term"
	"taskhost/host/config"
	"taskhost/host/wire"
)

// desktopLinger outlasts a reload and a page's attempts to reconnect.
const desktopLinger = 30 * time.Second

// frontPort is where a front finds the desktop, unless --port says otherwise.
const frontPort = 7420

func desktopCommand(a *app) *cobra.Command {
	var front string
	var noOpen bool
	var port uint16
	cmd := &cobra.Command{
		Use:   "desktop",
		Short: "Open every task in a window",
		Long: `Open every task in a window: live conversations, an inbox, Compare and the debugger.

The page is served on loopback, at an address that holds this launch's secret.
Closing the window only detaches; running work goes on.

With --url it also serves paired devices, through your own HTTPS front such as
"tailscale serve" or Caddy. It then opens no window, and serves until stopped.`,
		Example: `  taskhost desktop
  taskhost desktop --no-open --port 7777   # for ssh -L 7777:127.0.0.1:7777
  taskhost desktop --url https://desk.example.ts.net   # then: taskhost pair`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts := desktop.Options{Port: int(port), Linger: desktopLinger}
			opts.Client.Host = config.ThisMachine
			// A config that cannot be read is reported by the page, when it is needed.
			opts.Machines, _ = configuredMachines()
			if a.isFar() && !slices.Contains(opts.Machines, a.host) {
				opts.Machines = append(opts.Machines, a.host)
			}
			if cmd.Flags().Changed("url") {
				address, err := wire.ParseAddress(front)
				if err != nil {
					return usageError{err}
				}
				opts.Front, noOpen = address, true
				if !cmd.Flags().Changed("port") {
					opts.Port = frontPort
				}
			}
			if noOpen {
				opts.Linger = 0
			}
			d, err := desktop.Listen(cmd.Context(), opts)
			if err != nil {
				return err
			}
			if opts.Front != "" {
				// A service's output goes to a journal, which is no place for the owner's secret address.
				a.notef("Serving %s. Point its front at %s, and run \"taskhost pair\".", opts.Front, d.Origin())
				if !term.Is(a.stdout) {
					return d.Serve(cmd.Context())
				}
			}
			var window sync.WaitGroup
			defer window.Wait()
			ctx, cancel := context.WithCancel(cmd.Context())
			defer cancel()
			if err := a.printf("%s", d.URL()); err != nil {
				cancel()
			} else if !noOpen {
				window.Go(func() {
					if err := desktop.OpenWindow(ctx, d.URL()); err != nil {
						a.notef("No window could be opened (%s). Open the address above in a browser.", term.Line(err.Error()))
					}
				})
			}
			return d.Serve(ctx)
		},
	}
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "only print the address, and serve until stopped")
	cmd.Flags().Uint16Var(&port, "port", 0, "serve on this `PORT` of 127.0.0.1 (default: a free one, or 7420 with --url)")
	cmd.Flags().StringVar(&front, "url", "", "serve paired devices too, behind the HTTPS front at this `ADDRESS`")
	return cmd
}
