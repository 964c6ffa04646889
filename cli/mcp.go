package cli

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"taskhost/cli/desktop"
	"taskhost/cli/term"
	"taskhost/host/agent/mcp"
	"taskhost/host/agent/model/provider"
	"taskhost/host/config"
)

func mcpCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Log in to a remote MCP server, or out of it",
		Example: `  taskhost mcp login tracker
  taskhost mcp logout tracker`,
	}
	cmd.AddCommand(mcpLoginCommand(a), mcpLogoutCommand(a))
	return cmd
}

// mcpLoginCommand logs in from this process and not from the host, because the browser has to come back to a port of ours.
func mcpLoginCommand(a *app) *cobra.Command {
	var login mcp.Login
	var secretVariable string
	cmd := &cobra.Command{
		Use:   "login SERVER",
		Short: "Log in to a remote MCP server in your browser",
		Long: `Log in to a remote MCP server in your browser, with OAuth. SERVER is its name in
config.toml, or its URL. The login is stored outside the log, and tasks renew it.`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&login.ClientID, "client-id", "", "log in as the client `ID` that you registered with the server")
	cmd.Flags().StringVar(&secretVariable, "client-secret-env", "", "take that client's secret from the variable `NAME`")
	cmd.Flags().Uint16Var(&login.Port, "port", 0, "send the browser back to http://127.0.0.1:`PORT`/callback")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		login.Server, login.Folder, err = findMCPServer(args[0])
		if err != nil {
			return err
		}
		login.ClientSecret = os.Getenv(secretVariable)
		if secretVariable != "" && (login.ClientSecret == "" || login.ClientID == "") {
			return usagef("--client-secret-env needs --client-id, and a variable that is set")
		}
		login.HTTP, err = new(provider.Client).HTTP(os.Environ())
		if err != nil {
			return err
		}
		ctx, closePage := context.WithCancel(cmd.Context())
		var browser sync.WaitGroup
		defer browser.Wait()
		defer closePage()
		login.Show = func(address string) {
			a.notef("Log in at this page:\n%s", term.Line(address))
			if term.Is(a.stderr) {
				browser.Go(func() { _ = desktop.OpenPage(ctx, address) }) // Without a browser, the person has the address.
			}
		}
		if err := login.Run(ctx); err != nil {
			return fmt.Errorf("log in to %s: %w", args[0], err)
		}
		a.notef("Logged in. Each task's next run has the server's tools.")
		return nil
	}
	return cmd
}

func mcpLogoutCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "logout SERVER",
		Short: "Forget the login to a remote MCP server",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			server, folder, err := findMCPServer(args[0])
			if err != nil {
				return err
			}
			found, err := mcp.Logout(cmd.Context(), folder, server.URL)
			if err == nil && !found {
				return fmt.Errorf("there is no login to %s", args[0])
			} else if err == nil {
				a.notef("Logged out.")
			}
			return err
		},
	}
}

// findMCPServer returns a remote server, given its name or its URL, and the folder that holds the logins.
func findMCPServer(name string) (config.MCPServer, string, error) {
	p, err := profile()
	if err != nil || config.CheckURL(name) == nil {
		return config.MCPServer{URL: name}, p.Data, err
	}
	conf, err := config.Load(p.ConfigFile())
	if err != nil {
		return config.MCPServer{}, "", err
	}
	if conf.MCP[name].URL == "" {
		return config.MCPServer{}, "", usagef("%s has no [mcp.%s] with a url", p.ConfigFile(), name)
	}
	return conf.MCP[name], p.Data, nil
}
