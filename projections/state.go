package projections

import (
	"slices"
	"time"

	"taskhost/eventlog/event"
)

// Version identifies the shape and meaning of [State] and [Row]. Stored
// projections of another version are rebuilt from the log.
const Version = 2

// State is a task as of one revision, without its settled rows.
//
// [State.Apply] replaces what it changes and never writes through a pointer or
// slice, so a plain copy of a State is an independent snapshot. Only one
// goroutine may apply events to a State and its copies.
type State struct {
	Task     event.ID        `json:"task"`
	Cursor   event.Cursor    `json:"cursor"`
	Title    string          `json:"title,omitempty"`
	Named    bool            `json:"named,omitempty"` // a person chose the title
	Folder   string          `json:"folder"`
	Real     string          `json:"real,omitempty"` // as in [event.TaskCreated]
	Folders  []string        `json:"folders,omitempty"`
	Worktree *event.Worktree `json:"worktree,omitempty"`
	Parent   event.ID        `json:"parent,omitzero"`
	Origin   event.ID        `json:"origin,omitzero"` // the task that this one was forked from
	Created  time.Time       `json:"created"`
	Updated  time.Time       `json:"updated"` // the last message or end of a run
	Options  event.Options   `json:"options,omitzero"`
	Messages int             `json:"messages,omitempty"`

	// Work is what the worktree held when the last run ended.
	Work event.Work `json:"work,omitzero"`
	// Former is the worktree that was last landed or discarded, while that can be undone.
	Former *FormerWorktree   `json:"former,omitempty"`
	Check  event.CheckResult `json:"check,omitempty"`

	Queue []Message `json:"queue,omitempty"`
	Run   *Run      `json:"run,omitempty"`
	Last  *Run      `json:"last,omitempty"` // the run that ended most recently
	// Open holds the rows that can still change: streaming text, tool calls and questions.
	Open []Row `json:"open,omitempty"`

	Steps    int                   `json:"steps,omitempty"`
	Usage    event.Usage           `json:"usage,omitzero"`
	Window   event.WindowMeasured  `json:"window,omitzero"`
	Plan     []event.PlanEntry     `json:"plan,omitempty"`
	Commands []event.Command       `json:"commands,omitempty"`
	Rewound  []event.Span          `json:"rewound,omitempty"` // the revisions that are no longer part of the conversation
	Excluded []event.Part          `json:"excluded,omitempty"`
	Agent    *event.AgentConnected `json:"agent,omitempty"`
	Settings []event.Setting       `json:"settings,omitempty"` // the external agent's own
	// OtherEngines holds the engines that the task has left, by name.
	OtherEngines map[string]EngineState `json:"other_engines,omitempty"`

	Compaction Compaction               `json:"compaction,omitzero"`
	Lingering  []Lingering              `json:"lingering,omitempty"` // of the parts in Excluded
	Comparison *event.ComparisonStarted `json:"comparison,omitempty"`
	// Alive is the time of the last event that shows the task at work.
	Alive time.Time `json:"alive,omitzero"`
}

// Run is one execution of a message. Its id is the message's.
type Run struct {
	Message    Message          `json:"message"`
	Start      event.Cursor     `json:"start"` // the run.started event
	Started    time.Time        `json:"started"`
	Options    event.Options    `json:"options"`
	Profile    string           `json:"profile,omitempty"`
	Usage      event.Usage      `json:"usage,omitzero"`
	End        *event.RunEnded  `json:"end,omitempty"`
	Ended      time.Time        `json:"ended,omitzero"` // as [End.EndedAt] gives it
	Unfinished []UnfinishedCall `json:"unfinished,omitempty"`
	// RetryAt is when the run will next try a provider that has refused it. The run
	// is waiting for as long as this lies in the future.
	RetryAt time.Time `json:"retry_at,omitzero"`
}

// ID returns the receipt that names the run, or zero if there is no run.
func (r *Run) ID() event.ID {
	if r == nil {
		return event.ID{}
	}
	return r.Message.ID
}

// Activity is what a task is doing.
type Activity string

// The activities of a task.
const (
	Idle    Activity = "idle"
	Running Activity = "running"
	Waiting Activity = "waiting" // for a person's answer
)

// Activity reports what the task is doing.
func (s *State) Activity() Activity {
	switch {
	case slices.ContainsFunc(s.Open, func(r Row) bool { return r.Question != nil }):
		return Waiting
	case s.Run != nil:
		return Running
	}
	return Idle
}

// CurrentStep says in a few words what a running task is doing.
func (s *State) CurrentStep() string {
	for _, row := range s.Open {
		if row.Tool != nil {
			return row.Tool.Step().Title // calls run in order, so the oldest is under way
		}
	}
	if i := slices.IndexFunc(s.Plan, func(e event.PlanEntry) bool { return e.Status == "in_progress" }); i >= 0 {
		return s.Plan[i].Text
	}
	return "Replying"
}

// Questions lists the questions that wait for an answer, oldest first.
func (s *State) Questions() []Question {
	var open []Question
	for _, row := range s.Open {
		if row.Question != nil {
			open = append(open, *row.Question)
		}
	}
	return open
}

// Queued returns the queued message with this id, or nil.
func (s *State) Queued(id event.ID) *Message {
	if i := slices.IndexFunc(s.Queue, func(m Message) bool { return m.ID == id }); i >= 0 {
		return &s.Queue[i]
	}
	return nil
}

// Next returns the message that runs when no other does, or nil. A steer that
// came too late to join the last run goes first.
func (s *State) Next() *Message {
	var next *Message
	for i := range s.Queue {
		switch m := &s.Queue[i]; {
		case m.Held:
		case m.Type == event.MessageSteer:
			return m
		case next == nil:
			next = m
		}
	}
	return next
}

// Call returns the row of the open tool call with this id, or nil.
func (s *State) Call(call string) *Row {
	if i := s.callIndex(call); i >= 0 {
		return &s.Open[i]
	}
	return nil
}

func (s *State) callIndex(call string) int {
	return slices.IndexFunc(s.Open, func(r Row) bool { return r.Tool != nil && r.Tool.Call == call })
}

// Closing returns the events that settle every open tool call and question.
// A call that had started ends with the given status.
func (s *State) Closing(started event.ToolStatus) []event.Data {
	var closing []event.Data
	for _, row := range s.Open {
		switch {
		case row.Question != nil:
			closing = append(closing, &event.QuestionWithdrawn{Question: row.Question.ID})
		case row.Tool != nil && s.neverStarted(row.Tool):
			closing = append(closing, &event.ToolEnded{Call: row.Tool.Call, Status: event.ToolNeverStarted})
		case row.Tool != nil:
			closing = append(closing, &event.ToolEnded{Call: row.Tool.Call, Status: started})
		}
	}
	return closing
}

// neverStarted reports whether a call is known not to have run. An external
// agent need not say when it starts a call, so that is known only while the call waits for permission.
func (s *State) neverStarted(t *Tool) bool {
	external := s.Run != nil && s.Run.Profile != ""
	return t.Status == event.ToolPending &&
		(!external || slices.ContainsFunc(s.Questions(), func(q Question) bool { return q.Call == t.Call }))
}
