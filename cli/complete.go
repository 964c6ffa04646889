package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

// completeFrom completes a word to those that words finds in the host's answer to a request.
func completeFrom[P, R any](a *app, m wire.Method[P, R], request P, words func(result R, typed string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		result, _ := callOnce(ctx, a, m, request) // A failure only leaves nothing to offer.
		return words(result, typed), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// firstArgument completes only a command's first argument.
func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// completeTask offers the ids of the recent tasks.
func (a *app) completeTask() cobra.CompletionFunc {
	return firstArgument(completeFrom(a, wire.List, wire.ListRequest{WaitingFirst: true}, func(list wire.ListResult, typed string) (ids []string) {
		for _, t := range list.Tasks {
			for _, id := range []string{term.ShortID(t.Task), t.Task.String()} {
				if strings.HasPrefix(id, strings.ToUpper(typed)) {
					ids = append(ids, cobra.CompletionWithDesc(typed+id[len(typed):], term.Line(t.Title)))
					break
				}
			}
		}
		return ids
	}))
}

func (a *app) completeAgent() cobra.CompletionFunc {
	return firstArgument(completeFrom(a, wire.Agents, wire.None{}, func(list wire.AgentList, _ string) []string {
		return mapped(list.Agents, func(agent wire.AgentInfo) string { return term.Line(agent.Name) })
	}))
}

func (a *app) completeAccount() cobra.CompletionFunc {
	return firstArgument(completeFrom(a, wire.Accounts, wire.None{}, func(list wire.AccountList, _ string) []string {
		return mapped(list.Accounts, func(account wire.Account) string { return account.Name })
	}))
}

func (a *app) completeProvider() cobra.CompletionFunc {
	return firstArgument(completeFrom(a, wire.Accounts, wire.None{}, func(list wire.AccountList, _ string) []string { return list.Providers }))
}

// completeSetting offers the values of a setting that the host knows without asking a provider.
func (a *app) completeSetting(id string) cobra.CompletionFunc {
	return completeFrom(a, wire.Settings, wire.SettingsRequest{}, func(result wire.SettingsResult, _ string) []string {
		return mapped(settingIn(result, id).Values, func(v event.SettingValue) string { return term.Line(v.Value) })
	})
}
