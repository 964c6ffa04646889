package external

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/external/trace"
	"taskhost/host/rpc"
	"taskhost/host/tools"
)

const chunkFrame = `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"3caeb7ad-8f37-404d-a788-38c4da854b6c","update":` +
	`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"abcde"},"messageId":"msg_01"}}}` + "\n"

// ticking is a pipe of 64 KiB, into which a frame is written after every gap unless it is full.
type ticking struct {
	next        time.Time
	gap         time.Duration
	left, reads int
	worst       time.Duration // the longest that a frame waited
	stalled     time.Duration // how long the pipe was full
}

func (p *ticking) Read(buf []byte) (n int, err error) {
	if p.left == 0 {
		return 0, io.EOF
	}
	time.Sleep(time.Until(p.next))
	p.reads, p.worst = p.reads+1, max(p.worst, time.Since(p.next))
	for ; p.left > 0 && !p.next.After(time.Now()); p.left-- {
		if n+len(chunkFrame) > len(buf) {
			p.stalled, p.next = p.stalled+time.Since(p.next), time.Now()
			break
		}
		n += copy(buf[n:], chunkFrame)
		p.next = p.next.Add(p.gap)
	}
	return n, nil
}

func TestOnlyAFloodIsBatchedAndNoneHeldUp(t *testing.T) {
	for _, c := range []struct {
		gap, worst time.Duration
		reads      int
	}{
		{5 * time.Millisecond, 0, 20000}, {time.Millisecond, 0, 20000},
		{50 * time.Microsecond, maxPause, 300}, {10 * time.Microsecond, maxPause, 150}, {0, 0, 70},
	} {
		t.Run(fmt.Sprint(c.gap), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pipe, buf := &ticking{next: time.Now(), gap: c.gap, left: 20000}, make([]byte, 64<<10)
				paced := &pacer{Reader: pipe, room: len(buf)}
				for pipe.left > 0 {
					_, _ = paced.Read(buf)
				}
				if pipe.reads > c.reads || pipe.worst > c.worst || pipe.stalled > 0 {
					t.Errorf("%d reads; a frame waited %s, and the agent %s", pipe.reads, pipe.worst, pipe.stalled)
				}
			})
		})
	}
}

type counting struct {
	memoryTask
	events int
}

func (c *counting) Emit(event.Data) error {
	c.events++
	return nil
}

// BenchmarkChunk is all that a text chunk costs between the pipe and the log.
func BenchmarkChunk(b *testing.B) {
	task, c := new(counting), &connection{trace: new(trace.Recorder)}
	c.session.Store(&session{connection: c, task: task, tools: tools.Open(task), ctx: context.Background()})
	c.rpc = rpc.NewConn(bytes.NewReader(bytes.Repeat([]byte(chunkFrame), b.N)), io.Discard)
	c.rpc.Tap = c.tap
	b.ReportAllocs()
	b.ResetTimer()
	if err := c.rpc.Serve(c.handle); err != nil || task.events != b.N {
		b.Fatal(task.events, err)
	}
}
