package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

// optionFlags gives cmd --agent, --model, --mode and --unattended, which fill in o. An option
// that is not given stays empty, so that the task's or the config's applies.
func (a *app) optionFlags(cmd *cobra.Command, o *event.Options) {
	flags := cmd.Flags()
	flags.StringVar(&o.Engine, "agent", "", "run on the external agent `NAME`, or on \"builtin\"")
	flags.StringVar(&o.Model, "model", "", "use this `PROVIDER/MODEL`")
	choiceFlag(cmd, &o.Mode, "mode", "what needs no asking", event.Modes...)
	switchFlag(cmd, &o.Unattended, "unattended", "work alone in the sandbox, and refuse whatever would be a question")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("agent", a.completeSetting(wire.SettingEngine)))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("model", a.completeSetting(wire.SettingModel)))
}

// tuningFlags gives cmd --reasoning, --computer, --instructions, --option and the flags of a check, which fill in o.
func (a *app) tuningFlags(cmd *cobra.Command, o *event.Options) {
	cmd.Flags().StringVar(&o.Reasoning, "reasoning", "", "how hard the model thinks: a `LEVEL` such as off, low, medium or high")
	switchFlag(cmd, &o.Computer, "computer", "let the agent see and use the screen")
	cmd.Flags().StringVar(&o.Instructions, "instructions", "", "add this `TEXT` to the system prompt")
	cmd.Flags().Func("option", "set an external agent's own option, as `ID=VALUE`", func(text string) error {
		id, value, ok := strings.Cut(text, "=")
		if !ok || id == "" {
			return errors.New("write ID=VALUE")
		}
		*o = o.With(event.Options{Agent: map[string]string{id: value}})
		return nil
	})
	cmd.Flags().Func("check", "count a run as done only once this `COMMAND` succeeds (\"\" to stop)", func(text string) error {
		o.Check = &text
		return nil
	})
	cmd.Flags().Func("check-retries", "hand a failed check back to the agent at most `N` times in a run (default 3)", func(text string) error {
		n, err := strconv.Atoi(text)
		if err != nil || n < 0 {
			return errors.New("use a whole number, 0 or more")
		}
		o.CheckRetries = &n
		return nil
	})
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("reasoning", a.completeSetting(wire.SettingReasoning)))
}

// receiptFlag gives cmd --receipt, which makes its request safe to repeat.
func receiptFlag(cmd *cobra.Command, receipt *event.ID) {
	cmd.Flags().Func("receipt", "make the command safe to repeat, under this `ULID`", func(text string) (err error) {
		*receipt, err = event.ParseID(text)
		if err == nil && receipt.IsZero() {
			err = errors.New("a receipt cannot be all zeros")
		}
		return err
	})
}

// revisionFlag adds a flag that takes a revision.
func revisionFlag(cmd *cobra.Command, revision *int64, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*revision, err = strconv.ParseInt(text, 10, 64)
		if err != nil || *revision < 1 {
			return errors.New("use a revision, which counts from 1")
		}
		return nil
	})
}

// switchFlag adds a flag that turns an option on or off. The option stays nil if the flag is not given.
func switchFlag(cmd *cobra.Command, value **bool, name, usage string) {
	cmd.Flags().BoolFunc(name, fmt.Sprintf("%s (--%s=false to stop)", usage, name), func(text string) error {
		on, err := strconv.ParseBool(text)
		*value = &on
		return err
	})
}

// choiceFlag adds a flag that takes, and completes to, one of a few words.
func choiceFlag[T ~string](cmd *cobra.Command, value *T, name, usage string, choices ...T) {
	words := make([]string, len(choices))
	for i, c := range choices {
		words[i] = string(c)
	}
	list := strings.Join(words, ", ")
	cmd.Flags().Func(name, fmt.Sprintf("%s, as a `%s`: %s", usage, strings.ToUpper(name), list), func(text string) error {
		if !slices.Contains(words, text) {
			return fmt.Errorf("use one of %s", list)
		}
		*value = T(text)
		return nil
	})
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}
