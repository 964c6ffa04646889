package term

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	spinInterval = 100 * time.Millisecond
	eraseLine    = "\r\x1b[K"
)

// spinner returns the frame and the clock for something that has taken this long.
func spinner(elapsed time.Duration) (frame, clock string) {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	elapsed = max(elapsed, 0)
	return string(frames[int(elapsed/spinInterval)%len(frames)]), elapsed.Truncate(time.Second).String()
}

// Progress shows on a terminal that a long operation goes on. It draws nothing in
// a file or a pipe, or if the operation ends at once. It is safe for concurrent use.
type Progress struct {
	label atomic.Pointer[string]
	stop  func()
}

// StartProgress shows label on f until Stop is called.
func StartProgress(f *os.File, label string) *Progress {
	p := &Progress{stop: func() {}}
	p.label.Store(&label)
	if Capable(f) {
		var drawing sync.WaitGroup
		stopped := make(chan struct{})
		drawing.Go(func() { p.draw(f, stopped) })
		p.stop = sync.OnceFunc(func() { close(stopped); drawing.Wait() })
	}
	return p
}

// Setf replaces the label.
func (p *Progress) Setf(format string, args ...any) { p.label.Store(new(fmt.Sprintf(format, args...))) }

// Stop erases the line. It may be called more than once.
func (p *Progress) Stop() { p.stop() }

func (p *Progress) draw(f *os.File, stopped <-chan struct{}) {
	start, ticks, erase := time.Now(), time.NewTicker(spinInterval), ""
	defer ticks.Stop()
	for {
		select {
		case <-stopped:
			_, _ = f.WriteString(erase)
			return
		case <-ticks.C:
			frame, clock := spinner(time.Since(start))
			erase = eraseLine
			_, _ = f.WriteString(erase + Truncate(frame+" "+Line(*p.label.Load())+" "+clock, Columns(f)-1))
		}
	}
}
