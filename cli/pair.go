package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/host/wire"
)

func pairCommand(a *app) *cobra.Command {
	var full bool
	cmd := &cobra.Command{
		Use:   "pair [NAME]",
		Short: "Pair a phone, with a QR code",
		Long: `Print a QR code for a link that pairs one device. It works once, for five minutes.
Start "taskhost desktop --url https://NAME" first, behind your own HTTPS front.

The device can read, answer, send, steer, stop and land. Without --full it cannot
run a !command, raise a mode, add a grant, delete or administer.`,
		Example: "  taskhost pair\n  taskhost pair tablet --full",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().BoolVar(&full, "full", false, "let the device do all that you can")
	a.jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		invitation, err := callOnce(cmd.Context(), a, wire.Invite, wire.InviteRequest{Name: strings.Join(args, ""), Full: full})
		if err != nil {
			return err
		}
		if a.json {
			return a.printJSON(invitation)
		}
		code, err := term.StyleFor(a.stderr).QR(invitation.Link)
		if err != nil {
			return err
		}
		a.notef("%s\nScan the code or open the link to pair %q. It works once, for five minutes.", code, term.Line(invitation.Name))
		return a.printf("%s", term.Line(invitation.Link))
	}
	return cmd
}
