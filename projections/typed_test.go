package projections

import (
	"testing"

	"taskhost/eventlog/event"
)

func FuzzOnlyACommandIsTypedAsOne(f *testing.F) {
	for _, text := range []string{"!ls", "![a](b)", "[ -f a ]", "/compact  this", " !ls", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, sent := range []event.MessageType{event.MessagePrompt, event.MessageShell, event.MessageCompact} {
			typed := Message{Type: sent, Blocks: event.Text(text)}.Typed()
			if got, _ := ParseTyped(typed); (got == event.MessageShell) != (sent == event.MessageShell) {
				t.Errorf("a %s comes back as the %s %q", sent, got, typed)
			}
		}
	})
}
