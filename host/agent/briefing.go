package agent

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/agent/guide"
	"taskhost/host/agent/mcp"
	"taskhost/host/agent/model"
	"taskhost/host/tools"
)

//go:embed prompts/system.md
var systemPrompt string

//go:embed prompts
var prompts embed.FS

// briefing is the start of every request: the system prompt and the tools. It
// changes as seldom as it can, so that providers find it in their caches.
type briefing struct {
	system        string
	tools         []model.Tool
	systemPayload *payload
	toolsPayload  *payload

	byName map[string]*tools.Tool
	// These are what system and tools were made from. Each is made again only when its inputs change.
	promptInputs promptInputs
	toolInputs   toolInputs
}

// promptInputs is what the system prompt depends on.
type promptInputs struct {
	guide         *guide.Guide
	date, folders string
	instructions  string // the task's own
	servers       string // the instructions of MCP servers
	powers        tools.Powers
}

// toolInputs is what the list of tools depends on.
type toolInputs struct {
	skills, delegates bool
	powers            tools.Powers
	remote            []*mcp.Tool
}

func (a toolInputs) equal(b toolInputs) bool {
	return a.skills == b.skills && a.delegates == b.delegates && a.powers == b.powers && slices.Equal(a.remote, b.remote)
}

func (b *briefing) size() int {
	if b.toolsPayload == nil {
		return len(b.system)
	}
	return len(b.system) + int(b.toolsPayload.Size)
}

// payload is data that many steps refer to by its hash. Only the first step that is logged carries the bytes.
type payload event.Payload

func newPayload(data []byte) *payload { return (*payload)(event.NewPayload(data)) }

// next returns a copy for a new event, because the log takes ownership of what an event holds.
func (p *payload) next() *event.Payload {
	if p == nil {
		return nil
	}
	return new(event.Payload(*p))
}

// stored drops the bytes, once the log has them.
func (p *payload) stored() {
	if p != nil {
		p.Data = nil
	}
}

// readGuide brings the instructions, the skills and the system prompt up to date, once a run.
func (r *run) readGuide() error {
	state := r.task.State()
	places := placesOf(r.Caller, state.Folder)
	if r.guide == nil || r.guide.Places != places || r.guide.Stale() {
		r.guide = guide.Read(places)
		if err := r.warn(r.guide.Problems...); err != nil {
			return err
		}
	}
	r.updatePrompt(promptInputs{
		guide: r.guide, date: time.Now().Format(time.DateOnly), folders: strings.Join(state.Folders, ", "),
		instructions: state.Options.Instructions, servers: r.briefing.promptInputs.servers, powers: r.box.Powers(),
	})
	return nil
}

func (r *run) updatePrompt(now promptInputs) {
	if now != r.briefing.promptInputs {
		r.briefing.promptInputs, r.briefing.system = now, r.box.Mask().Text(now.prompt())
		r.briefing.systemPayload = newPayload([]byte(r.briefing.system))
	}
}

func (s promptInputs) prompt() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n# Environment\n\nWorking folder: %s\n", systemPrompt, s.guide.Folder)
	if s.folders != "" {
		fmt.Fprintf(&text, "Further folders: %s\n", s.folders)
	}
	fmt.Fprintf(&text, "System: %s/%s\nDate: %s\n", runtime.GOOS, runtime.GOARCH, s.date)
	text.WriteString("\n# Permissions\n\n" + s.powers.Prompt())
	skills := s.guide.ModelSkills()
	if len(skills) > 0 {
		text.WriteString("\n# Skills\n\nWhen one of these fits the work, load it with `skill` before you begin.\n\n")
	}
	for _, skill := range skills {
		fmt.Fprintf(&text, "- %s: %s\n", skill.Name, skill.Description)
	}
	if s.servers != "" {
		text.WriteString("\n# MCP servers\n\nEach server says this about using its own tools.\n" + s.servers)
	}
	if len(s.guide.Instructions) > 0 {
		text.WriteString("\n# Instructions\n\nFollow these. Where they disagree, a later file wins.\n")
	}
	for _, file := range s.guide.Instructions {
		text.WriteString(quoteFile(file))
	}
	if s.instructions != "" {
		fmt.Fprintf(&text, "\n# Instructions for this task\n\n%s\n", s.instructions)
	}
	return text.String()
}

// updateTools brings the tools up to date. It runs before each step, since servers come and go and the mode can change.
func (r *run) updateTools(ctx context.Context) error {
	remote, problems := r.remoteTools(ctx)
	if err := cmp.Or(r.warn(problems...), ctx.Err()); err != nil {
		return err
	}
	b := &r.briefing
	inputs := b.promptInputs
	inputs.powers, inputs.servers = r.box.Powers(), r.pool.Instructions()
	r.updatePrompt(inputs)
	if commands := commandsOf(r.guide, r.pool.Prompts()); !slices.Equal(commands, r.task.State().Commands) {
		if err := r.task.Emit(&event.CommandsUpdated{Commands: commands}); err != nil {
			return err
		}
	}
	now := toolInputs{skills: slices.ContainsFunc(r.guide.Skills, guide.Skill.HasFolder), delegates: r.delegator() != nil, powers: inputs.powers, remote: remote}
	if b.byName != nil && now.equal(b.toolInputs) {
		return nil
	}
	b.toolInputs = now
	return r.describeTools()
}

// describeTools makes the list of tools from its inputs, less what the provider has refused.
func (r *run) describeTools() error {
	b, now := &r.briefing, r.briefing.toolInputs
	all := r.box.Builtins()
	if now.skills {
		all = append(all, r.skillTool())
	}
	if now.delegates {
		all = append(all, r.delegateTool())
	}
	for _, tool := range now.remote {
		switch r.learned.offers[tool.Name] {
		case wholeSchema:
			all = append(all, remoteTool(tool, tool.Schema))
		case plainSchema:
			all = append(all, remoteTool(tool, tool.PlainSchema))
		case withheld:
		}
	}
	// A tool that is withheld can still be called, and the model is then told why it is refused.
	byName := map[string]*tools.Tool{}
	var described []model.Tool
	for _, tool := range all {
		byName[tool.Name] = tool
		if now.powers.Offers(tool) {
			described = append(described, model.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
		}
	}
	logged, err := json.Marshal(described)
	if err != nil {
		return err
	}
	// Requests take the schemas from the logged bytes, as a rebuilt one will.
	b.byName, b.tools, b.toolsPayload = byName, nil, newPayload(logged)
	return json.Unmarshal(logged, &b.tools)
}
