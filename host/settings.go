package host

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/wire"
	"taskhost/projections"
)

var modeValues = []event.SettingValue{
	{Value: string(event.ModeReadOnly), Name: "Read only", Description: "Reads the task's folders and changes nothing"},
	{Value: string(event.ModeAsk), Name: "Ask", Description: "Asks before each edit, and each command that does more than read"},
	{Value: string(event.ModeEdit), Name: "Edit", Description: "Edits the task's folders, and runs commands in the sandbox"},
	{Value: string(event.ModeAuto), Name: "Auto", Description: "Edits and runs commands without asking, and without the sandbox"},
}

var unattendedValues = []event.SettingValue{
	{Value: "false", Name: "Attended", Description: "Waits for your answer when it needs one"},
	{Value: "true", Name: "Unattended", Description: "Works alone, and refuses whatever would be a question"},
}

// Settings lists what can be chosen for a task.
func (c Tasks) Settings(ctx context.Context, r wire.SettingsRequest) (result wire.SettingsResult, err error) {
	state := new(projections.State)
	if !r.Task.IsZero() {
		state, err = c.stateOf(r.Task)
		if err != nil {
			return result, err
		}
	}
	o, problem := c.sender.resolve(state.OptionsWith(r.Options), event.MessagePrompt)
	if problem != nil {
		result.Problem = problem.Error()
	}
	caller, err := c.sender.callerNow()
	if err != nil {
		return result, err
	}
	add := func(id, name, category, current string, values []event.SettingValue) {
		result.Settings = append(result.Settings, event.Setting{ID: id, Name: name, Category: category, Current: current, Values: values})
	}
	o.Engine = cmp.Or(o.Engine, event.EngineBuiltin)
	engines := valuesOf(o.Engine, append([]string{event.EngineBuiltin}, c.host.opts.External.Names(caller)...))
	engines[0].Name = "Built-in"
	add(wire.SettingEngine, "Engine", "", o.Engine, engines)
	add(wire.SettingMode, "Mode", "mode", string(o.Mode), modeValues)
	add(wire.SettingUnattended, "Unattended", "", strconv.FormatBool(o.IsUnattended()), unattendedValues)
	if isExternal(o.Engine) {
		for _, s := range state.Settings {
			if o.Engine == state.Options.Engine {
				add(wire.AgentSettingPrefix+s.ID, s.Name, s.Category, s.Current, s.Values)
			}
		}
		return result, nil
	}
	names, failed := c.host.models(ctx, caller, r.Refresh)
	if provider, _, _ := strings.Cut(o.Model, "/"); problem == nil && failed[provider] != nil {
		result.Problem = failed[provider].Error()
	}
	if models := valuesOf(o.Model, names); len(models) > 0 {
		for i, m := range models {
			if strings.HasSuffix(m.Value, "/") {
				models[i].Name += "(default)"
			}
		}
		add(wire.SettingModel, "Model", "model", cmp.Or(o.Model, models[0].Value), models)
	}
	level := cmp.Or(o.Reasoning, config.ReasoningLevels[0])
	add(wire.SettingReasoning, "Reasoning", "thought_level", level, valuesOf(level, config.ReasoningLevels))
	return result, nil
}

// valuesOf names each value after itself, and includes the current one.
func valuesOf(current string, values []string) []event.SettingValue {
	if current != "" && !slices.Contains(values, current) {
		values = append(slices.Clip(values), current)
	}
	named := make([]event.SettingValue, len(values))
	for i, value := range values {
		named[i] = event.SettingValue{Value: value, Name: value}
	}
	return named
}

// models lists PROVIDER/MODEL for every provider that the caller can use. One
// that does not answer keeps its cached list, and has its error in failed.
func (h *Host) models(ctx context.Context, caller config.Caller, refresh bool) (names []string, failed map[string]error) {
	endpoints := caller.Endpoints()
	var fetching sync.WaitGroup
	var mu sync.Mutex
	failed = map[string]error{}
	for provider, e := range endpoints {
		if refresh {
			fetching.Go(func() {
				_, err := h.opts.Models.Fetch(ctx, caller.Env, e)
				mu.Lock()
				defer mu.Unlock()
				failed[provider] = err
			})
		}
	}
	fetching.Wait()
	for provider, e := range endpoints {
		for _, model := range h.opts.Models.Cached(e) {
			names = append(names, provider+"/"+model)
		}
	}
	for _, name := range append(slices.Collect(maps.Keys(caller.Config.Models)), caller.Config.Model) {
		if provider, _, _ := strings.Cut(name, "/"); endpoints[provider].URL != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), failed
}
