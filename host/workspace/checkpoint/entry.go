package checkpoint

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/workspace/ignore"
)

// stat is what the file system reports about a path. Times are in nanoseconds, and zero if unknown.
type stat struct {
	size, modified, changed int64
	inode                   uint64
	mode                    event.FileMode // zero for a pipe, a socket or a device
	linked                  bool           // the file has another name
}

// settled reports whether a later write is sure to give the file other times. A
// file system's clock ticks in steps: of some milliseconds, or of up to two seconds.
func (s stat) settled(now time.Time) bool {
	last, tick := max(s.modified, s.changed), 20*time.Millisecond
	if last%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return now.Sub(time.Unix(0, last)).Abs() > tick
}

// entry is a file, link or folder as it was last seen. Once a comparison has
// finished with an entry, it is replaced and never changed.
type entry struct {
	stat
	source
	folder    *folder // what a folder holds; nil if it is left out
	ignored   bool
	unsettled bool // equal times do not show that it is unchanged
}

func (e *entry) isFolder() bool { return e != nil && e.mode.Type() == event.Folder }

func (e *entry) isLeftOut() bool { return e.isFolder() && e.folder == nil }

// source says where a file's content can be had. A folder has none.
type source struct {
	pieces []piece // in the journal
	object string  // in git, by its raw hash
	unkept unkept
}

func (s source) equal(other source) bool {
	return s.object == other.object && s.unkept == other.unkept && slices.Equal(s.pieces, other.pieces)
}

// unkept says why there is no copy of a file.
type unkept uint8

const (
	kept unkept = iota
	tooLarge
	tooLargeIgnored
	overBudget
	unreadable
	lostFromGit
)

var unkeptReasons = [...]string{
	tooLarge:        "it is over 32 MiB",
	tooLargeIgnored: "it is ignored and over 64 KiB",
	overBudget:      "the folder holds more than can be copied",
	unreadable:      "it could not be read",
	lostFromGit:     "only git had it, and no longer does",
}

// folder is the covered content of a folder.
type folder struct {
	prefix  string // its path from the top, with a slash at the end; empty for the top
	entries map[string]*entry
	outer   *ignore.Rules // those that hold in its parent
	rules   *ignore.Rules
	// onlyTracked marks an ignored folder that is covered because git tracks files in it.
	onlyTracked bool
	watch       int
	gone        bool
}

func newFolder(prefix string) *folder { return &folder{prefix: prefix, entries: map[string]*entry{}} }

// each calls fn with every entry below f, a folder before what it holds.
func (f *folder) each(fn func(place, *entry)) {
	for name, e := range f.entries {
		fn(place{f, name}, e)
		if e.folder != nil {
			e.folder.each(fn)
		}
	}
}

// place is a name in a folder.
type place struct {
	folder *folder
	name   string
}

// path returns the place's path from the top, with slashes.
func (p place) path() string { return p.folder.prefix + p.name }

func (p place) nativePath() string { return filepath.FromSlash(p.path()) }

func (p place) compare(other place) int {
	if order := strings.Compare(p.folder.prefix, other.folder.prefix); order != 0 {
		return order
	}
	return strings.Compare(p.name, other.name)
}

// change is a difference between a tree and its folder.
type change struct {
	place
	before, after *entry // nil where there was nothing
	at            int64  // when it happened, as near as the file system says; zero if unknown
	// silent marks a difference that is not logged: the file is only no longer ignored, or has only new times.
	silent bool
}

func (c *change) isFolder() bool {
	return (c.before == nil || c.before.isFolder()) && (c.after == nil || c.after.isFolder())
}

// precedes reports whether the change is known to have happened before a moment.
func (c *change) precedes(moment time.Time) bool { return c.at != 0 && c.at < moment.UnixNano() }
