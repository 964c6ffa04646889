package eventlog

import (
	"errors"
	"fmt"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"taskhost/eventlog/event"
)

// The errors that callers tell apart. Each is wrapped with what it applies to.
var (
	ErrNotFound  = errors.New("not found")
	ErrAmbiguous = errors.New("matches more than one task")
	ErrDeleted   = errors.New("was deleted")
	ErrDamaged   = errors.New("is damaged")
	ErrNewer     = errors.New("was written by a newer taskhost")
	ErrTooLarge  = errors.New("is too large")
	ErrReplaced  = errors.New("was deleted or replaced while the host had it open")
	ErrStorage   = errors.New("cannot write the log")
)

// errMalformed marks stored bytes that do not decode.
var errMalformed = errors.New("malformed row")

type damage struct {
	task     event.ID
	revision int64
	cause    error
}

func damaged(task event.ID, revision int64, cause error) error { return &damage{task, revision, cause} }

func (d *damage) Error() string {
	return fmt.Sprintf("task %s %v at revision %d: %v", d.task, ErrDamaged, d.revision, d.cause)
}

func (d *damage) Unwrap() error { return ErrDamaged }

func deleted(task event.ID) error { return fmt.Errorf("task %s %w", task, ErrDeleted) }

func isCorrupt(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && failure.Code()&0xff == sqlite3.SQLITE_CORRUPT
}
