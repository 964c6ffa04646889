package projections

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"taskhost/eventlog/event"
)

// Step says what a tool call is called and what it shows. The terminal, editors,
// the Markdown export and the desktop all draw a call from its Step.
type Step struct {
	Title string `json:"title"` // never empty
	// Command says that Title is a shell command.
	Command bool `json:"command,omitempty"`
	// Sandboxed says that the command ran inside the sandbox.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// Trouble is a word or two for a call that ended without completing, such as "denied".
	Trouble string `json:"trouble,omitempty"`
	// Explanation is a sentence for a call whose output does not say what became of it.
	Explanation string `json:"explanation,omitempty"`
	// Took is how long a completed call ran, without its wait for permission.
	Took time.Duration `json:"took,omitzero"`
	// Shows is what a person sees under the title without asking for it.
	Shows Detail `json:"shows,omitempty"`
	// Redundant says that the task's plan or a question already shows all that the call did.
	Redundant bool `json:"redundant,omitempty"`
}

// Detail is a part of a tool call.
type Detail string

// The details that a [Step] can show.
const (
	DetailDiffs  Detail = "diffs"
	DetailOutput Detail = "output"
)

// Step returns how the call is presented.
func (t *Tool) Step() Step {
	step := Step{Title: cmp.Or(Title(t.ToolDetail), t.Name, "Tool call"), Command: t.Category == "execute", Sandboxed: t.Sandboxed}
	switch {
	case step.Command:
		step.Shows = DetailOutput
	case len(t.Diffs) > 0:
		step.Shows = DetailDiffs
	}
	switch t.Status {
	case event.ToolPending, event.ToolRunning:
		return step
	case event.ToolCompleted:
		if !t.Started.IsZero() {
			step.Took = max(0, t.Ended.Sub(t.Started))
		}
		step.Redundant = t.Name == "plan" || t.Name == "ask"
		return step
	case event.ToolFailed:
		step.Shows = DetailOutput
	case event.ToolDenied:
		step.Shows = ""
	case event.ToolCancelled:
		step.Shows, step.Explanation = "", "This call was cancelled."
	case event.ToolNeverStarted:
		step.Shows, step.Explanation = "", "This call never started."
	case event.ToolUnknown:
		step.Shows, step.Explanation = "", "This call was cut off, and its outcome is unknown."
	}
	step.Trouble = strings.ReplaceAll(string(t.Status), "_", " ")
	return step
}

// Title returns a call's title. Some agents give only a file's name, whether
// they read it or change it, and then the call's category supplies the verb.
func Title(d event.ToolDetail) string {
	if d.Title == "" || !slices.Contains([]string{"read", "edit", "delete", "move"}, d.Category) {
		return d.Title
	}
	located := slices.ContainsFunc(d.Locations, func(l event.Location) bool { return strings.HasSuffix(l.Path, d.Title) })
	if located || !strings.Contains(d.Title, " ") && strings.ContainsAny(d.Title, "./") {
		return strings.ToUpper(d.Category[:1]) + d.Category[1:] + " " + d.Title
	}
	return d.Title
}

// Argument is one input of a tool call, as text.
type Argument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Arguments lists the inputs that neither the call's title nor its diffs
// show, in the model's order. It parses the input, so it is not part of [Tool.Step].
func (t *Tool) Arguments() []Argument {
	if t.Input == "" || len(t.Diffs) > 0 && t.Changed == nil {
		return nil
	}
	input := gjson.Parse(t.Input)
	if !input.IsObject() || !gjson.Valid(t.Input) {
		// What a model wrote need not be JSON.
		return []Argument{{"input", t.Input}}
	}
	var arguments []Argument
	for name, value := range input.ForEach {
		text := value.Raw
		if value.Type == gjson.String {
			text = value.Str
		}
		inTitle := value.Type == gjson.String && strings.Contains(t.Title, text)
		if !inTitle {
			arguments = append(arguments, Argument{name.Str, text})
		}
	}
	return arguments
}

// Chosen returns the choice that answered a permission request, or nil if none did.
func (q *Question) Chosen() *event.Choice {
	if q.Answer == nil {
		return nil
	}
	i := slices.IndexFunc(q.Choices, func(c event.Choice) bool { return c.ID == q.Answer.Choice })
	if i < 0 {
		return nil
	}
	return &q.Choices[i]
}
