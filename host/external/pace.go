package external

import (
	"bytes"
	"io"
	"time"
)

const (
	// A flood is an agent that gets floodLead ahead of one frame every floodGap.
	floodGap   = time.Millisecond
	floodLead  = 32 * time.Millisecond
	floodPause = 5 * time.Millisecond
)

// pacer reads a flood in batches. Read as they come, its frames would each
// cost a commit and a write to every client, on processors that the agent needs.
// It never holds up a slower stream, or an agent that fills the buffer.
type pacer struct {
	io.Reader
	last    time.Time
	lead    time.Duration
	drained bool // the last read left nothing waiting
}

func (p *pacer) Read(buf []byte) (int, error) {
	if p.lead >= floodLead && p.drained {
		time.Sleep(floodPause)
	}
	n, err := p.Reader.Read(buf)
	now, frames := time.Now(), bytes.Count(buf[:n], []byte{'\n'})
	p.lead = min(max(p.lead-now.Sub(p.last), 0)+time.Duration(frames)*floodGap, 2*floodLead)
	p.last, p.drained = now, n < len(buf)
	return n, err
}
