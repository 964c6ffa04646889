package permission

import (
	"slices"
	"strings"

	"taskhost/eventlog/event"
)

// The ids of the choices in a permission request.
const (
	ChoiceAllow   = "allow"
	ChoiceAlways  = "always"
	ChoiceReject  = "reject"
	ChoicePrefix  = "prefix"
	ChoiceProject = "project"
)

// Offer is an answer that stores a grant.
type Offer struct {
	event.Choice
	Grant Grant
	// Verdict is the one that the action gets with that grant.
	Verdict Verdict
}

// Offers returns the grants that would spare a person the question about an
// action, and those like it. The narrowest comes first.
func (s Situation) Offers(needs ...Need) []Offer {
	var offers []Offer
	offer := func(id, label string, g Grant) {
		with := s
		with.Grants = append(slices.Clip(s.Grants), g)
		if verdict := Decide(with, needs...).Verdict; verdict < Ask {
			offers = append(offers, Offer{event.Choice{ID: id, Label: label, Type: event.AllowAlways}, g, verdict})
		}
	}
	always := func(g Grant) string { return "Always allow " + g.String() + " in this project" }
	if len(needs) == 1 {
		if g, grantable := needs[0].Grant(s.Project); grantable {
			offer(ChoiceAlways, always(g), g)
		}
		if ungranted := s.ungranted(plainCommands(needs[0].Command)); len(ungranted) > 0 {
			g := Grant{Project: s.Project, Kind: GrantPrefix, Rule: Script(prefixOf(ungranted[0].words))}
			offer(ChoicePrefix, always(g), g)
		}
	}
	g := Grant{Project: s.Project, Kind: GrantProject, Rule: RuleEdits}
	if s.CanSandbox {
		g.Rule = RuleEditsAndCommands
	}
	offer(ChoiceProject, "Allow "+g.Rule+" in this project from now on", g)
	return offers
}

// prefixes are the starts of commands whose further arguments are worth
// granting along with them. A "*" stands for a subcommand or a script's name.
var prefixes = []string{
	"npm run *", "pnpm run *", "yarn run *", "bun run *", "uv run pytest", "poetry run pytest", "bundle exec rspec",
	"python -m pytest", "python3 -m pytest", "python -m unittest", "python3 -m unittest",
	"npx tsc", "npx eslint", "npx jest", "npx vitest", "npx prettier", "go mod *", "gh * *",
	"go *", "git *", "cargo *", "npm *", "pnpm *", "yarn *", "bun *", "make *", "just *", "dotnet *", "swift *", "mix *",
	"mvn *", "gradle *", "./gradlew *", "./mvnw *",
	"pytest", "tsc", "eslint", "prettier", "jest", "vitest", "ruff", "mypy", "gofmt", "golangci-lint", "rspec", "ctest",
}

// runners are subcommands that run whatever their arguments name, so that as a prefix they would allow everything.
var runners = []string{"run", "exec", "x", "dlx", "tool", "config", "env", "api", "alias", "extension", "bisect", "submodule"}

// prefixOf returns the first words of a command that say what it does, or nil if it is not known which those are.
func prefixOf(words []string) []string {
	matches := func(word, pattern string) bool {
		isName := word != "" && !isOption(word) && !strings.ContainsAny(word, "/=. ")
		return word == pattern || pattern == "*" && isName && !slices.Contains(runners, word)
	}
	for _, prefix := range prefixes {
		pattern := strings.Fields(prefix)
		if len(words) >= len(pattern) && slices.EqualFunc(words[:len(pattern)], pattern, matches) {
			return words[:len(pattern)]
		}
	}
	return nil
}
