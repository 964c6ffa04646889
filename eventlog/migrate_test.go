package eventlog

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"taskhost/migrations"
)

func TestLatestIsTheLastMigration(t *testing.T) {
	f := newFixture(t)
	if got := must(format(t.Context(), f.pool, f.path, 1<<30)); got != migrations.Latest {
		t.Errorf("the migrations lead to format %d, and Latest is %d", got, migrations.Latest)
	}
	var vacuum, secure int
	var journal string
	must(f.w.one(`SELECT * FROM pragma_auto_vacuum, pragma_secure_delete, pragma_journal_mode`, nil, &vacuum, &secure, &journal))
	if vacuum != 2 || secure != 1 || journal != "wal" {
		t.Errorf("auto_vacuum %d, secure_delete %d, journal_mode %s", vacuum, secure, journal)
	}
}

func TestAMigrationBacksUpFirstAndAnOlderBuildKeepsOut(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log.db")
	f := &fixture{must(Open(t.Context(), path, Options{})), t}
	id := f.turn("keep me", "ok")
	ok(t, f.Close())

	future := fstest.MapFS{"99999_next.sql": {Data: []byte("-- +goose Up\nDROP TABLE events;")}}
	for _, name := range must(fs.Glob(migrations.Files, "*.sql")) {
		future[name] = &fstest.MapFile{Data: must(fs.ReadFile(migrations.Files, name))}
	}
	pool := must(openPool(path, "rw"))
	database := must(openFiles(path))
	ok(t, errors.Join(migrate(t.Context(), pool, database, future, 99999), pool.Close(), database.main.Close()))

	backups := must(f.Backups())
	if len(backups) != 1 {
		t.Fatalf("the backups are %q", backups)
	}
	restored := &fixture{must(Open(t.Context(), backups[0], Options{})), t}
	if events := must(restored.events(id, 0)); len(events) != 5 || restored.problems() != nil {
		t.Errorf("the backup has %d events and problems %v", len(events), restored.problems())
	}
	ok(t, restored.Close())

	before := must(os.ReadFile(path))
	_, err := Open(t.Context(), path, Options{})
	_, readErr := OpenReader(path)
	if !errors.Is(err, ErrNewer) || !errors.Is(readErr, ErrNewer) || !bytes.Equal(before, must(os.ReadFile(path))) {
		t.Errorf("a newer database gave %v and %v, or was changed", err, readErr)
	}
}

func TestAReleasedDatabaseWithADamagedPageIsStillMigrated(t *testing.T) {
	for table, unreadable := range map[string]int{"search_data": 0, "summaries": 0, "events": 1} {
		t.Run(table, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "log.db")
			ok(t, os.WriteFile(path, must(os.ReadFile("../fixtures/golden/format-1/taskhost.db")), 0o600))
			damagePage(t, path, table)
			f := &fixture{must(Open(t.Context(), path, Options{})), t}
			defer func() { ok(t, f.Close()) }()
			failed := 0
			tasks := must(f.Tasks())
			for _, id := range tasks {
				if _, err := f.events(id, 0); err != nil {
					failed++
				}
			}
			if len(tasks) != 4 || failed != unreadable || len(must(f.Backups())) != 1 {
				t.Errorf("%d of %d tasks cannot be read", failed, len(tasks))
			}
			f.turn("new", "ok")
			if err := f.Tidy(t.Context()); unreadable == 0 && err != nil {
				t.Error(err)
			}
			if problems := f.problems(); unreadable == 0 && problems != nil {
				t.Error(problems)
			}
		})
	}
}
