package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/host/wire"
)

func accountCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "account",
		Short: "List accounts, or switch to another",
		Long: `List accounts, or switch to another. An account is a named set of provider keys
and the tasks made under it. Accounts cannot see each other's tasks.`,
		Example: `  taskhost account
  taskhost account switch work --create`,
		Args: cobra.NoArgs,
	}
	a.jsonFlag(cmd)
	cmd.AddCommand(switchCommand(a))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		list, err := callOnce(cmd.Context(), a, wire.Accounts, wire.None{})
		if err != nil {
			return err
		}
		return printList(a, list.Accounts, []string{"ACCOUNT", "STATE", "KEYS"}, "", func(account wire.Account) []term.Cell {
			active := map[bool]string{true: "active"}[account.Active]
			return term.Cells(account.Name, active, strings.Join(account.Providers, ", "))
		})
	}
	return cmd
}

func switchCommand(a *app) *cobra.Command {
	var create bool
	cmd := &cobra.Command{
		Use:               "switch NAME",
		Short:             "Make another account the active one",
		Long:              "Make another account the active one. The runs of the one that you leave stop, and its clients are disconnected.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeAccount(),
	}
	cmd.Flags().BoolVar(&create, "create", false, "create the account if it is new")
	a.jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		change, err := callOnce(cmd.Context(), a, wire.SwitchAccount, wire.SwitchRequest{Account: args[0], Create: create})
		if err != nil {
			return err
		}
		return a.printAccountChange("The active account is "+args[0], change)
	}
	return cmd
}

func (a *app) printAccountChange(what string, change wire.AccountChange) error {
	if a.json {
		return a.printJSON(change)
	}
	if change.Runs+change.Clients > 0 {
		what += ". Stopped " + term.Count(change.Runs, "run") + " and disconnected " + term.Count(change.Clients, "client")
	}
	a.notef("%s.", term.Line(what))
	return nil
}
