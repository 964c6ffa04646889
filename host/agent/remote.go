package agent

import (
	"context"
	"errors"
	"slices"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/agent/mcp"
	"taskhost/host/config"
	"taskhost/host/fault"
	"taskhost/host/permission"
	"taskhost/host/tools"
)

// servers returns the MCP servers that the next step may use.
func (r *run) servers() map[string]mcp.Spec {
	lent, _ := r.task.MCP()
	computer := r.Options.Computer != nil && *r.Options.Computer
	if len(lent)+len(r.Config.MCP) == 0 && !computer {
		return nil
	}
	if len(lent) > 0 {
		r.watching.Do(func() { r.running.Go(fault.Contain(r.watchLent, nil)) })
	}
	specs := map[string]mcp.Spec{}
	for name, server := range lent {
		specs[name] = mcp.Spec{MCPServer: server, Lent: true}
	}
	for name, server := range r.Config.MCP {
		specs[name] = mcp.Spec{MCPServer: server}
	}
	delete(specs, config.ComputerServer)
	if computer {
		specs[config.ComputerServer] = mcp.Computer(r.Config)
	}
	// A shell changes these between two commands, which is no reason to restart a server.
	env := r.ToolEnv().Without("_", "PWD", "OLDPWD", "SHLVL")
	slices.Sort(env)
	for name, spec := range specs {
		spec.Folder, spec.Base, spec.Logins = r.guide.Folder, env, r.DataDir
		specs[name] = spec
	}
	return specs
}

// remoteTools starts and stops servers to match what the next step may use, and returns their tools.
func (r *run) remoteTools(ctx context.Context) (all []*mcp.Tool, problems []string) {
	// A client may take a server back just before the pool starts it, when watchLent finds nothing to stop.
	defer r.stopWithdrawn()
	return r.pool.Tools(ctx, r.servers(), r.steps == 0)
}

// watchLent stops a lent server as soon as its client takes it back, between turns too.
func (w *worker) watchLent() {
	for {
		select {
		case <-w.stopWithdrawn():
		case <-w.life.Done():
			return
		}
	}
}

// stopWithdrawn stops the servers that are no longer lent. The channel is closed at the next change to what is lent.
func (w *worker) stopWithdrawn() <-chan struct{} {
	lent, changed := w.task.MCP()
	w.pool.Retain(func(name string, spec mcp.Spec) bool {
		_, still := lent[name]
		return still || !spec.Lent
	})
	return changed
}

// remoteTool puts an MCP tool behind the permission rules. A server's claim
// that a tool only reads lets calls run together, and allows nothing.
func remoteTool(tool *mcp.Tool, schema json.RawMessage) *tools.Tool {
	return &tools.Tool{
		Name: tool.Name, Description: tool.Description, Schema: schema, Parallel: tool.ReadOnly,
		Prepare: func(input string) (tools.Action, error) {
			arguments := map[string]json.RawMessage{}
			return tools.Action{
				ToolDetail: event.ToolDetail{Title: tool.Title},
				Need:       permission.Need{Tool: tool.Name},
				Run: func(ctx context.Context, _ string) (tools.Result, error) {
					result, err := tool.Call(ctx, arguments)
					if err == nil && result.Failed {
						err = errors.New("the tool reported a failure")
					}
					return tools.Result{Output: result.Text, Images: result.Images}, err
				},
			}, tools.Arguments(input, &arguments)
		},
	}
}

func (w *worker) askForm(ctx context.Context, text string, schema json.RawMessage) (json.RawMessage, error) {
	answer, err := w.task.Ask(ctx, &event.QuestionAsked{Text: w.box.Mask().Text(text), Schema: schema})
	if answer.Declined {
		return nil, err
	}
	return answer.Values, err
}
