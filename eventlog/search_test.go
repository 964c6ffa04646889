package eventlog

import (
	"slices"
	"testing"
	"time"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

func TestSearchTakesText(t *testing.T) {
	f := newFixture(t)
	for _, text := range []string{"use foo-bar here", "bar and foo", "call a.b(x)", "Un café", "这个数据库很大", `say "NEAR" OR not`, "migrations"} {
		f.turn("x", text)
	}
	for query, want := range map[string][]string{
		"foo-bar": {"use foo-bar here"}, "foo bar": {"bar and foo", "use foo-bar here"}, "a.b(": {"call a.b(x)"},
		"CAFE": {"Un café"}, "cafe\u0301": {"Un café"}, "数据": {"这个数据库很大"}, "据数": nil, "库": {"这个数据库很大"},
		`"near" OR`: {`say "NEAR" OR not`}, "migrat": {"migrations"}, "mi": nil, `words:x* ^(`: nil,
	} {
		matches, _, err := f.Search(t.Context(), Search{Account: "me", Query: projections.ParseQuery(query), Limit: 9})
		var got []string
		for _, m := range matches {
			got = append(got, m.Row.Text)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q found %q, %v; want %q", query, got, err, want)
		}
	}
	all := Search{Account: "me", Query: projections.ParseQuery("x"), Limit: 99}
	first, _, _ := f.Search(t.Context(), all)
	for name, narrow := range map[string]func(*Search){
		"account": func(s *Search) { s.Account = "you" },
		"project": func(s *Search) { s.Project = Project{"/q", "/q"} },
		"since":   func(s *Search) { s.Since = first[0].Time.Add(1e9) },
		"until":   func(s *Search) { s.Until = first[len(first)-1].Time },
	} {
		s := all
		narrow(&s)
		if matches, _, err := f.Search(t.Context(), s); len(matches) > 0 || err != nil {
			t.Errorf("the %s filter let %d through, %v", name, len(matches), err)
		}
	}
}

func TestAReplyIsFoundUnderItsOwnTime(t *testing.T) {
	f, run, begun := newFixture(t), event.NewID(), fromMillis(1e12)
	stage := f.Stage(event.NewID(), "me")
	defer stage.Close()
	for i, data := range []event.Data{
		&event.TaskCreated{Folder: "/p"}, &event.MessageAdmitted{Type: event.MessagePrompt, Blocks: event.Text("x")}, &event.RunStarted{Run: run},
		&event.TextDelta{Text: "reply"}, &event.StepEnded{}, &event.RunEnded{Run: run, Outcome: event.Completed},
	} {
		receipt := event.NewID()
		if i == 1 {
			receipt = run
		}
		ok(t, stage.Add(event.Event{Revision: int64(i + 1), Receipt: receipt, Time: begun.Add(time.Duration(i) * time.Hour), Data: data}))
	}
	must(stage.Finish())
	matches, _, err := f.Search(t.Context(), Search{Account: "me", Query: projections.ParseQuery("reply"), Since: begun.Add(3 * time.Hour), Limit: 9})
	if err != nil || len(matches) != 1 || !matches[0].Time.Equal(begun.Add(4*time.Hour)) {
		t.Errorf("found %+v, %v", matches, err)
	}
}
