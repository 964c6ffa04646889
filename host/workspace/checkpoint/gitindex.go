package checkpoint

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"taskhost/eventlog/event"
)

// gitIndex is the part of git's index that lies in a tree, sorted by path. The
// format is that of gitformat-index(5), versions 2 to 4.
type gitIndex []stagedFile

// stagedFile is a file that git tracks, with what the file system said of it when git last read it.
type stagedFile struct {
	path              string // from the top of the tree
	object            string // its content's raw hash
	modified, changed int64
	size              uint32
	mode              event.FileMode
	// doubted says that these times prove nothing, as during a merge.
	doubted bool
	// unusable says that git's object must not stand in for a copy: see [repository.findUnusable].
	unusable bool
}

func (x gitIndex) search(path string) (int, bool) {
	return slices.BinarySearchFunc(x, path, func(f stagedFile, path string) int { return strings.Compare(f.path, path) })
}

// find returns a tracked file, or nil.
func (x gitIndex) find(path string) *stagedFile {
	if i, found := x.search(path); found {
		return &x[i]
	}
	return nil
}

// holds reports whether any tracked path starts with prefix.
func (x gitIndex) holds(prefix string) bool {
	i, _ := x.search(prefix)
	return i < len(x) && strings.HasPrefix(x[i].path, prefix)
}

// vouchesFor reports whether git's object holds exactly what a file does. f may be nil.
func (f *stagedFile) vouchesFor(now stat) bool {
	return f != nil && !f.doubted && !f.unusable && f.mode.Type() == now.mode.Type() && int64(f.size) == now.size &&
		f.modified == now.modified && (f.changed == now.changed || now.changed == 0)
}

const (
	indexStatBytes = 40
	// The bits of an entry's flags, and of its extended flags.
	indexExtended    = 0x4000
	indexStageOrHint = 0xb000 // a side of a conflict, or "assume unchanged"
)

// parseIndex returns the entries below prefix, of an index that was written at
// a given time. It returns nil for an index that it cannot read, and few entries
// for a split index. The only cost of a missing entry is that its file is copied.
func parseIndex(data []byte, hashSize int, prefix string, written int64) gitIndex {
	if len(data) < 12 || string(data[:4]) != "DIRC" {
		return nil
	}
	version, count := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])
	if version < 2 || version > 4 {
		return nil
	}
	data = data[12:]
	fixed := indexStatBytes + hashSize + 2
	index := make(gitIndex, 0, min(int(count), len(data)/fixed, maxFiles))
	var name []byte
	for range count {
		if len(data) < fixed+2 {
			return nil
		}
		flags, start := binary.BigEndian.Uint16(data[fixed-2:]), fixed
		if flags&indexExtended != 0 {
			start += 2
		}
		var used int
		name, used = readIndexName(data[start:], name, version)
		size := start + used
		if version < 4 {
			size = (size + 7) &^ 7
		}
		if used == 0 || size > len(data) {
			return nil
		}
		if len(name) > len(prefix) && string(name[:len(prefix)]) == prefix {
			f := readStagedFile(data, hashSize)
			f.path = string(name[len(prefix):])
			// A file that changed in the tick in which the index was written has the same times as before.
			f.doubted = flags&(indexExtended|indexStageOrHint) != 0 || f.modified >= written
			index = append(index, f)
		}
		data = data[size:]
	}
	return index
}

func readStagedFile(data []byte, hashSize int) stagedFile {
	field := func(n int) uint32 { return binary.BigEndian.Uint32(data[4*n:]) }
	return stagedFile{
		changed:  int64(field(0))*int64(time.Second) + int64(field(1)),
		modified: int64(field(2))*int64(time.Second) + int64(field(3)),
		mode:     event.FileMode(field(6)),
		size:     field(9),
		object:   string(data[indexStatBytes : indexStatBytes+hashSize]),
	}
}

// readIndexName returns an entry's path, reusing the memory of the previous one.
// It also returns how many bytes it read, which is zero if the path is malformed.
func readIndexName(data, previous []byte, version uint32) (name []byte, used int) {
	name = previous[:0]
	if version == 4 {
		// The path replaces the end of the previous one. A number in git's own encoding says how much of it.
		drop := -1
		for more := true; more; used++ {
			if used == len(data) || drop > len(previous) {
				return nil, 0
			}
			drop = (drop+1)<<7 | int(data[used]&0x7f)
			more = data[used]&0x80 != 0
		}
		if drop > len(previous) {
			return nil, 0
		}
		name = previous[:len(previous)-drop]
	}
	end := bytes.IndexByte(data[used:], 0)
	if end < 0 || len(name)+end > 4096 {
		return nil, 0
	}
	return append(name, data[used:used+end]...), used + end + 1
}
