package checkpoint

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/safefile"
)

// capture secures the content of each file that a scan found new or changed, copying at most
// budget bytes. If a file's content turns out to be the same as before, its change becomes silent.
func (s *scan) capture(budget int64) {
	var wanted []*change
	now := time.Now()
	for _, c := range s.changes {
		e := c.after
		if e == nil || e.isFolder() {
			continue
		}
		e.unsettled = !e.settled(now)
		switch staged := s.index.find(c.path()); {
		case e.size > maxFileSize:
			e.unkept = tooLarge
		case e.size > maxIgnoredSize && e.ignored:
			e.unkept = tooLargeIgnored
		case s.objects != nil && staged.vouchesFor(e.stat):
			e.object = staged.object
		default:
			wanted = append(wanted, c)
		}
	}
	for _, c := range s.withinBudget(wanted, budget) {
		if s.ctx.Err() == nil {
			c.after.source = s.keep(c)
		}
	}
	for _, c := range s.changes {
		c.reconcile()
	}
}

// withinBudget returns the files to read, in their order. If not all fit, the largest are left
// without a copy. A file that git tracks is not counted, since git probably has its content.
func (s *scan) withinBudget(wanted []*change, budget int64) []*change {
	bySize := slices.SortedFunc(slices.Values(wanted), func(a, b *change) int { return cmp.Compare(a.after.size, b.after.size) })
	for _, c := range bySize {
		if s.objects != nil && s.index.find(c.path()) != nil {
			continue
		}
		budget -= c.after.size
		if budget < 0 {
			c.after.unkept = overBudget
		}
	}
	return slices.DeleteFunc(wanted, func(c *change) bool { return c.after.unkept != kept })
}

// keep reads a file and returns where its content can be had from now on.
func (s *scan) keep(c *change) source {
	data, err := readFile(s.absolute(c.path()), c.after.stat)
	if err != nil {
		return source{unkept: unreadable}
	}
	if s.objects != nil {
		known := ""
		if staged := s.index.find(c.path()); staged != nil && !staged.unusable {
			known = staged.object
		} else if c.before != nil && c.before.size == int64(len(data)) {
			known = c.before.object
		}
		if known != "" && known == s.objects.repository.hash(data) {
			return source{object: known}
		}
	}
	pieces, err := s.journal.put(data)
	if err != nil {
		return source{unkept: overBudget}
	}
	return source{pieces: pieces}
}

// reconcile compares a file with what it was, now that both have a source.
func (c *change) reconcile() {
	before, after := c.before, c.after
	if before == nil || after == nil || before.isFolder() || before.mode.Type() != after.mode.Type() {
		return
	}
	same := before.equal(after.source)
	if before.unkept != kept || after.unkept != kept {
		same = before.size == after.size && before.modified == after.modified && before.inode == after.inode
	}
	if same && after.unkept != kept {
		after.source = before.source // as after a chmod that made it unreadable
	}
	c.silent = c.silent || same && before.mode == after.mode
}

// readFile returns a file's content or a link's target. No link can lead it to
// a file outside the tree, not even one that was made since the scan.
func readFile(path string, seen stat) ([]byte, error) {
	if seen.mode == event.Link {
		target, err := os.Readlink(path)
		return []byte(target), err
	}
	file, err := safefile.OpenNoFollow(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// If it is still being written, the next comparison reads it again.
	data := make([]byte, seen.size)
	n, err := io.ReadFull(file, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return data[:n], err
}
