package acpv1

import (
	"cmp"
	"slices"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
)

// The kinds of session update.
const (
	UserChunk       = "user_message_chunk"
	AgentChunk      = "agent_message_chunk"
	ThoughtChunk    = "agent_thought_chunk"
	ToolCalled      = "tool_call"
	ToolUpdated     = "tool_call_update"
	PlanUpdated     = "plan"
	CommandsUpdated = "available_commands_update"
	ModeUpdated     = "current_mode_update"
	OptionsUpdated  = "config_option_update"
	InfoUpdated     = "session_info_update"
	UsageUpdated    = "usage_update"
	Noticed         = "notice"
	Compacted       = "compaction_update"
)

// Notification is the parameters of a [MethodUpdate].
type Notification[U any] struct {
	SessionID string `json:"sessionId"`
	Update    U      `json:"update"`
	Meta      Meta   `json:"_meta,omitzero"`
}

// Chunk is a [UserChunk], an [AgentChunk] or a [ThoughtChunk].
type Chunk struct {
	Update    string  `json:"sessionUpdate"`
	Content   Content `json:"content"`
	MessageID string  `json:"messageId,omitempty"`
}

// Plan is a [PlanUpdated].
type Plan struct {
	Update  string      `json:"sessionUpdate"`
	Entries []PlanEntry `json:"entries"`
}

// PlanEntry is one step of a [Plan].
type PlanEntry struct {
	Content  string `json:"content"`
	Priority string `json:"priority"`
	Status   string `json:"status"`
}

// Commands is a [CommandsUpdated].
type Commands struct {
	Update   string    `json:"sessionUpdate"`
	Commands []Command `json:"availableCommands"`
}

// Command is a slash command.
type Command struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Input       struct {
		Hint string `json:"hint"`
	} `json:"input,omitzero"`
}

// Mode is a [ModeUpdated].
type Mode struct {
	Update string `json:"sessionUpdate"`
	ModeID string `json:"currentModeId"`
}

// Options is an [OptionsUpdated].
type Options struct {
	Update        string         `json:"sessionUpdate"`
	ConfigOptions []ConfigOption `json:"configOptions"`
}

// Info is an [InfoUpdated].
type Info struct {
	Update    string `json:"sessionUpdate"`
	Title     string `json:"title,omitempty"`
	UpdatedAt string `json:"updatedAt,omitempty"`
}

// Usage is a [UsageUpdated]: how full the context is, and the session's cost so far.
type Usage struct {
	Update string `json:"sessionUpdate"`
	Used   int64  `json:"used"`
	Size   int64  `json:"size"`
	Cost   struct {
		Amount   float64 `json:"amount"`
		Currency string  `json:"currency"`
	} `json:"cost,omitzero"`
}

// Notice is a [Noticed].
type Notice struct {
	Update      string `json:"sessionUpdate"`
	Severity    string `json:"severity"` // "info", "warning" or "error"
	Title       string `json:"title"`
	Description string `json:"description,omitempty"`
}

// Compaction is a [Compacted].
type Compaction struct {
	Update  string    `json:"sessionUpdate"`
	ID      string    `json:"compactionId"`
	Status  string    `json:"status"`
	Summary []Content `json:"summary,omitempty"`
}

