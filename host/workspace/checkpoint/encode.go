package checkpoint

import (
	"encoding/binary"
	"path"

	"taskhost/eventlog/event"
)

// The flags of a recorded entry.
const (
	flagPresent = 1 << iota
	flagIgnored
	flagUnsettled
	flagLinked
	flagCovered
	flagOnlyTracked
)

func flagIf(set bool, flag uint64) uint64 {
	if set {
		return flag
	}
	return 0
}

func appendEntry(b []byte, path string, e *entry) []byte {
	b = appendText(b, path)
	if e == nil {
		return binary.AppendUvarint(b, 0)
	}
	flags := flagPresent | flagIf(e.ignored, flagIgnored) | flagIf(e.unsettled, flagUnsettled) | flagIf(e.linked, flagLinked) |
		flagIf(e.folder != nil, flagCovered) | flagIf(e.folder != nil && e.folder.onlyTracked, flagOnlyTracked)
	for _, n := range [...]uint64{
		flags, uint64(e.mode), uint64(e.size), uint64(e.modified), uint64(e.changed), e.inode, uint64(e.unkept), uint64(len(e.pieces)),
	} {
		b = binary.AppendUvarint(b, n)
	}
	for _, at := range e.pieces {
		b = binary.AppendUvarint(b, uint64(at.offset))
		b = binary.AppendUvarint(b, uint64(at.size))
	}
	return appendText(b, e.object)
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// readEntries applies a frame of entries to the folders, which are listed by their prefixes.
func readEntries(body fields, folders map[string]*folder) {
	for len(body) > 0 {
		prefix, name := path.Split(body.text())
		parent := folders[prefix]
		e, flags := body.entry()
		switch {
		case parent == nil:
		case e == nil:
			delete(parent.entries, name)
		default:
			if old := parent.entries[name]; flags&flagCovered != 0 && old != nil && old.folder != nil {
				e.folder = old.folder
			} else if flags&flagCovered != 0 {
				e.folder = newFolder(prefix + name + "/")
				e.folder.onlyTracked = flags&flagOnlyTracked != 0
				folders[e.folder.prefix] = e.folder
			}
			parent.entries[name] = e
		}
	}
}

// fields is the unread part of a frame. Reading past its end gives zeros.
type fields []byte

func (f *fields) number() uint64 {
	value, size := binary.Uvarint(*f)
	if size <= 0 {
		size = len(*f)
	}
	*f = (*f)[size:]
	return value
}

func (f *fields) text() string {
	size := f.number()
	size = min(size, uint64(len(*f)))
	text := string((*f)[:size])
	*f = (*f)[size:]
	return text
}

func (f *fields) entry() (e *entry, flags uint64) {
	flags = f.number()
	if flags&flagPresent == 0 {
		return nil, 0
	}
	e = &entry{ignored: flags&flagIgnored != 0, unsettled: flags&flagUnsettled != 0}
	e.linked = flags&flagLinked != 0
	e.mode = event.FileMode(f.number())
	e.size = int64(f.number())
	e.modified = int64(f.number())
	e.changed = int64(f.number())
	e.inode = f.number()
	e.unkept = unkept(min(f.number(), uint64(lostFromGit)))
	for left := f.number(); left > 0 && len(*f) > 0; left-- {
		offset := f.number()
		e.pieces = append(e.pieces, piece{offset: uint32(offset), size: uint32(f.number())})
	}
	e.object = f.text()
	return e, flags
}
