package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

func modelsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "models",
		Short:             "List the models that your providers offer",
		Example:           "  taskhost models | grep sonnet",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	a.jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		progress := term.StartProgress(a.stderr, "Asking the providers")
		models, problem, err := a.setting(cmd.Context(), wire.SettingModel, event.Options{Engine: event.EngineBuiltin}, true)
		progress.Stop()
		if err != nil {
			return err
		}
		var rows [][]term.Cell
		for _, m := range models.Values {
			if strings.HasSuffix(m.Value, "/") {
				continue // This value names only a provider, and leaves the choice of model to its list.
			}
			current := m.Value == models.Current
			if a.json {
				err = errors.Join(err, a.printJSON(map[string]any{"model": m.Value, "name": m.Name, "default": current}))
			} else {
				rows = append(rows, term.Cells(m.Value, map[bool]string{true: "default"}[current]))
			}
		}
		if problem != "" {
			err = errors.Join(err, errors.New(problem))
		}
		return errors.Join(term.Table(a.stdout, nil, rows), err)
	}
	return cmd
}

// setting returns one setting of a new task. If such a task could not run, it also says why.
func (a *app) setting(ctx context.Context, id string, options event.Options, refresh bool) (s event.Setting, problem string, err error) {
	result, err := callOnce(ctx, a, wire.Settings, wire.SettingsRequest{Options: options, Refresh: refresh})
	for _, found := range result.Settings {
		if found.ID == id {
			s = found
		}
	}
	return s, result.Problem, err
}

// completeSetting completes a flag to the values that the host knows already.
func (a *app) completeSetting(id string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		s, _, _ := a.setting(ctx, id, event.Options{}, false)
		var values []cobra.Completion
		for _, v := range s.Values {
			values = append(values, term.Line(v.Value))
		}
		return values, cobra.ShellCompDirectiveNoFileComp
	}
}

const completionTimeout = 5 * time.Second
