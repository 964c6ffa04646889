package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"taskhost/host/client"
	"taskhost/host/wire"
)

func logoutCommand(a *app) *cobra.Command {
	var req wire.LogoutRequest
	cmd := &cobra.Command{
		Use:               "logout [PROVIDER]",
		Short:             "Forget stored keys",
		Long:              "Forget an account's stored keys, or one provider's. Its runs stop and its clients are disconnected. Tasks are kept.",
		Example:           "  taskhost logout openai --yes",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeProvider(),
	}
	cmd.Flags().StringVar(&req.Account, "account", "", "of the account `NAME`, not the active one")
	a.yesFlag(cmd)
	a.jsonFlag(cmd)
	cmd.RunE = a.onHost(func(ctx context.Context, c *client.Client, args []string) error {
		keys := "the keys"
		if len(args) > 0 {
			req.Provider, keys = args[0], "the "+args[0]+" key"
		}
		link, _ := c.Link()
		keys += " of account " + cmp.Or(req.Account, link.Host.Account)
		if err := a.confirm(ctx, fmt.Sprintf("Forget %s and stop its runs?", keys)); err != nil {
			return err
		}
		change, err := client.Call(ctx, c, wire.Logout, req)
		if err != nil {
			return err
		}
		return a.printAccountChange("Forgot "+keys, change)
	}, wire.Observe, wire.Administer)
	return cmd
}
