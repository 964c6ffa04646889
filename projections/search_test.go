package projections_test

import (
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

func TestCaseAndAccentsFoldAway(t *testing.T) {
	for written, typed := range map[string]string{
		"Łódź": "lodz", "ΟΔΟΣ": "οδος", "Straße": "STRASSE", "SØREN": "soren", "Đặng": "dang", "ışık": "ISIK", "İzmir": "izmir",
	} {
		if a, b := projections.IndexText(written), projections.IndexText(typed); a != b {
			t.Errorf("%q is indexed as %q, but %q as %q", written, a, typed, b)
		}
	}
}

func TestSnippetOfAnEndlessWordIsShort(t *testing.T) {
	spans := projections.ParseQuery("aaa").Snippet("see " + strings.Repeat("a", 1<<20))
	if len(spans) != 3 || spans[1] != (projections.Span{Text: strings.Repeat("a", 180), Match: true}) || spans[2].Text != "…" {
		t.Errorf("got %.300v", spans)
	}
}

func TestACommandIsQuotedOnce(t *testing.T) {
	for _, c := range []struct{ title, input, want string }{
		{"go vet", `{"command":"go vet"}`, "go vet\n\noutput"},
		{"cd web …", `{"command":"cd web\nmake"}`, "cd web\nmake\n\noutput"},
		{"Read a.go", `{"path":"a.go"}`, "Read a.go\na.go\n\noutput"},
		{"plan", `{"step":"planet"}`, "plan\nplanet\n\noutput"},
	} {
		row := projections.Row{Text: "output", Tool: &projections.Tool{ToolDetail: event.ToolDetail{Title: c.title, Input: c.input}}}
		if got := row.Quotable(); got != c.want {
			t.Errorf("%s: got %q, want %q", c.title, got, c.want)
		}
	}
}
