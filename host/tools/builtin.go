package tools

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"taskhost/eventlog/json"
)

// prompts holds each built-in tool's description, NAME.md, and schema, NAME.json.
//
//go:embed prompts
var prompts embed.FS

// Builtins returns the built-in tools, always in the same order.
func (b *Box) Builtins() []*Tool {
	const parallel, serial = true, false
	return []*Tool{
		Define(prompts, "bash", serial, b.bash),
		Define(prompts, "job", serial, b.job),
		Define(prompts, "read", parallel, b.read),
		Define(prompts, "write", serial, b.write),
		Define(prompts, "edit", serial, b.edit),
		Define(prompts, "grep", parallel, b.grep),
		Define(prompts, "glob", parallel, b.glob),
		Define(prompts, "fetch", serial, b.fetch),
		Define(prompts, "ask", serial, b.ask),
		Define(prompts, "plan", serial, b.plan),
	}
}

// Define returns a tool whose arguments decode into an A. Its description and
// schema are the embedded files prompts/NAME.md and prompts/NAME.json.
func Define[A any](prompts embed.FS, name string, parallel bool, prepare func(A) (Action, error)) *Tool {
	description, descriptionErr := prompts.ReadFile("prompts/" + name + ".md")
	spaced, schemaErr := prompts.ReadFile("prompts/" + name + ".json")
	schema, compactErr := json.Compact(spaced)
	if err := errors.Join(descriptionErr, schemaErr, compactErr); err != nil {
		panic(err)
	}
	return &Tool{
		Name: name, Description: string(bytes.TrimSpace(description)), Schema: schema, Parallel: parallel,
		Prepare: func(input string) (Action, error) {
			var args A
			if err := Arguments(input, &args); err != nil {
				return Action{}, err
			}
			return prepare(args)
		},
	}
}

// Arguments decodes a call's input into args, with an error that a model can act on.
func Arguments(input string, args any) error {
	err := json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(input), "{}")), args)
	if wrong, ok := errors.AsType[*json.TypeError](err); ok {
		field := strings.ReplaceAll(strings.TrimPrefix(string(wrong.JSONPointer), "/"), "/", ".")
		return fmt.Errorf("%s cannot be this %s; see the tool's schema", cmp.Or(field, "the input"), describe(wrong))
	} else if err != nil {
		return fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	return nil
}

// describe names the value that did not fit.
func describe(wrong *json.TypeError) string {
	if wrong.Err != nil {
		return wrong.Err.Error()
	}
	return map[byte]string{'"': "string", '0': "number", 't': "bool", 'f': "bool", '[': "array", '{': "object"}[byte(wrong.JSONKind)]
}

func required(name string) error { return fmt.Errorf("the argument %q is required", name) }

// count is a whole number that is not negative. Models also write one as "10" or 10.0.
type count int

func (c *count) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	n, err := strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	if err != nil || n < 0 || n != math.Trunc(n) {
		return fmt.Errorf("value, %.20s", text)
	}
	*c = count(min(n, math.MaxInt32))
	return nil
}
