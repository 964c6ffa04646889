package cli

import (
	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/host/client"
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
		c, err := a.connect(cmd.Context(), wire.Administer)
		if err != nil {
			return err
		}
		defer c.Close()
		list, err := client.Call(cmd.Context(), c, wire.Devices, wire.None{})
		if err != nil {
			return err
		}
		return a.printDevices(list.Devices)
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
		c, err := a.connect(cmd.Context(), wire.Administer)
		if err != nil {
			return err
		}
		defer c.Close()
		list, err := client.Call(cmd.Context(), c, wire.RevokeDevices, wire.RevokeDevicesRequest{Names: names, All: all})
		if err == nil {
			a.notef("Revoked %s.", term.Count(len(list.Devices), "device"))
		}
		return err
	}
	return cmd
}

func (a *app) printDevices(devices []wire.Device) error {
	var rows [][]term.Cell
	for _, d := range devices {
		access := "limited"
		if d.Full {
			access = "full"
		}
		if !a.json {
			rows = append(rows, term.Cells(d.Name, access, d.Account, term.Ago(d.Paired)))
		} else if err := a.printJSON(d); err != nil {
			return err
		}
	}
	switch {
	case a.json:
	case len(rows) == 0:
		a.notef("No device is paired. \"%s pair\" pairs one.", a.program())
	default:
		return term.Table(a.stdout, []string{"NAME", "ACCESS", "ACCOUNT", "PAIRED"}, rows)
	}
	return nil
}
