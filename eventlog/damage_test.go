package eventlog

import (
	"errors"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/fixtures/logs"
)

func TestDamageStaysInItsTask(t *testing.T) {
	for name, statement := range map[string]string{
		"data":    `UPDATE events SET data = '{' WHERE key = 1 << 32 | 3`,
		"stretch": `UPDATE events SET data = x'ff00' WHERE key >> 32 = 1 AND kind = 'text.delta'`,
		"count":   `UPDATE events SET count = 'many' WHERE key = 1 << 32 | 3`,
		"receipt": `UPDATE events SET receipt = x'01' WHERE key = 1 << 32 | 3`,
		"gap":     `DELETE FROM events WHERE key = 1 << 32 | 3`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			bad, good := f.turn("bad", "a", "b"), f.turn("good", "c")
			ok(t, f.Tidy(t.Context()))
			f.sql(statement)
			f.sql(`DELETE FROM states`)
			f.reopen()
			if _, err := f.Task(bad); !errors.Is(err, ErrDamaged) {
				t.Fatalf("opening gave %v", err)
			}
			seen := 0
			if err := f.Read(bad, 0, 0, func(event.Event) error { seen++; return nil }); seen < 2 || !errors.Is(err, ErrDamaged) {
				t.Errorf("read %d events, then %v", seen, err)
			}
			must(f.Task(good)).Release()
			list, _, err := f.List(Filter{Account: "me", Limit: 9})
			if err != nil || len(list) != 2 || list[0].Damage != "" || list[1].Damage == "" {
				t.Errorf("the list is %+v, %v", list, err)
			}
			if p := f.problems(); len(p) != 1 || p[0].Task != bad || p[0].Repairable {
				t.Errorf("verify found %+v", p)
			}
			ok(t, errors.Join(f.Delete(bad), f.Scrub(t.Context())))
			logs.Same(t, "problems", f.problems(), nil)
		})
	}
}

func TestVerifyFindsWhatRebuildRepairs(t *testing.T) {
	for _, c := range []struct {
		statement  string
		repairable bool
	}{
		{`DELETE FROM timeline WHERE key = 1 << 32 | 3`, true},
		{`UPDATE timeline SET data = (SELECT data FROM timeline ORDER BY key LIMIT 1)`, true},
		{`INSERT INTO timeline SELECT key + 100, time, data FROM timeline`, true},
		{`UPDATE summaries SET data = replace(data, 'hello', 'jello')`, true},
		{`UPDATE summaries SET listed = 0`, true},
		{`UPDATE summaries SET account = 'you'`, true},
		{`UPDATE summaries SET sum = 0`, true},
		{`DELETE FROM summaries`, true},
		{`DELETE FROM search_0`, true},
		{`DELETE FROM receipts`, false},
		{`UPDATE payloads SET data = x'0100ff'`, false},
		{`DELETE FROM payloads`, false},
		{`DELETE FROM events WHERE kind = 'file.changed'`, false},
	} {
		t.Run(c.statement, func(t *testing.T) {
			f := newFixture(t)
			id := f.turn("hello", "world")
			task := must(f.Task(id))
			must(task.Append(Entry{Data: &event.FileChanged{Before: &event.FileVersion{Payload: *event.NewPayload(nil)}, After: &event.FileVersion{Payload: *event.NewPayload([]byte("x"))}}}))
			task.Release()
			ok(t, f.Tidy(t.Context()))
			logs.Same(t, "problems at first", f.problems(), nil)
			f.sql(c.statement)
			if p := f.problems(); len(p) != 1 || p[0].Repairable != c.repairable {
				t.Fatalf("verify found %+v", p)
			}
			if c.repairable {
				ok(t, errors.Join(f.Rebuild(id), f.Tidy(t.Context())))
				logs.Same(t, "problems after a rebuild", f.problems(), nil)
			}
		})
	}
}

func TestABadSummaryIsListedAsDamagedUnderItsOwnID(t *testing.T) {
	f := newFixture(t)
	ids := []event.ID{f.turn("cut"), f.turn("good"), f.turn("swapped")}
	f.sql(`UPDATE summaries SET data = '{' WHERE task = 1`)
	f.sql(`UPDATE summaries SET (data, sum) = (SELECT data, sum FROM summaries WHERE task = 2) WHERE task = 3`)
	list, _, err := f.List(Filter{Account: "me", Limit: 9})
	ok(t, err)
	logs.Same(t, "tasks", len(list), 3)
	for i, s := range list {
		if s.Task != ids[2-i] || (s.Damage == "") != (i == 1) {
			t.Errorf("line %d is %+v", i, s)
		}
	}
}
