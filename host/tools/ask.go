package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/engine"
	"taskhost/host/permission"
)

const (
	maxFields  = 20
	maxOptions = 100
)

type askArgs struct {
	Question string   `json:"question"`
	Options  []string `json:"options"`
	Multiple bool     `json:"multiple"`
	Fields   []field  `json:"fields"`
}

type field struct {
	Name     string   `json:"name"`
	Title    string   `json:"title"`
	Type     string   `json:"type"`
	Options  []string `json:"options"`
	Multiple bool     `json:"multiple"`
	Optional bool     `json:"optional"`
}

func (b *Box) ask(args askArgs) (Action, error) {
	if strings.TrimSpace(args.Question) == "" {
		return Action{}, required("question")
	}
	if len(args.Fields) == 0 {
		args.Fields = []field{{Name: "answer", Title: "Answer", Options: args.Options, Multiple: args.Multiple}}
	}
	schema, err := formSchema(args.Fields)
	run := func(ctx context.Context, call string) (Result, error) {
		answer, err := b.task.Ask(ctx, &event.QuestionAsked{Text: args.Question, Call: call, Schema: schema})
		switch {
		case errors.Is(err, engine.ErrNobodyToAsk):
			return Result{Output: "The user cannot be shown a form. Ask in plain words and end your turn."}, nil
		case errors.Is(err, engine.ErrUnattended):
			return Result{}, fmt.Errorf("%w: %w; decide by yourself, and say so in your report", permission.ErrDenied, err)
		case answer.Declined:
			return Result{Output: "The user declined to answer."}, nil
		}
		return Result{Output: string(answer.Values)}, err
	}
	return Action{ToolDetail: event.ToolDetail{Title: "Ask the user"}, Run: run}, err
}

// formSchema writes fields as ACP's flat JSON Schema. It is put together by
// hand because a map would lose their order.
func formSchema(fields []field) (json.RawMessage, error) {
	if len(fields) > maxFields {
		return nil, fmt.Errorf("a form can have at most %d fields", maxFields)
	}
	var properties, names, needed []string
	for _, f := range fields {
		name := mustJSON(f.Name)
		if f.Name == "" || slices.Contains(names, name) {
			return nil, errors.New("every field needs a name of its own")
		}
		property, err := f.property()
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", name, err)
		}
		names, properties = append(names, name), append(properties, name+":"+mustJSON(property))
		if !f.Optional {
			needed = append(needed, name)
		}
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`, strings.Join(properties, ","), strings.Join(needed, ",")), nil
}

func (f field) property() (map[string]any, error) {
	property := map[string]any{"type": cmp.Or(f.Type, "string"), "title": cmp.Or(f.Title, f.Name)}
	switch {
	case len(f.Options) > maxOptions:
		return nil, fmt.Errorf("at most %d options", maxOptions)
	case len(f.Options) > 0 && f.Multiple:
		property["type"], property["items"] = "array", map[string]any{"type": "string", "enum": f.Options}
	case len(f.Options) > 0:
		property["type"], property["enum"] = "string", f.Options
	case !slices.Contains([]string{"", "string", "number", "integer", "boolean"}, f.Type):
		return nil, fmt.Errorf("the type %q is not string, number, integer or boolean", f.Type)
	}
	return property, nil
}

// mustJSON encodes strings, or lists and maps of them, which cannot fail.
func mustJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
