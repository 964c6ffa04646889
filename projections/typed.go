package projections

import (
	"strings"
	"unicode"

	"taskhost/eventlog/event"
)

// CompactCommand is the slash command that asks for a compaction.
const CompactCommand = "compact"

// ParseTyped returns the type and the text of the message that a person typed.
// Only typed text may be given to it, because "!command" makes a shell turn.
// Text that starts with "![" is a prompt, since that is a Markdown image.
func ParseTyped(typed string) (event.MessageType, string) {
	if command, ok := strings.CutPrefix(typed, "!"); ok && !strings.HasPrefix(command, "[") {
		return event.MessageShell, command
	}
	if name, keep := SplitCommand(typed); name == CompactCommand {
		return event.MessageCompact, keep
	}
	return event.MessagePrompt, typed
}

// SplitCommand reads "/name argument". The name is empty for any other text.
func SplitCommand(text string) (name, argument string) {
	rest, ok := strings.CutPrefix(text, "/")
	if !ok {
		return "", ""
	}
	if end := strings.IndexFunc(rest, unicode.IsSpace); end >= 0 {
		return rest[:end], strings.TrimSpace(rest[end:])
	}
	return rest, ""
}

// Typed returns what a person would type to send the text of m again. It is
// the inverse of [ParseTyped], so a prompt never comes back as a shell command.
func (m Message) Typed() string {
	text := event.PlainText(m.Blocks)
	switch typ, _ := ParseTyped(text); {
	case m.Type == event.MessageShell && strings.HasPrefix(text, "["):
		return "! " + text
	case m.Type == event.MessageShell:
		return "!" + text
	case m.Type == event.MessageCompact:
		return strings.TrimSpace("/" + CompactCommand + " " + text)
	case typ == event.MessageShell:
		return " " + text
	}
	return text
}

// Command splits a message of the form "/name argument". The name is empty for any other.
func (m Message) Command() (name, argument string) {
	if m.Type == event.MessageShell || len(m.Blocks) == 0 || m.Blocks[0].Type != event.BlockText {
		return "", ""
	}
	return SplitCommand(event.PlainText(m.Blocks))
}

// Compacts reports whether m asks for a compaction, and what it says to keep.
func (m Message) Compacts() (keep string, ok bool) {
	if m.Type == event.MessageCompact {
		return event.PlainText(m.Blocks), true
	}
	name, argument := m.Command()
	return argument, name == CompactCommand
}
