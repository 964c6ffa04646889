// Package archive reads and writes one task as JSON Lines: a header, then its
// events exactly as logged, each after the payloads that it is the first to
// use, and a last line by which a cut file is told from a whole one.
//
//	{"archive":"taskhost","format":1,"task":ID}
//	{"payload":{"hash":HASH,"size":N,"data":BASE64}}
//	{"task":ID,"revision":1,"receipt":ID,"time":TIME,"kind":KIND,"data":{...}}
//	{"end":CURSOR,"sha256":HASH}
//
// The last hash is optional. It is that of the event lines, each ended by a line feed.
package archive

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/rpc"
	"taskhost/host/wire"
)

// Format is the version that this build writes, and the newest that it reads.
const Format = 1

const (
	name = "taskhost"
	// headerBytes is how far into a file its header is looked for.
	headerBytes = 4 << 10
	// maxPayloadLine also bounds the payloads that no event has taken yet.
	maxPayloadLine = 256 << 20
	maxEventLine   = rpc.MaxLine
)

// frame is any line but an event.
type frame struct {
	Archive string         `json:"archive,omitempty"`
	Format  int            `json:"format,omitempty"`
	Task    event.ID       `json:"task,omitzero"`
	Payload *event.Payload `json:"payload,omitempty"`
	End     *event.Cursor  `json:"end,omitempty"`
	Sum     string         `json:"sha256,omitempty"`
}

// Writer writes an archive.
type Writer struct {
	out     *bufio.Writer
	payload func(hash string) ([]byte, error)
	written map[string]bool
	last    event.Cursor
	sum     hash.Hash
	line    []byte
}

// NewWriter starts an archive of a task whose payloads the function fetches.
func NewWriter(w io.Writer, task event.ID, payload func(hash string) ([]byte, error)) (*Writer, error) {
	a := &Writer{out: bufio.NewWriterSize(w, 64<<10), payload: payload, written: map[string]bool{}, sum: sha256.New()}
	return a, a.frame(frame{Archive: name, Format: Format, Task: task})
}

func (w *Writer) frame(f frame) error { return json.NewEncoder(w.out).Encode(f) }

// Add writes the next event, which must not be a merged one.
func (w *Writer) Add(e event.Event) (err error) {
	for _, p := range event.Payloads(e.Data) {
		if w.written[p.Hash] {
			continue
		}
		data, err := w.payload(p.Hash)
		if err != nil {
			return err
		}
		w.written[p.Hash] = true
		if err := w.frame(frame{Payload: &event.Payload{Hash: p.Hash, Size: p.Size, Data: data}}); err != nil {
			return err
		}
	}
	w.line, err = e.Append(w.line[:0])
	if err != nil {
		return err
	}
	w.last, w.line = e.Cursor(), append(w.line, '\n')
	_, err = io.MultiWriter(w.sum, w.out).Write(w.line)
	return err
}

// Close ends the archive.
func (w *Writer) Close() error {
	return errors.Join(w.frame(frame{End: &w.last, Sum: hex.EncodeToString(w.sum.Sum(nil))}), w.out.Flush())
}

