package checkpoint

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/safefile"
)

// capture gives a source to each file that a scan found new or changed, copying
// at most budget bytes. A file that turns out to be as it was becomes a silent change.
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
	reader := folderReader{root: s.Root}
	defer reader.close()
	for _, c := range s.withinBudget(wanted, budget) {
		if s.ctx.Err() == nil {
			c.after.source = s.keep(c, &reader)
		}
	}
	for _, c := range s.changes {
		c.reconcile()
	}
}

// withinBudget returns the files to read, in their order. If not all fit, the largest are left
// without a copy. A file that git tracks is not counted: it may well turn out to be git's.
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
func (s *scan) keep(c *change, reader *folderReader) source {
	data, err := reader.read(c.place, c.after.stat)
	if err != nil {
		return source{unkept: unreadable}
	}
	if s.objects != nil {
		known := ""
		if staged := s.index.find(c.path()); staged != nil && !staged.converted {
			known = staged.object
		} else if c.before != nil && c.before.size == int64(len(data)) {
			known = c.before.object
		}
		if known != "" && known == s.repository.hash(data) {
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

// folderReader reads files of a tree. No link can lead it out of the tree, not
// even one made since the scan. It keeps the last folder open for the next file.
type folderReader struct {
	root   string
	folder *folder
	open   *os.Root
}

func (r *folderReader) read(p place, seen stat) ([]byte, error) {
	if err := r.enter(p.folder); err != nil {
		return nil, err
	}
	if seen.mode == event.Link {
		target, err := r.open.Readlink(p.name)
		return []byte(target), err
	}
	file, info, err := safefile.OpenIn(r.open, p.name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// If it is still being written, its next event or its times bring it back.
	data := make([]byte, min(info.Size(), maxFileSize))
	n, err := io.ReadFull(file, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return data[:n], err
}

func (r *folderReader) enter(f *folder) error {
	if r.folder == f {
		return nil
	}
	r.close()
	top, err := safefile.OpenRoot(r.root)
	if err != nil {
		return err
	}
	if f.prefix == "" {
		r.folder, r.open = f, top
		return nil
	}
	defer top.Close()
	inside, err := top.Stat(f.prefix)
	if err != nil {
		return err
	}
	// top.OpenRoot would open whatever has that name, even the database.
	open, err := safefile.OpenRoot(filepath.Join(r.root, f.prefix))
	if err != nil {
		return err
	}
	if opened, err := open.Stat("."); err != nil || !os.SameFile(inside, opened) {
		_ = open.Close()
		return fs.ErrNotExist
	}
	r.folder, r.open = f, open
	return nil
}

func (r *folderReader) close() {
	if r.open != nil {
		_ = r.open.Close()
	}
	r.folder, r.open = nil, nil
}
