package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/host/client"
	"taskhost/host/wire"
)

const maxKeyBytes = 16 << 10

func loginCommand(a *app) *cobra.Command {
	var req wire.LoginRequest
	cmd := &cobra.Command{
		Use:   "login [PROVIDER]",
		Short: "Check a provider's API key and store it",
		Long: `Check a provider's API key and store it, readable by you alone and outside the log.
The key is read without echo, or from standard input. PROVIDER is anthropic,
openai or one named in config.toml.`,
		Example: `  taskhost login anthropic
  pass show openai | taskhost login openai --account work`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeProvider(),
	}
	cmd.Flags().StringVar(&req.Account, "account", "", "store it in the account `NAME`, which is created if it is new")
	cmd.Flags().StringVar(&req.URL, "url", "", "the key belongs to this base `URL`")
	cmd.Flags().BoolVar(&req.Replace, "replace", false, "replace a stored key")
	a.jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			req.Provider = args[0]
		}
		return a.login(cmd.Context(), req)
	}
	return cmd
}

// login asks for what req lacks, and has the host check and store the key.
func (a *app) login(ctx context.Context, req wire.LoginRequest) error {
	c, err := a.connect(ctx, wire.Observe, wire.Administer)
	if err != nil {
		return err
	}
	defer c.Close()
	list, err := client.Call(ctx, c, wire.Accounts, wire.None{})
	if err != nil {
		return err
	}
	providers := strings.Join(list.Providers, ", ")
	if req.Provider == "" && term.Is(a.stdin) {
		req.Provider, err = a.ask(ctx, "Provider ("+providers+"):")
		if err != nil {
			return err
		}
	}
	if !slices.Contains(list.Providers, req.Provider) {
		return usagef("name one of the providers %s, or add yours to config.toml", providers)
	}
	req.Key, err = a.readKey(ctx, req.Provider)
	if err != nil {
		return err
	}
	progress := term.StartProgress(a.stderr, "Checking the key")
	result, err := client.Call(ctx, c, wire.Login, req)
	progress.Stop()
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(result)
	}
	a.notef("%s", term.Line(fmt.Sprintf("Stored the %s key in account %s. %s offers %s; \"taskhost models\" lists them.",
		result.Provider, result.Account, result.URL, term.Count(len(result.Models), "model"))))
	if link, _ := c.Link(); link.Host.Account != result.Account {
		a.notef("Use it with: taskhost account switch %s", term.Line(result.Account))
	}
	return nil
}

func (a *app) readKey(ctx context.Context, provider string) (key string, err error) {
	if term.Is(a.stdin) {
		key, err = term.ReadSecret(ctx, a.stdin, a.stderr, "API key for "+term.Line(provider)+": ")
	} else {
		key, err = a.readInput(ctx, maxKeyBytes)
	}
	key = strings.TrimSpace(key)
	switch {
	case errors.Is(err, io.EOF):
		return "", exitCancelled
	case err == nil && key == "":
		return "", usagef("no key was given")
	}
	return key, err
}