// Error is a fault in an archive.
type Error struct {
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

// Reader reads an archive and checks it as it goes. Its errors are [*Error].
type Reader struct {
	// Task is the id of the archived task.
	Task event.ID

	lines       *bufio.Scanner
	line        int
	last        event.Cursor
	sizes       map[string]int64  // of every payload so far
	unused      map[string][]byte // the payloads that no event has taken yet
	unusedBytes int
}

// NewReader reads an archive's header.
func NewReader(r io.Reader) (*Reader, error) {
	in := bufio.NewReaderSize(r, headerBytes)
	start, _ := in.Peek(headerBytes) // A failure to read comes back with the first line.
	a := &Reader{lines: bufio.NewScanner(in), sizes: map[string]int64{}, unused: map[string][]byte{}}
	a.lines.Buffer(make([]byte, 64<<10), maxPayloadLine)
	var f frame
	var err error
	if len(start) < headerBytes || bytes.Contains(bytes.TrimLeft(start, " \t\r\n\ufeff"), []byte("\n")) {
		f, _, err = a.frame()
	}
	switch {
	case err != nil || f.Archive != name || f.Task.IsZero() || f.Format < 1:
		return nil, a.Fault(errors.New("not a taskhost archive; `taskhost export --json TASK` makes one"))
	case f.Format > Format:
		return nil, a.Fault(fmt.Errorf("the archive has format %d and this build reads up to %d: upgrade taskhost", f.Format, Format))
	}
	a.Task = f.Task
	return a, nil
}

// Fault places an error at the line last read.
func (r *Reader) Fault(err error) error { return &Error{max(r.line, 1), err} }

func (r *Reader) frame() (f frame, line []byte, err error) {
	for r.lines.Scan() {
		r.line++
		line = bytes.TrimSpace(bytes.TrimPrefix(r.lines.Bytes(), []byte("\ufeff")))
		if len(line) > 0 {
			return f, line, json.Unmarshal(line, &f)
		}
	}
	if err := r.lines.Err(); err != nil {
		r.line++
		if errors.Is(err, bufio.ErrTooLong) {
			err = fmt.Errorf("the line is longer than %d MiB", maxPayloadLine>>20)
		}
		return f, nil, err
	}
	return f, nil, io.EOF
}

// Each calls fn with every event. The first to use a payload carries its bytes.
// Only a nil error means that the archive was whole.
func (r *Reader) Each(fn func(event.Event) error) error {
	sum := sha256.New()
	for {
		f, line, err := r.frame()
		var e event.Event
		switch {
		case errors.Is(err, io.EOF):
			err = errors.New("the archive stops here, before its last line")
		case err != nil:
		case f.End != nil:
			return r.end(f, sum)
		case f.Payload != nil:
			err = r.keep(f.Payload)
		case len(line) > maxEventLine:
			err = fmt.Errorf("the event is longer than %d MiB", maxEventLine>>20)
		default:
			err = e.UnmarshalJSON(line)
			if err == nil {
				err = r.accept(e)
			}
		}
		if err != nil {
			return r.Fault(err)
		}
		if e.Data != nil {
			sum.Write(line)
			sum.Write([]byte{'\n'})
			if err := fn(e); err != nil {
				return err
			}
		}
	}
}

func (r *Reader) keep(p *event.Payload) error {
	if whole := event.NewPayload(p.Data); whole.Hash != p.Hash || whole.Size != p.Size {
		return errors.New("the payload does not match its hash and size")
	}
	r.unusedBytes += len(p.Data) - len(r.unused[p.Hash])
	r.sizes[p.Hash], r.unused[p.Hash] = p.Size, p.Data
	if r.unusedBytes > maxPayloadLine || len(r.unused) > json.MaxValues {
		return errors.New("too many payloads come before the events that use them")
	}
	return nil
}

func (r *Reader) accept(e event.Event) error {
	switch _, creates := e.Data.(*event.TaskCreated); {
	case e.Task != r.Task:
		return fmt.Errorf("the event is of task %s, not %s", e.Task, r.Task)
	case e.Revision != r.last.Revision+1 || e.First != 0:
		return fmt.Errorf("revision %d follows revision %d", e.Revision, r.last.Revision)
	case creates != (e.Revision == 1):
		return errors.New("task.created must be the first event, and only that")
	case e.Receipt.IsZero() || e.Time.Unix() < 0:
		return errors.New("the event lacks its receipt or its time")
	}
	if m, ok := e.Data.(*event.MessageAdmitted); ok && len(m.Blocks) > wire.MaxBlocks {
		return fmt.Errorf("the message has %d blocks; the limit is %d", len(m.Blocks), wire.MaxBlocks)
	}
	for _, p := range event.Payloads(e.Data) {
		if size, seen := r.sizes[p.Hash]; !seen || size != p.Size {
			return fmt.Errorf("the event uses payload %.64q, which no earlier line has", p.Hash)
		}
		p.Data = r.unused[p.Hash]
		r.unusedBytes -= len(p.Data)
		delete(r.unused, p.Hash)
	}
	r.last = e.Cursor()
	return nil
}

func (r *Reader) end(f frame, sum hash.Hash) error {
	switch {
	case *f.End != r.last || r.last.Revision == 0:
		return r.Fault(fmt.Errorf("the archive should end at %s, but its events end at %s", f.End, r.last))
	case f.Sum != "" && f.Sum != hex.EncodeToString(sum.Sum(nil)):
		return r.Fault(errors.New(`the events do not match this checksum; if you edited them on purpose, remove "sha256" from this line`))
	}
	if _, _, err := r.frame(); !errors.Is(err, io.EOF) {
		return r.Fault(errors.New("there is more after the archive's last line"))
	}
	return nil
}
