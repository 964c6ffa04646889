package permission

import (
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/host/workspace/files"
)

var (
	source    = &files.File{Name: "a.go"}
	hook      = &files.File{Name: ".git/hooks/pre-commit", RunsCommands: true}
	elsewhere = &files.File{Name: "/lib/a.go", Outside: true}
	profile   = &files.File{Name: "/lib/profile/grants.json", Outside: true, InProfile: true}
)

// verdicts returns the verdict in read-only, ask, edit and auto.
func verdicts(s Situation, needs ...Need) string {
	var words []string
	for _, s.Mode = range event.Modes {
		words = append(words, map[Verdict]string{Allow: "yes", Ask: "ask", Refuse: "no"}[Decide(s, needs...).Verdict])
	}
	return strings.Join(words, " ")
}

func granted(kind, rule string) Situation {
	return Situation{Project: "/p", Grants: []Grant{{Project: "/p", Kind: kind, Rule: rule}}}
}

func TestDecide(t *testing.T) {
	var plain Situation
	for name, c := range map[string]struct {
		in   Situation
		need Need
		want string
	}{
		"nothing":           {plain, Need{}, "yes yes yes yes"},
		"read":              {plain, Need{Read: source}, "yes yes yes yes"},
		"write":             {plain, Need{Write: source}, "no ask yes yes"},
		"write a hook":      {plain, Need{Write: hook}, "no ask ask yes"},
		"command":           {plain, Need{Command: "ls"}, "no ask ask yes"},
		"MCP":               {plain, Need{Tool: "files_list"}, "no ask ask yes"},
		"an agent's own":    {plain, Need{Other: "Fetch"}, "no ask ask yes"},
		"an agent's search": {plain, Need{Other: "Search", Harmless: true}, "ask ask ask yes"},
		"read outside":      {plain, Need{Read: elsewhere}, "ask ask ask no"},
		"write outside":     {plain, Need{Write: elsewhere}, "no ask ask no"},
		"read the profile":  {plain, Need{Read: profile}, "ask ask ask no"},
		"write the profile": {plain, Need{Write: profile}, "no ask ask no"},
		"approved":          {plain, Need{Command: "ls", Approved: true}, "no yes yes yes"},
		"approved outside":  {plain, Need{Write: elsewhere, Approved: true}, "no ask ask no"},

		"granted command":  {granted(GrantCommand, "make"), Need{Command: "make\n"}, "no yes yes yes"},
		"granted prefix":   {granted(GrantPrefix, "go test"), Need{Command: "go test ./..."}, "no yes yes yes"},
		"granted tool":     {granted(GrantTool, "files_list"), Need{Tool: "files_list"}, "no yes yes yes"},
		"granted write":    {granted(GrantWrite, "/lib/a.go"), Need{Write: elsewhere}, "no yes yes yes"},
		"granted folder":   {granted(GrantRead, "/lib"), Need{Read: elsewhere}, "yes yes yes yes"},
		"only for reading": {granted(GrantRead, "/lib"), Need{Write: elsewhere}, "no ask ask no"},
		"not the profile":  {granted(GrantRead, "/lib"), Need{Read: profile}, "ask ask ask no"},
		"of another kind":  {granted(GrantTool, "make"), Need{Command: "make"}, "no ask ask yes"},
		"of another project": {
			Situation{Project: "/q", Grants: granted(GrantCommand, "make").Grants}, Need{Command: "make"}, "no ask ask yes",
		},
	} {
		if got := verdicts(c.in, c.need); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestTheStrictestVerdictHolds(t *testing.T) {
	if got := verdicts(Situation{}, Need{Write: source}, Need{Write: elsewhere}, Need{}); got != "no ask ask no" {
		t.Errorf("got %s", got)
	}
}
