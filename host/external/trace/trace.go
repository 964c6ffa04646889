// Package trace records the frames that pass between the host and an external
// agent. Nothing leaves a [Recorder] unredacted, and a run's trace is bounded
// whatever the agent sends.
package trace

import (
	"bytes"
	"fmt"
	"sync"
	"time"

	"taskhost/eventlog/json"
	"taskhost/host/secret"
	"taskhost/host/wire"
)

// The sources of a trace's lines.
const (
	Host   = "host"
	Agent  = "agent"
	Stdout = "stdout"
	Stderr = "stderr"
	remark = "trace"
)

const (
	// A run keeps its first headBytes of frames and its last tailBytes.
	headBytes = 512 << 10
	tailBytes = 128 << 10
	maxFrame  = 64 << 10
	overhead  = 64 // of a line's time and source
	// keptChunks is how many of a stretch of text chunks are kept. The log has their text.
	keptChunks = 8
	// flushDelay is the most of a trace that a crash of the host can lose.
	flushDelay = 2 * time.Second
)

// Recorder gathers one connection's frames. Those from before a run belong to
// it. The zero value is ready, and safe for concurrent use.
type Recorder struct {
	mu    sync.Mutex
	clean redactor
	store func(lines []byte) // nil between runs
	timer *time.Timer

	head, tail         []line
	headSize, tailSize int
	dropped, chunks    int
}

// line is kept as it came, since redacting costs more than the read loop can spare.
type line struct {
	time time.Time
	from string
	text []byte
}

// Hide adds values to mask, in the lines not yet stored too.
func (r *Recorder) Hide(secrets secret.Mask) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clean.known = r.clean.known.Merge(secrets)
}

// Secrets returns the values that are masked.
func (r *Recorder) Secrets() secret.Mask {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.clean.known
}

// Add records a copy of a line.
func (r *Recorder) Add(from string, text []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if from == Agent && isChunk(text) {
		r.chunks++
		if r.chunks > keptChunks {
			return
		}
	} else {
		r.endChunks()
	}
	if len(text) > maxFrame {
		from, text = r.shorten(from, text)
	}
	r.keep(from, bytes.Clone(text))
}

// isChunk reports whether a frame is a chunk of text. It needs no decoding, since inside a JSON string the quote would be escaped.
func isChunk(frame []byte) bool {
	return bytes.Contains(frame, []byte(`_message_chunk"`)) || bytes.Contains(frame, []byte(`_thought_chunk"`))
}

func (r *Recorder) endChunks() {
	if r.chunks > keptChunks {
		r.keep(remark, fmt.Appendf(nil, "%d more text chunks", r.chunks-keptChunks))
	}
	r.chunks = 0
}

func (r *Recorder) shorten(from string, text []byte) (string, []byte) {
	if from != Host && from != Agent {
		return from, []byte(r.clean.text(string(text)))
	}
	if short, err := r.clean.frame(text); err == nil && len(short) <= maxFrame {
		return from, short
	}
	return remark, fmt.Appendf(nil, "a frame of %d bytes from the %s", len(text), from)
}

func (r *Recorder) keep(from string, text []byte) {
	l := line{time.Now(), from, text}
	if r.headSize < headBytes {
		r.head, r.headSize = append(r.head, l), r.headSize+len(text)+overhead
		r.schedule()
		return
	}
	r.tail, r.tailSize = append(r.tail, l), r.tailSize+len(text)+overhead
	for r.tailSize > tailBytes {
		r.tailSize -= len(r.tail[0].text) + overhead
		r.tail = r.tail[1:]
		r.dropped++
	}
}

// Begin starts a run, whose trace goes to store in parts, as JSON Lines of [wire.TraceFrame].
func (r *Recorder) Begin(store func(lines []byte)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.store = store
	r.schedule()
}

func (r *Recorder) schedule() {
	if r.store != nil && r.timer == nil {
		r.timer = time.AfterFunc(flushDelay, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.flush()
		})
	}
}

// End stores the rest of the run's trace. Its store is not called again.
func (r *Recorder) End() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endChunks()
	if r.dropped > 0 {
		r.head = append(r.head, line{r.tail[0].time, remark, fmt.Appendf(nil, "%d frames left out", r.dropped)})
	}
	r.head = append(r.head, r.tail...)
	r.flush()
	r.store, r.tail, r.headSize, r.tailSize, r.dropped = nil, nil, 0, 0, 0
}

func (r *Recorder) flush() {
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
	if r.store == nil || len(r.head) == 0 {
		return
	}
	var lines bytes.Buffer
	enc := json.NewEncoder(&lines)
	for _, l := range r.head {
		frame := wire.TraceFrame{Time: l.time.UTC(), From: l.from}
		if l.from == Host || l.from == Agent {
			frame.Frame, _ = r.clean.frame(l.text) // what is not JSON is kept as text
		}
		if frame.Frame == nil {
			frame.Text = r.clean.text(string(l.text))
		}
		_ = enc.Encode(frame) // its frame was just encoded
	}
	r.head = nil
	r.store(lines.Bytes())
}
