package event

import "taskhost/eventlog/json"

// StepStarted precedes one model request of the built-in engine. With the
// events before it, it determines the request's body exactly.
type StepStarted struct {
	Step    int      `json:"step"`  // from 1, over the whole task
	Model   string   `json:"model"` // PROVIDER/MODEL
	Format  string   `json:"format"`
	System  *Payload `json:"system,omitempty"`
	Tools   *Payload `json:"tools,omitempty"`
	Request string   `json:"request"` // the hash of the body
	// Params holds whatever else shapes the body, such as the output limit.
	Params json.RawMessage `json:"params,omitempty"`
	// Compaction marks a request for a summary. Its reply is not streamed as text.
	Compaction bool `json:"compaction,omitempty"`
}

// StepRetried records that the provider gave no output for a request, which is sent again after a delay.
type StepRetried struct {
	Attempt int    `json:"attempt"`
	DelayMS int64  `json:"delay_ms"`
	Error   string `json:"error"`
}

// StepEnded closes a reply: a model response, or one message of an external agent.
type StepEnded struct {
	Finish string `json:"finish,omitempty"`
	Usage  Usage  `json:"usage,omitzero"`
	// Carry is what the provider needs handed back with this reply, such as signed reasoning.
	Carry json.RawMessage `json:"carry,omitempty"`
}

// Usage counts tokens and their cost. Input includes CacheRead and CacheWrite.
type Usage struct {
	Input      int64   `json:"input,omitempty"`
	Output     int64   `json:"output,omitempty"`
	CacheRead  int64   `json:"cache_read,omitempty"`
	CacheWrite int64   `json:"cache_write,omitempty"`
	Cost       float64 `json:"cost,omitempty"` // US dollars
}

// Plus returns the sum of u and v.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Output + v.Output, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite, u.Cost + v.Cost}
}

// WindowMeasured says how full the model's context window is.
type WindowMeasured struct {
	Used int64 `json:"used"`
	Size int64 `json:"size,omitempty"`
	// Cost and Currency are an external agent's own running total for its session.
	Cost     float64 `json:"cost,omitempty"`
	Currency string  `json:"currency,omitempty"`
}

// ContextCompacted replaces, in the model's context only, everything up to
// and including a revision by a summary.
type ContextCompacted struct {
	Summary string `json:"summary"`
	Through int64  `json:"through"`
}

// ContextNoted is something that the built-in engine tells its model, on the person's side
// of the conversation. It has no row in the timeline.
type ContextNoted struct {
	// Topic, if set, names what the note is about, so that the model is told only once.
	Topic string `json:"topic,omitempty"`
	Text  string `json:"text"`
}

// Part names something in the model's context: a timeline row, or one
// attachment of it.
type Part struct {
	Row int64 `json:"row"`
	// Block counts from 1 through a message's blocks or a tool's images. 0 is the whole row.
	Block int `json:"block,omitempty"`
}

// ContextExcluded takes a part out of the model's context, or puts it back.
type ContextExcluded struct {
	Part
	Excluded bool  `json:"excluded"`
	By       Actor `json:"by"`
}

// PlanEntry is one step of a plan.
type PlanEntry struct {
	Text     string `json:"text"`
	Status   string `json:"status"`             // "pending", "in_progress" or "completed"
	Priority string `json:"priority,omitempty"` // "high", "medium" or "low"
}

// PlanUpdated replaces the plan.
type PlanUpdated struct {
	Entries []PlanEntry `json:"entries"`
}

// Command is a slash command that the engine understands.
type Command struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Hint        string `json:"hint,omitempty"`
}

// CommandsUpdated replaces the list of slash commands.
type CommandsUpdated struct {
	Commands []Command `json:"commands"`
}
