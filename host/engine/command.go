package engine

import (
	"os"
	"slices"
	"strings"
	"unicode"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/wire"
	"taskhost/projections"
)

// Commander is an engine that can list its slash commands before it has run.
type Commander interface {
	Commands(caller config.Caller, folder string) []event.Command
}

// CommandName returns the name of the slash command that a prompt starts with,
// or "". A path such as /tmp or /src/main.go is not a command, nor is "/* a comment */".
func CommandName(m projections.Message) string {
	name, _ := m.Command()
	notOfAName := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_:", r)
	}
	if name == "" || strings.ContainsFunc(name, notOfAName) {
		return ""
	}
	if _, err := os.Lstat("/" + name); err == nil {
		return ""
	}
	return name
}

// CheckCommand refuses a slash command that is not on offer, since a model
// would answer it as if it had run. If nothing is on offer, any command passes.
// So does the prompt of an MCP server: the server starts only with the run, which checks the name then.
func CheckCommand(name string, offered []event.Command) error {
	if name == "" || len(offered) == 0 || strings.HasPrefix(name, "mcp__") || slices.ContainsFunc(offered, func(c event.Command) bool { return c.Name == name }) {
		return nil
	}
	return wire.Errorf(wire.Invalid, "there is no command /%.80s, so nothing was sent; to send it as a prompt, put a space before it", name)
}
