package term

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
)

// Field is one entry of a form, as its JSON Schema describes it.
type Field struct {
	Name     string `json:"-"`
	Required bool   `json:"-"`
	// Options are the values to pick from, if the field takes no others.
	Options []Option `json:"-"`

	Type        string   `json:"type"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Default     any      `json:"default"`
	Minimum     *float64 `json:"minimum"`
	Maximum     *float64 `json:"maximum"`
	MinLength   *float64 `json:"minLength"`
	MaxLength   *float64 `json:"maxLength"`
	MinItems    *float64 `json:"minItems"`
	MaxItems    *float64 `json:"maxItems"`
}

// Option is a value that a field can take.
type Option struct {
	Value any    `json:"const"`
	Title string `json:"title"`
}

// Label returns what a person sees of the option.
func (o Option) Label() string { return cmp.Or(o.Title, fmt.Sprint(o.Value)) }

type enumeration struct {
	Enum  []any        `json:"enum"`
	OneOf []Option     `json:"oneOf"`
	AnyOf []Option     `json:"anyOf"`
	Items *enumeration `json:"items"`
}

func (e *enumeration) options() []Option {
	if e.Items != nil {
		return e.Items.options()
	}
	options := slices.Concat(e.OneOf, e.AnyOf)
	for _, value := range e.Enum {
		options = append(options, Option{Value: value})
	}
	return slices.DeleteFunc(options, func(o Option) bool { return o.Value == nil })
}

// Fields returns the fields of a form, in the order in which its schema lists them.
func Fields(schema json.RawMessage) (fields []Field, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the form cannot be read, so it can only be declined: %w", err)
		}
	}()
	var form struct {
		Properties json.RawMessage `json:"properties"`
		Required   []string        `json:"required"`
	}
	if len(schema) == 0 {
		return nil, nil
	}
	if err := json.Unmarshal(schema, &form); err != nil || form.Properties == nil {
		return nil, err
	}
	properties := json.NewDecoder(bytes.NewReader(form.Properties))
	if open, _ := properties.ReadToken(); open.Kind() != 'n' && open.Kind() != '{' {
		return nil, errors.New("its properties are not an object")
	}
	for properties.PeekKind() == '"' {
		token, _ := properties.ReadToken() // the JSON is known to be valid
		name := token.String()
		var p struct {
			Field
			enumeration
		}
		if err := properties.Decode(&p); err != nil {
			return nil, err
		}
		p.Name, p.Options = name, p.options()
		p.Required = slices.Contains(form.Required, p.Name)
		if p.Type == "boolean" {
			p.Options = []Option{{true, "yes"}, {false, "no"}}
		}
		fields = append(fields, p.Field)
	}
	return fields, nil
}

// Several reports whether the field takes a list.
func (f *Field) Several() bool { return f.Type == "array" }

// Parse reads a typed value. An option is given by its value, label or number, with commas
// between several. Empty text gives the default, which may be nil.
func (f *Field) Parse(text string) (any, error) {
	switch bare := strings.TrimSpace(text); {
	case bare == "" && f.Default == nil && f.Required:
		return nil, errors.New("an answer is required")
	case bare == "":
		return f.Default, nil
	case f.Several():
		if one, err := f.pick(bare); err == nil && len(f.Options) > 0 { // an option may hold a comma
			return f.list([]any{one})
		}
		var values []any
		for part := range strings.SplitSeq(bare, ",") {
			value, err := f.pick(strings.TrimSpace(part))
			if err != nil {
				return nil, err
			}
			values = append(values, value)
		}
		return f.list(values)
	case len(f.Options) > 0:
		return f.pick(bare)
	case f.Type == "integer":
		n, err := strconv.ParseInt(bare, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%q is not a whole number", bare)
		}
		return n, between(float64(n), f.Minimum, f.Maximum, "the number")
	case f.Type == "number":
		n, err := strconv.ParseFloat(bare, 64)
		if err != nil || math.IsInf(n, 0) || math.IsNaN(n) {
			return nil, fmt.Errorf("%q is not a number", bare)
		}
		return n, between(n, f.Minimum, f.Maximum, "the number")
	}
	return text, between(float64(utf8.RuneCountInString(text)), f.MinLength, f.MaxLength, "the length")
}

func (f *Field) list(values []any) (any, error) {
	return values, between(float64(len(values)), f.MinItems, f.MaxItems, "the number of choices")
}

func (f *Field) pick(text string) (any, error) {
	if len(f.Options) == 0 {
		return text, nil
	}
	i := slices.IndexFunc(f.Options, func(o Option) bool { return text == fmt.Sprint(o.Value) })
	if i < 0 {
		i = slices.IndexFunc(f.Options, func(o Option) bool { return strings.EqualFold(text, o.Label()) })
	}
	if n, err := strconv.Atoi(text); i < 0 && err == nil && n <= len(f.Options) {
		i = n - 1
	}
	if i < 0 {
		return nil, fmt.Errorf("%q is not one of %s", text, f.Kind())
	}
	return f.Options[i].Value, nil
}

// Kind says what the field takes.
func (f *Field) Kind() string {
	var values []string
	for _, o := range f.Options {
		values = append(values, fmt.Sprint(o.Value))
	}
	return cmp.Or(strings.Join(values, ", "), f.Type, "string")
}

func between(n float64, least, most *float64, what string) error {
	switch {
	case least != nil && n < *least:
		return fmt.Errorf("%s must be at least %g", what, *least)
	case most != nil && n > *most:
		return fmt.Errorf("%s must be at most %g", what, *most)
	}
	return nil
}

// Choose returns the choice that a word means. The word is allow, always, deny or never, or a number,
// or an id. Ids count last, so that an agent cannot give one of the other words a new meaning.
func Choose(choices []event.Choice, word string) (event.Choice, error) {
	i := slices.IndexFunc(choices, func(c event.Choice) bool { return c.Type == meaning(word) })
	if n, err := strconv.Atoi(word); err == nil && n <= len(choices) {
		i = n - 1
	}
	if i < 0 && meaning(word) == event.ChoiceType(strings.ToLower(word)) {
		i = slices.IndexFunc(choices, func(c event.Choice) bool { return c.ID == word })
	}
	if i < 0 {
		return event.Choice{}, fmt.Errorf("%q is not a choice; use one of %s", word, strings.Join(Words(choices), ", "))
	}
	return choices[i], nil
}

func meaning(word string) event.ChoiceType {
	word = strings.ToLower(word)
	switch word {
	case "allow", "yes", "y":
		return event.AllowOnce
	case "always", "a":
		return event.AllowAlways
	case "deny", "reject", "no", "n":
		return event.RejectOnce
	case "never":
		return event.RejectAlways
	}
	return event.ChoiceType(word)
}

// Words returns for each choice the plainest word that [Choose] takes for it.
func Words(choices []event.Choice) []string {
	words := make([]string, len(choices))
	for i := range choices {
		words[i] = strconv.Itoa(i + 1)
		if id := choices[i].ID; id == "prefix" || id == "project" { // The host's own choices have ids that are plainer than their numbers.
			words[i] = id
		}
	}
	for _, word := range []string{"allow", "always", "deny", "never"} {
		if i := slices.IndexFunc(choices, func(c event.Choice) bool { return c.Type == meaning(word) }); i >= 0 {
			words[i] = word
		}
	}
	return words
}
