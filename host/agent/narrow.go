package agent

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"taskhost/host/agent/mcp"
	"taskhost/host/agent/model"
)

// offer is how much of an MCP tool a provider accepts.
type offer int

const (
	wholeSchema offer = iota
	plainSchema
	withheld
)

// maxSingleRefusals is how many tools a provider may refuse one by one. After that it
// probably dislikes a common keyword, so every tool is given its plainer schema at once.
const maxSingleRefusals = 3

// narrowTools answers a provider that refuses a request over its tools, and reports whether it could.
// A tool at fault first gets a plainer schema and is then withheld. If the provider names none, that goes for every MCP tool.
func (r *run) narrowTools(refusal *model.Error) (bool, error) {
	offered := r.briefing.tools
	blamed, most, aboutTools := refusal.BlamedTools(offered)
	if !aboutTools {
		return false, nil
	}
	tooManyRefusals := len(r.learned.offers) >= maxSingleRefusals
	if most > 0 {
		blamed = offered[min(most, len(offered)):]
	} else if tooManyRefusals && r.simplify(offered) || r.simplify(blamed) {
		return true, r.describeTools()
	}
	var lost []string
	for _, tool := range r.remoteAmong(blamed) {
		r.learned.offers[tool.Name] = withheld
		lost = append(lost, tool.Name)
	}
	if len(lost) == 0 {
		return false, nil
	}
	if err := r.warn(fmt.Sprintf("%v. The model goes on without %s.", refusal, strings.Join(lost, ", "))); err != nil {
		return false, err
	}
	return true, r.describeTools()
}

// simplify gives the MCP tools among these their plainer schemas, and reports whether that changed any.
func (r *run) simplify(offered []model.Tool) (changed bool) {
	for _, tool := range r.remoteAmong(offered) {
		if r.learned.offers[tool.Name] == wholeSchema && !bytes.Equal(tool.PlainSchema, tool.Schema) {
			r.learned.offers[tool.Name], changed = plainSchema, true
		}
	}
	return changed
}

func (r *run) remoteAmong(offered []model.Tool) []*mcp.Tool {
	return slices.DeleteFunc(slices.Clone(r.briefing.toolInputs.remote), func(tool *mcp.Tool) bool {
		return !slices.ContainsFunc(offered, func(t model.Tool) bool { return t.Name == tool.Name })
	})
}
