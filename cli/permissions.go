package cli

import (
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
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		list, err := callAboutProject(a, cmd, here, wire.Grants, func(project string) wire.GrantsRequest {
			return wire.GrantsRequest{Project: project}
		})
		if err != nil {
			return err
		}
		return a.printGrants(list.Grants)
	}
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
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if (len(args) == 0) == (host == "") {
			return usagef("Give either a command or --host.")
		}
		grant, err := callAboutProject(a, cmd, true, wire.Allow, func(project string) wire.AllowRequest {
			return wire.AllowRequest{Project: project, Command: strings.Join(args, ""), Prefix: prefix, Host: host}
		})
		if err != nil {
			return err
		}
		return a.printGrants([]wire.Grant{grant})
	}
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
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if len(ids) == 0 && !here {
			return usagef("Give the ids that \"taskhost permissions\" lists, or --here.")
		}
		list, err := callAboutProject(a, cmd, here, wire.Revoke, func(project string) wire.RevokeRequest {
			return wire.RevokeRequest{IDs: ids, Project: project}
		})
		if err == nil {
			a.notef("Revoked %s.", term.Count(len(list.Grants), "permission"))
		}
		return err
	}
	return cmd
}

// callAboutProject makes one request, about this folder if here is set.
func callAboutProject[P, R any](a *app, cmd *cobra.Command, here bool, m wire.Method[P, R], request func(project string) P) (result R, err error) {
	c, err := a.connect(cmd.Context(), m.Scope)
	if err != nil {
		return result, err
	}
	defer c.Close()
	var project string
	if here {
		project, err = c.Abs("")
		if err != nil {
			return result, err
		}
	}
	return client.Call(cmd.Context(), c, m, request(project))
}

func (a *app) printGrants(grants []wire.Grant) error {
	return printList(a, grants, []string{"ID", "PROJECT", "ALLOWS"}, "There are no standing permissions.", func(g wire.Grant) []term.Cell {
		return term.Cells(g.ID, term.Path(g.Project), g.Text)
	})
}
