package agent

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"taskhost/host/agent/model"
)

// offer is how much of an MCP tool a provider accepts.
type offer int

const (
	wholeSchema offer = iota
	plainSchema
	withheld
)

// narrowTools answers a provider that refuses a request over its tools, and reports whether it could.
// A tool at fault first gets a plainer schema and is then withheld. If the provider names none, that goes for every MCP tool.
func (r *run) narrowTools(refusal *model.Error) (bool, error) {
	offered := r.briefing.tools
	blamed, most, aboutTools := refusal.BlamedTools(offered)
	if !aboutTools {
		return false, nil
	}
	if most > 0 {
		blamed = offered[min(most, len(offered)):]
	}
	if r.learned.offers == nil {
		r.learned.offers = map[string]offer{}
	}
	var suspects, simplifiable []string
	for _, tool := range r.briefing.toolInputs.remote {
		if slices.ContainsFunc(blamed, func(t model.Tool) bool { return t.Name == tool.Name }) {
			suspects = append(suspects, tool.Name)
			if r.learned.offers[tool.Name] == wholeSchema && !bytes.Equal(tool.PlainSchema, tool.Schema) {
				simplifiable = append(simplifiable, tool.Name)
			}
		}
	}
	switch {
	case len(suspects) == 0:
		return false, nil
	case most == 0 && len(simplifiable) > 0:
		for _, name := range simplifiable {
			r.learned.offers[name] = plainSchema
		}
	default:
		for _, name := range suspects {
			r.learned.offers[name] = withheld
		}
		if err := r.warn(fmt.Sprintf("%v. The model goes on without %s.", refusal, strings.Join(suspects, ", "))); err != nil {
			return false, err
		}
	}
	return true, r.describeTools()
}
