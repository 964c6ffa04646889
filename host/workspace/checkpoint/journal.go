package checkpoint

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"time"

	"taskhost/eventlog/json"
	"taskhost/host/safefile"
	"taskhost/host/workspace/content"
)

// journal is a tree on disk: one file of frames that is only appended to. A frame
// is a kind, a length and a sealed body, so a torn frame shows itself by failing to decrypt.
type journal struct {
	file  *os.File
	out   *bufio.Writer
	vault *content.Vault
	size  int64
	// A journal that is opened for recovery is not changed. New frames go to memory, as if they followed its onDisk bytes.
	memory *bytes.Buffer
	onDisk int64
	stored map[[content.NonceSize]byte]piece
}

// The kinds of frame.
const (
	frameHeader       = 'h' // the tree's settings, as JSON
	framePiece        = 'p' // a piece of some file's content
	frameEntries      = 'e' // entries that are new, changed or gone
	frameCommandFiles = 'c' // the paths of all command files
)

const frameHead = 5

// piece is where a frame's body lies in the journal.
type piece struct{ offset, size uint32 }

var errJournalFull = errors.New("the journal is full")

func newJournal(file *os.File, vault *content.Vault) *journal {
	return &journal{file: file, out: bufio.NewWriterSize(file, 64<<10), vault: vault, stored: map[[content.NonceSize]byte]piece{}}
}

// openJournal opens a journal whose writer has gone, and reads its header.
func openJournal(path string, vault *content.Vault) (j *journal, saved settings, err error) {
	file, info, err := safefile.Open(path)
	if err != nil {
		return nil, saved, err
	}
	j = newJournal(file, vault)
	j.memory, j.onDisk, j.size = new(bytes.Buffer), info.Size(), info.Size()
	j.out.Reset(j.memory)
	var header []byte
	if kind, at := j.frameAt(0); kind == frameHeader {
		header, _ = j.body(at) // Without it, decoding fails.
	}
	if err := json.Unmarshal(header, &saved); err != nil {
		return nil, saved, errors.Join(err, file.Close())
	}
	return j, saved, nil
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
	if start := int64(at.offset) - j.onDisk; j.memory != nil && start >= 0 {
		return j.vault.Open(j.memory.Bytes()[start:][:at.size])
	}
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

// touch sets the journal's time to now, which tells recovery when the host was last alive.
func (j *journal) touch() {
	now := time.Now()
	_ = os.Chtimes(j.file.Name(), now, now) // without it, recovery only doubts more
}

func (j *journal) remove() {
	_ = j.file.Close()
	_ = os.Remove(j.file.Name())
}

// frameAt returns the kind and the body's place of the frame at an offset. The kind is zero if the frame is torn.
func (j *journal) frameAt(offset int64) (kind byte, at piece) {
	var head [frameHead]byte
	_, err := j.file.ReadAt(head[:], offset)
	at = piece{offset: uint32(offset + frameHead), size: binary.LittleEndian.Uint32(head[1:])}
	if err != nil || offset+frameHead+int64(at.size) > j.onDisk {
		return 0, at
	}
	return head[0], at
}

// replay reads an opened journal up to its first torn frame. It returns nil if the first look never finished.
// It fills commandFiles with the last list of them.
func (j *journal) replay(commandFiles map[string]bool) (top *folder) {
	folders := map[string]*folder{}
	// A piece is trusted once entries follow it, because only then was it surely written whole.
	pieces := map[[content.NonceSize]byte]piece{}
	for offset := int64(0); ; {
		kind, at := j.frameAt(offset)
		offset = int64(at.offset) + int64(at.size)
		switch kind {
		case frameHeader:
		case framePiece:
			var name [content.NonceSize]byte
			_, _ = j.file.ReadAt(name[:], int64(at.offset)) // a wrong name only costs a second copy
			pieces[name] = at
		case frameCommandFiles:
			body, err := j.body(at)
			if err != nil {
				return top
			}
			clear(commandFiles)
			for paths := fields(body); len(paths) > 0; {
				commandFiles[paths.text()] = true
			}
		case frameEntries:
			body, err := j.body(at)
			if err != nil {
				return top
			}
			top = cmp.Or(top, newFolder(""))
			folders[""] = top
			readEntries(body, folders)
			maps.Copy(j.stored, pieces)
			clear(pieces)
		default:
			return top
		}
	}
}
