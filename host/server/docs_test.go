package server

import (
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/host/safefile"
)

func TestTheWireDocNamesEveryMethodAndEvent(t *testing.T) {
	doc, err := safefile.ReadFile("../../docs/wire.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range methods {
		if !strings.Contains(string(doc), "`"+name+"`") {
			t.Errorf("docs/wire.md lacks the method %s", name)
		}
	}
	for _, kind := range event.Kinds() {
		name := "`" + string(kind) + "`"
		if kind.Durable() {
			name = "**" + name + "**" // The doc marks an event that is fsynced in bold.
		}
		if !strings.Contains(string(doc), name) {
			t.Errorf("docs/wire.md lacks the event %s", name)
		}
	}
}
