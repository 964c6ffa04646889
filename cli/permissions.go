package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/host/client"
	"taskhost/host/wire"
)

func permissionsCommand(a *app) *cobra.Command {
	var here bool
	cmd := &cobra.Command{
		Use:   "permissions",
		Short: "List, add and revoke standing permissions",
		Long: `List the standing permissions, which come from answering "always".

Each holds in one project, which is the folder that its task was started in.`,
		Example: `  taskhost permissions
  taskhost permissions allow --prefix 'go test'
  taskhost permissions revoke 3fa9c21b07`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&here, "here", false, "only this folder's")
	a.jsonFlag(cmd)
	cmd.RunE = a.onProject(&here, wire.Grants.Scope, func(ctx context.Context, c *client.Client, project string, _ []string) error {
		list, err := client.Call(ctx, c, wire.Grants, wire.GrantsRequest{Project: project})
		if err != nil {
			return err
		}
		return a.printGrants(list.Grants)
	})
	cmd.AddCommand(allowCommand(a), revokeCommand(a))
	return cmd
}

func allowCommand(a *app) *cobra.Command {
	var prefix bool
	var host string
	cmd := &cobra.Command{
		Use:   "allow COMMAND | --host NAME",
		Short: "Let tasks in this folder run a shell command, or reach a host, without asking",
		Long: `Let tasks in this folder run a shell command without asking. It runs outside the sandbox.
With --host, let their sandboxed commands connect to a host.`,
		Example: "  taskhost permissions allow 'make test'\n  taskhost permissions allow --prefix 'go test'\n  taskhost permissions allow --host proxy.golang.org",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().BoolVar(&prefix, "prefix", false, "with any literal arguments after it")
	cmd.Flags().StringVar(&host, "host", "", "the host, as `NAME`, *.NAME or NAME:PORT")
	cmd.MarkFlagsMutuallyExclusive("prefix", "host")
	a.jsonFlag(cmd)
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if (len(args) == 0) == (host == "") {
			return usagef("Give either a command or --host.")
		}
		return nil
	}
	cmd.RunE = a.onProject(new(true), wire.Allow.Scope, func(ctx context.Context, c *client.Client, project string, args []string) error {
		grant, err := client.Call(ctx, c, wire.Allow, wire.AllowRequest{Project: project, Command: strings.Join(args, ""), Prefix: prefix, Host: host})
		if err != nil {
			return err
		}
		return a.printGrants([]wire.Grant{grant})
	})
	return cmd
}

func revokeCommand(a *app) *cobra.Command {
	var here bool
	cmd := &cobra.Command{
		Use:     "revoke ID...",
		Short:   "Take standing permissions back, from running tasks too",
		Example: "  taskhost permissions revoke 3fa9c21b07\n  taskhost permissions revoke --here",
	}
	cmd.Flags().BoolVar(&here, "here", false, "all of this folder's")
	cmd.PreRunE = func(_ *cobra.Command, ids []string) error {
		if len(ids) == 0 && !here {
			return usagef("Give the ids that \"taskhost permissions\" lists, or --here.")
		}
		return nil
	}
	cmd.RunE = a.onProject(&here, wire.Revoke.Scope, func(ctx context.Context, c *client.Client, project string, ids []string) error {
		list, err := client.Call(ctx, c, wire.Revoke, wire.RevokeRequest{IDs: ids, Project: project})
		if err == nil {
			a.notef("Revoked %s.", term.Count(len(list.Grants), "permission"))
		}
		return err
	})
	return cmd
}

// onProject is [app.onHost] for a body that also gets this folder if here is set, and otherwise "".
func (a *app) onProject(here *bool, scope wire.Scope, body func(context.Context, *client.Client, string, []string) error) runE {
	return a.onHost(func(ctx context.Context, c *client.Client, args []string) error {
		if !*here {
			return body(ctx, c, "", args)
		}
		project, err := c.Abs("")
		if err != nil {
			return err
		}
		return body(ctx, c, project, args)
	}, scope)
}

func (a *app) printGrants(grants []wire.Grant) error {
	return printList(a, grants, []string{"ID", "PROJECT", "ALLOWS"}, "There are no standing permissions.", func(g wire.Grant) []term.Cell {
		return term.Cells(g.ID, term.Path(g.Project), g.Text)
	})
}
