package checkpoint

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/workspace/content"
)

// journal is a tree on disk: one file of frames that is only appended to. A frame
// is a kind, a length and a sealed body, so a torn one is known by not opening.
// Only the host that follows a crash reads a journal that it did not write.
type journal struct {
	file   *os.File
	out    *bufio.Writer
	vault  *content.Vault
	size   int64
	stored map[[content.NonceSize]byte]piece
}

// The kinds of frame.
const (
	frameHeader  = 'h' // the tree's settings, as JSON
	framePiece   = 'p' // a piece of some file's content
	frameEntries = 'e' // entries that are new, changed or gone
)

const frameHead = 5

// piece is where a frame's body lies in the journal.
type piece struct{ offset, size uint32 }

var errJournalFull = errors.New("the journal is full")

func newJournal(file *os.File, vault *content.Vault) *journal {
	return &journal{file: file, out: bufio.NewWriterSize(file, 64<<10), vault: vault, stored: map[[content.NonceSize]byte]piece{}}
}

// write seals a frame and appends it, unless it is a piece that is there already.
func (j *journal) write(kind byte, body []byte) (piece, error) {
	box, err := j.vault.Seal(body)
	if err != nil {
		return piece{}, err
	}
	name := [content.NonceSize]byte(box)
	at, known := j.stored[name]
	if known && kind == framePiece {
		return at, nil
	} else if j.size > maxJournal && kind == framePiece || j.size > 2*maxJournal {
		return piece{}, errJournalFull
	}
	at = piece{offset: uint32(j.size + frameHead), size: uint32(len(box))}
	j.size += frameHead + int64(len(box))
	if kind == framePiece {
		j.stored[name] = at
	}
	_, _ = j.out.Write(binary.LittleEndian.AppendUint32([]byte{kind}, at.size)) // a failure is repeated by the next write
	_, err = j.out.Write(box)
	return at, err
}

// put stores a file's content. Equal content gives equal pieces.
func (j *journal) put(data []byte) (pieces []piece, err error) {
	for _, part := range content.Cut(data) {
		at, err := j.write(framePiece, part)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, at)
	}
	return pieces, nil
}

// get undoes put.
func (j *journal) get(pieces []piece) ([]byte, error) {
	_ = j.out.Flush() // if it fails, what was written earlier can still be read
	data := []byte{}
	for _, at := range pieces {
		part, err := j.body(at)
		if err != nil {
			return nil, err
		}
		data = append(data, part...)
	}
	return data, nil
}

func (j *journal) body(at piece) ([]byte, error) {
	box := make([]byte, at.size)
	if _, err := j.file.ReadAt(box, int64(at.offset)); err != nil {
		return nil, err
	}
	return j.vault.Open(box)
}

// record appends the outcome of a comparison. It survives the host's death at once, and a power cut after a sync.
func (j *journal) record(changes []*change) error {
	body := make([]byte, 0, 96*len(changes))
	for _, c := range changes {
		body = appendEntry(body, c.path(), c.after)
	}
	_, err := j.write(frameEntries, body)
	return cmp.Or(err, j.out.Flush())
}

// touch dates the journal.
func (j *journal) touch() {
	now := time.Now()
	_ = os.Chtimes(j.file.Name(), now, now) // without it, recovery only doubts more
}

func (j *journal) remove() {
	_ = j.file.Close()
	_ = os.Remove(j.file.Name())
}

// replay reads a journal up to its first torn frame. The folder is nil if the first look never finished.
func (j *journal) replay(size int64) (header []byte, top *folder) {
	folders := map[string]*folder{}
	for {
		var head [frameHead]byte
		_, err := j.file.ReadAt(head[:], j.size)
		at := piece{offset: uint32(j.size + frameHead), size: binary.LittleEndian.Uint32(head[1:])}
		end := j.size + frameHead + int64(at.size)
		if err != nil || end > size {
			break
		}
		var body []byte
		if head[0] != framePiece {
			body, err = j.body(at)
		} else {
			var name [content.NonceSize]byte
			_, err = j.file.ReadAt(name[:], int64(at.offset))
			j.stored[name] = at
		}
		if err != nil {
			break
		}
		if head[0] == frameHeader {
			header = body
		} else if head[0] == frameEntries {
			top = cmp.Or(top, newFolder(""))
			folders[""] = top
			readEntries(body, folders)
		}
		j.size = end
	}
	_, _ = j.file.Seek(j.size, io.SeekStart) // a failure shows when a piece does not open
	return header, top
}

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
