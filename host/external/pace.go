package external

import (
	"bytes"
	"io"
	"runtime"
	"time"
)

const (
	// An agent floods when it is floodLead ahead of a steady stream with a frame every floodGap.
	floodGap  = time.Millisecond
	floodLead = 32 * time.Millisecond
	// In the hosting benchmark any maxPause from 2 to 6 ms does as well, and one of 10 ms slows an agent
	// by a third. minPause is the shortest sleep that an idle runtime keeps to.
	maxPause = 4 * time.Millisecond
	minPause = time.Millisecond
)

// pipeSize is how much an agent can write before it has to wait for us.
func pipeSize() int {
	switch runtime.GOOS {
	case "linux":
		return 64 << 10
	case "darwin":
		return 16 << 10
	}
	return 4 << 10
}

// pacer reads a flood in batches. If each frame were read as it came, each would
// cost a commit and a write to every client, on processors that the agent needs.
// A slower stream is never delayed, and a pause ends before the pipe is full.
type pacer struct {
	io.Reader
	room int // the pipe's size

	last time.Time
	lead time.Duration
	next time.Duration // how long the agent takes to fill most of the pipe, at its latest rate
}

func (p *pacer) Read(buf []byte) (int, error) {
	if p.lead >= floodLead && p.next >= minPause {
		time.Sleep(min(p.next, maxPause))
	}
	n, err := p.Reader.Read(buf)
	now, frames := time.Now(), bytes.Count(buf[:n], []byte{'\n'})
	elapsed := min(now.Sub(p.last), time.Second)
	p.lead = min(max(p.lead-elapsed, 0)+time.Duration(frames)*floodGap, 2*floodLead)
	p.last, p.next = now, elapsed*time.Duration(p.room*3/4)/time.Duration(max(n, 1))
	if n > p.room*7/8 {
		p.next = 0 // the agent may have been waiting, so its rate is not known
	}
	return n, err
}
