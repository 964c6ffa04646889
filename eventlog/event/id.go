package event

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	"github.com/oklog/ulid/v2"
)

// ID is a ULID. It names a task, or is the receipt of an event.
type ID [16]byte

var entropy = &ulid.LockedMonotonicReader{MonotonicReader: ulid.Monotonic(rand.Reader, 1<<48)}

// NewID mints an ID that sorts after those this process minted before it.
func NewID() ID {
	for {
		// The only failure is running out of values within one millisecond.
		if id, err := ulid.New(ulid.Now(), entropy); err == nil {
			return ID(id)
		}
	}
}

// ParseID reads the 26-character form of an ID, in either case.
func ParseID(s string) (ID, error) {
	id, err := ulid.ParseStrict(s)
	if err != nil {
		return ID{}, fmt.Errorf("%.40q is not a ULID (26 letters and digits)", s)
	}
	return ID(id), nil
}

// Next returns the ID that follows id numerically. Consecutive deltas get
// consecutive receipts, so a stretch of them is stored with only the first.
func (id ID) Next() ID {
	for i := len(id) - 1; i >= 0; i-- {
		id[i]++
		if id[i] != 0 {
			break
		}
	}
	return id
}

// IsZero reports whether id names nothing.
func (id ID) IsZero() bool { return id == ID{} }

func (id ID) String() string { return ulid.ULID(id).String() }

// MarshalText implements [encoding.TextMarshaler].
func (id ID) MarshalText() ([]byte, error) { return ulid.ULID(id).MarshalText() }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

// Cursor is a position in a task's log. It is valid when the log holds an
// event with both this revision and this receipt. The zero Cursor is the start.
type Cursor struct {
	Revision int64
	Receipt  ID
}

// ParseCursor reads "REVISION:RECEIPT", or "0" for the start.
func ParseCursor(s string) (Cursor, error) {
	if s == "0" {
		return Cursor{}, nil
	}
	number, receipt, _ := strings.Cut(s, ":")
	revision, err := strconv.ParseInt(number, 10, 64)
	id, idErr := ParseID(receipt)
	if err != nil || idErr != nil || revision < 1 {
		return Cursor{}, fmt.Errorf("%.60q is not a cursor: write REVISION:RECEIPT, or 0 for the start", s)
	}
	return Cursor{revision, id}, nil
}

func (c Cursor) String() string {
	if c.Revision == 0 {
		return "0"
	}
	return strconv.FormatInt(c.Revision, 10) + ":" + c.Receipt.String()
}

// MarshalText implements [encoding.TextMarshaler].
func (c Cursor) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Cursor) UnmarshalText(text []byte) (err error) {
	*c, err = ParseCursor(string(text))
	return err
}
