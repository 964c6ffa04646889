package remote

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"taskhost/eventlog/json"
	"taskhost/host/ipc"
)

const (
	// silenceLimit is how long a link may carry nothing before it counts as dead. The relay's heartbeat is well within it.
	silenceLimit = 3 * heartbeatInterval
	// greetingLimit bounds a login at which nobody has to type.
	greetingLimit = 30 * time.Second
	// lingerLimit is how long ssh gets to deliver what was written before a close.
	lingerLimit = 2 * time.Second
	// maxNoise bounds what a login script may print before the greeting, and what is kept of ssh's errors.
	maxNoise = 64 << 10
)

// Link is a byte stream to a far host.
type Link struct {
	// Home is the home folder on the far machine.
	Home string

	in      io.WriteCloser
	out     *os.File
	reader  *bufio.Reader
	silence *time.Timer
	stop    context.CancelFunc // ends ssh
	closing sync.Once
}

// Dial connects to a machine's host. If it has none, Dial starts one if start is
// set, and otherwise returns [ipc.ErrNoHost].
func (m Machine) Dial(ctx context.Context, start, mayPrompt bool) (*Link, error) {
	args := []string{"relay"}
	if start {
		args = append(args, "--start")
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	l := &Link{stop: stop}
	exited, err := m.start(life, l, mayPrompt, args)
	if err != nil {
		stop()
		return nil, err
	}
	if !mayPrompt {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, greetingLimit, fmt.Errorf("cannot reach %s: no answer in %s", m.Name, greetingLimit))
		defer cancel()
	}
	unwatch := context.AfterFunc(ctx, l.abort)
	hello, err := l.readGreeting()
	switch {
	case !unwatch():
		err = context.Cause(ctx)
	case errors.Is(err, io.EOF):
		defer time.AfterFunc(lingerLimit, stop).Stop()
		err = <-exited
	case err != nil:
		err = fmt.Errorf("%s does not answer as taskhost does: %w", m.Name, err)
	case hello.NoHost:
		err = ipc.ErrNoHost
	case hello.Error != "":
		err = fmt.Errorf("on %s: %s", m.Name, hello.Error)
	}
	if err != nil {
		l.abort()
		return nil, err
	}
	l.Home = hello.Home
	l.silence = time.AfterFunc(silenceLimit, l.abort)
	return l, nil
}

// start runs ssh with l's pipes. The channel says why it exited, should that be before the greeting.
func (m Machine) start(life context.Context, l *Link, mayPrompt bool, args []string) (<-chan error, error) {
	cmd, err := m.Command(life, mayPrompt, args...)
	if err != nil {
		return nil, err
	}
	l.in, err = cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	// Unlike the pipe that exec would make, this one can be read to its end after ssh has exited.
	out, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	var problems Tail
	cmd.Stdout, cmd.Stderr = theirs, &problems
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, out.Close())
	}
	l.out, l.reader = out, bufio.NewReaderSize(out, maxNoise)
	exited := make(chan error, 1)
	go func() {
		_ = cmd.Wait() // The exit code says it all.
		exited <- m.Explain(cmd.ProcessState.ExitCode(), string(problems))
	}()
	return exited, nil
}

// readGreeting skips whatever a login script printed first.
func (l *Link) readGreeting() (hello greeting, err error) {
	for skipped := 0; skipped < maxNoise; {
		line, err := l.reader.ReadSlice('\n')
		if err != nil {
			return hello, err
		}
		if text, ok := bytes.CutPrefix(line, []byte(greetingMark)); ok {
			return hello, json.Unmarshal(text, &hello)
		}
		skipped += len(line)
	}
	return hello, errors.New("it prints something else")
}

// Read fails once the link has been silent for too long.
func (l *Link) Read(p []byte) (int, error) {
	l.silence.Reset(silenceLimit)
	defer l.silence.Stop()
	return l.reader.Read(p)
}

func (l *Link) Write(p []byte) (int, error) { return l.in.Write(p) }

// Close ends the link. It does not wait the round trip that ssh takes to exit.
func (l *Link) Close() error {
	l.closing.Do(func() {
		l.in.Close()
		l.out.Close()
		time.AfterFunc(lingerLimit, l.stop)
	})
	return nil
}

func (l *Link) abort() {
	l.stop()
	l.Close()
}

// Tail keeps the end of what ssh prints, for [Machine.Explain].
type Tail []byte

func (t *Tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxNoise):]
	return len(p), nil
}
