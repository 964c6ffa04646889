package proc

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"taskhost/host/fault"
)

// streams are a command's standard input, output and error.
type streams struct {
	theirs [3]*os.File // nil stands for the null device
	// stdin and stdout are our ends, for a piped command.
	stdin, stdout *os.File

	handed  []*os.File // the command's ends of the pipes that were made here
	ours    []*os.File // the ends that copiers use
	copiers []func()
	copying sync.WaitGroup
}

func openStreams(c Command) (*streams, error) {
	s := new(streams)
	var inErr, outErr, errErr error
	if c.Piped {
		s.theirs[0], s.stdin, inErr = os.Pipe()
		s.stdout, s.theirs[1], outErr = os.Pipe()
		s.handed = append(s.handed, s.theirs[0], s.theirs[1])
	} else {
		s.theirs[0], inErr = s.input(c.Stdin)
		s.theirs[1], outErr = s.output(c.Stdout)
	}
	if !c.Piped && c.Stderr == c.Stdout {
		s.theirs[2] = s.theirs[1] // one pipe keeps the two in order
	} else {
		s.theirs[2], errErr = s.output(c.Stderr)
	}
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		s.abandon()
		return nil, err
	}
	return s, nil
}

func (s *streams) input(from io.Reader) (*os.File, error) {
	if file, ok := from.(*os.File); ok || from == nil {
		return file, nil
	}
	theirs, ours, err := os.Pipe()
	s.addCopier(theirs, ours, ours, from)
	return theirs, err
}

func (s *streams) output(to io.Writer) (*os.File, error) {
	if file, ok := to.(*os.File); ok || to == nil {
		return file, nil
	}
	ours, theirs, err := os.Pipe()
	s.addCopier(theirs, ours, to, ours)
	return theirs, err
}

func (s *streams) addCopier(theirs, ours *os.File, to io.Writer, from io.Reader) {
	s.handed, s.ours = append(s.handed, theirs), append(s.ours, ours)
	s.copiers = append(s.copiers, func() {
		defer ours.Close() // if the copy fails, this is how the command learns of it
		_, _ = io.Copy(to, from)
	})
}

// start begins to copy. Call it once the command has its ends of the pipes.
func (s *streams) start() {
	closeAll(s.handed...)
	for _, copier := range s.copiers {
		s.copying.Go(fault.Contain(copier, nil))
	}
}

// finish waits for the copiers, once the tree has gone. They end by themselves
// unless the tree handed a pipe to a process outside it.
func (s *streams) finish() {
	// The wait has two halves, so that a pause of this process cannot use up all
	// of it and lose the output that is still in a pipe.
	finished := make(chan struct{})
	cutOff := time.AfterFunc(Grace/2, func() {
		select {
		case <-finished:
		case <-time.After(Grace / 2):
			closeAll(s.ours...)
		}
	})
	s.copying.Wait()
	cutOff.Stop()
	close(finished)
}

// abandon closes the pipes of a command that did not start.
func (s *streams) abandon() {
	closeAll(s.handed...)
	closeAll(s.ours...)
	closeAll(s.stdin, s.stdout)
}

// closeAll closes files that have nothing to flush. Any of them may be nil or closed already.
func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