// DecodeUpdate reads the parameters of a [MethodUpdate]. The update is a *[Chunk],
// *[ToolCall], *[Plan], *[Commands], *[Mode], *[Options], *[Info], *[Usage] or
// *[Notice]. One of another kind, or that does not fit its kind, is a [json.RawMessage].
func DecodeUpdate(params []byte) (session string, update any, err error) {
	// Nearly every update is a chunk, so that guess saves a pass.
	var guess Notification[Chunk]
	if json.UnmarshalLimited(params, &guess) == nil && oneOf(guess.Update.Update, "", UserChunk, AgentChunk, ThoughtChunk) != "" {
		return guess.SessionID, &guess.Update, nil
	}
	var raw Notification[json.RawMessage]
	if err := json.UnmarshalLimited(params, &raw); err != nil {
		return "", nil, err
	}
	var kind struct {
		Update string `json:"sessionUpdate"`
	}
	_ = json.UnmarshalLimited(raw.Update, &kind) // an update with no kind is an unknown one
	switch kind.Update {
	case ToolCalled, ToolUpdated:
		update = new(ToolCall)
	case PlanUpdated:
		update = new(Plan)
	case CommandsUpdated:
		update = new(Commands)
	case ModeUpdated:
		update = new(Mode)
	case OptionsUpdated:
		update = new(Options)
	case InfoUpdated:
		update = new(Info)
	case UsageUpdated:
		update = new(Usage)
	case Noticed:
		update = new(Notice)
	}
	if update == nil || json.UnmarshalLimited(raw.Update, update) != nil {
		update = raw.Update
	}
	return raw.SessionID, update, nil
}

// FromPlan converts a plan.
func FromPlan(entries []event.PlanEntry) *Plan {
	return &Plan{PlanUpdated, convert(entries, func(e event.PlanEntry) PlanEntry {
		return PlanEntry{e.Text, oneOf(e.Priority, "medium", "high", "low"), planStatus(e.Status)}
	})}
}

// Event converts the plan.
func (p *Plan) Event() *event.PlanUpdated {
	return &event.PlanUpdated{Entries: convert(p.Entries, func(e PlanEntry) event.PlanEntry {
		return event.PlanEntry{Text: e.Content, Priority: oneOf(e.Priority, "", "high", "medium", "low"), Status: planStatus(e.Status)}
	})}
}

func planStatus(status string) string { return oneOf(status, "pending", "in_progress", "completed") }

// FromCommands converts a list of slash commands.
func FromCommands(commands []event.Command) *Commands {
	return &Commands{CommandsUpdated, convert(commands, func(c event.Command) Command {
		command := Command{Name: c.Name, Description: c.Description}
		command.Input.Hint = c.Hint
		return command
	})}
}

// Event converts the list.
func (c *Commands) Event() *event.CommandsUpdated {
	return &event.CommandsUpdated{Commands: convert(c.Commands, func(c Command) event.Command {
		return event.Command{Name: c.Name, Description: c.Description, Hint: c.Input.Hint}
	})}
}

// FromWindow converts a measure of the context window.
func FromWindow(w event.WindowMeasured) *Usage {
	usage := &Usage{Update: UsageUpdated, Used: max(w.Used, 0), Size: max(w.Size, 0)}
	if w.Cost != 0 {
		usage.Cost.Amount, usage.Cost.Currency = w.Cost, cmp.Or(w.Currency, "USD")
	}
	return usage
}

// Event converts the measure.
func (u *Usage) Event() *event.WindowMeasured {
	return &event.WindowMeasured{Used: u.Used, Size: u.Size, Cost: u.Cost.Amount, Currency: u.Cost.Currency}
}

// StopCancelled is the stop reason of a cancelled turn.
const StopCancelled = "cancelled"

// FromReason returns the stop reason of a run that completed for this reason.
func FromReason(reason event.Reason) string {
	if reason == event.ReasonMaxSteps {
		return "max_turn_requests"
	}
	return oneOf(string(reason), "end_turn", string(event.ReasonMaxTokens), string(event.ReasonRefusal))
}

// Reason returns why the turn stopped early, or "" if it ended or was cancelled.
func (r PromptResult) Reason() event.Reason {
	for _, reason := range []event.Reason{event.ReasonMaxSteps, event.ReasonMaxTokens, event.ReasonRefusal} {
		if FromReason(reason) == r.StopReason {
			return reason
		}
	}
	return ""
}

// oneOf returns value if it is among the others, and otherwise fallback.
func oneOf[S ~string](value, fallback S, others ...S) S {
	if slices.Contains(others, value) {
		return value
	}
	return fallback
}

// convert maps a slice. The result is never nil, which JSON would write as null.
func convert[A, B any](from []A, f func(A) B) []B {
	to := make([]B, len(from))
	for i, a := range from {
		to[i] = f(a)
	}
	return to
}
