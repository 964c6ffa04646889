package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/host/wire"
)

func devicesCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "devices",
		Short:   "List and revoke paired devices",
		Example: "  taskhost devices\n  taskhost devices revoke phone",
		Args:    cobra.NoArgs,
	}
	a.jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		list, err := callOnce(cmd.Context(), a, wire.Devices, wire.None{})
		if err != nil {
			return err
		}
		none := fmt.Sprintf("No device is paired. \"%s pair\" pairs one.", a.program())
		return printList(a, list.Devices, []string{"NAME", "ACCESS", "ACCOUNT", "PAIRED"}, none, func(d wire.Device) []term.Cell {
			access := map[bool]string{true: "full", false: "limited"}[d.Full]
			return term.Cells(d.Name, access, d.Account, term.Ago(d.Paired))
		})
	}
	cmd.AddCommand(revokeDevicesCommand(a))
	return cmd
}

func revokeDevicesCommand(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "revoke NAME...",
		Short:   "Cut devices off at once, and cancel their unused links",
		Example: "  taskhost devices revoke phone\n  taskhost devices revoke --all",
	}
	cmd.Flags().BoolVar(&all, "all", false, "every device and link")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if len(names) == 0 && !all {
			return usagef("Give the names that \"taskhost devices\" lists, or --all.")
		}
		list, err := callOnce(cmd.Context(), a, wire.RevokeDevices, wire.RevokeDevicesRequest{Names: names, All: all})
		if err == nil {
			a.notef("Revoked %s.", term.Count(len(list.Devices), "device"))
		}
		return err
	}
	return cmd
}
