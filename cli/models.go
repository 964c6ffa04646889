package cli

import (
	"errors"
	"strings"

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
		result, err := callOnce(cmd.Context(), a, wire.Settings, wire.SettingsRequest{Options: event.Options{Engine: event.EngineBuiltin}, Refresh: true})
		progress.Stop()
		if err != nil {
			return err
		}
		type model struct {
			Default bool   `json:"default"`
			Model   string `json:"model"`
			Name    string `json:"name"`
		}
		var models []model
		setting := settingIn(result, wire.SettingModel)
		for _, v := range setting.Values {
			if !strings.HasSuffix(v.Value, "/") { // A value that ends in a slash names only a provider.
				models = append(models, model{v.Value == setting.Current, v.Value, v.Name})
			}
		}
		err = printList(a, models, nil, "", func(m model) []term.Cell {
			return term.Cells(m.Model, map[bool]string{true: "default"}[m.Default])
		})
		if result.Problem != "" {
			return errors.Join(err, errors.New(result.Problem))
		}
		return err
	}
	return cmd
}

// settingIn returns the setting with an id, or an empty one.
func settingIn(result wire.SettingsResult, id string) event.Setting {
	for _, s := range result.Settings {
		if s.ID == id {
			return s
		}
	}
	return event.Setting{}
}
