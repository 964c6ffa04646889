package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"taskhost/eventlog/event"
	"taskhost/host/safefile"
	"taskhost/host/workspace/files"
)

// The folders that are left out although no rule ignores them: those of version
// control always, and those of packages unless git tracks files in them.
var (
	controlNames = []string{".git", ".hg", ".jj", ".svn"}
	packageNames = []string{"node_modules", "__pycache__", ".venv"}
)

// scan brings a tree's listing up to date, and collects the differences. It reads no file's content.
type scan struct {
	*tree
	ctx     context.Context
	index   gitIndex // only for the first look
	changes []*change
	visited map[place]bool // the files that have a change already
	queue   []pending      // the folders that are still to be listed
	arrival                // of the folder that is being listed
}

// arrival says how a folder came to be in the tree.
type arrival struct {
	silent bool // what is found in it is not logged: see [change]
	// appeared is when it came to be where it is. A file that moved with it keeps its own times.
	appeared int64
}

// pending is a folder that waits to be listed.
type pending struct {
	*folder
	arrival
	found []sighting
	err   error
}

// everything compares the whole tree.
func (s *scan) everything() {
	s.top.outer = s.sources.Above()
	s.queue = append(s.queue, pending{folder: s.top})
	s.listQueued()
}

// only compares what the watcher reported.
func (s *scan) only(touched map[place]bool) {
	for _, p := range slices.SortedFunc(maps.Keys(touched), place.compare) {
		if p.folder.gone {
			continue
		}
		s.visit(p, s.lookAt(p), true)
		if p.name == ".gitignore" || p.name == ".git" {
			s.queue = append(s.queue, pending{folder: p.folder})
		}
		s.listQueued()
	}
	// A write through one name of a file is not reported under its other names.
	if slices.ContainsFunc(s.changes, func(c *change) bool { return c.after != nil && c.after.linked }) {
		s.everything()
	}
}

func (s *scan) absolute(path string) string {
	return strings.TrimSuffix(s.base+filepath.FromSlash(path), string(filepath.Separator))
}

// The folders that are read at once, and the threads that read them. Most of a scan's time is spent in the kernel.
const (
	listBatch   = 128
	listThreads = 4
)

// listQueued compares the queued folders and everything in them.
func (s *scan) listQueued() {
	// A first look ends at the limit. Later ones go on, to find what the step deleted.
	for len(s.queue) > 0 && s.ctx.Err() == nil && (!s.overflowed || s.journal != nil) {
		batch := s.queue[:min(len(s.queue), listBatch)]
		s.queue = s.queue[len(batch):]
		for _, p := range batch {
			s.watcher.add(p.folder, s.absolute(p.prefix))
		}
		var next atomic.Int64
		read := func() {
			for i := next.Add(1) - 1; i < int64(len(batch)); i = next.Add(1) - 1 {
				batch[i].found, batch[i].err = readFolder(s.absolute(batch[i].prefix))
			}
		}
		var others sync.WaitGroup
		for range min(listThreads, len(batch)/4) - 1 {
			others.Go(read)
		}
		read()
		others.Wait()
		for i, p := range batch {
			// What a folder held stands while it cannot be read.
			if p.err == nil || isAbsent(p.err) {
				s.arrival = p.arrival
				s.list(p.folder, p.found)
			}
			batch[i].found = nil
		}
	}
	s.queue, s.arrival = nil, arrival{}
}

// list compares a folder with what was found in it, and queues its subfolders.
func (s *scan) list(f *folder, found []sighting) {
	has := func(name string) bool {
		_, ok := slices.BinarySearchFunc(found, name, func(seen sighting, name string) int { return strings.Compare(seen.name, name) })
		return ok
	}
	f.rules = s.sources.Within(f.outer, f.prefix, has)
	for _, name := range controlNames { // these have no entries, so the next loop would miss that one has gone
		if !has(name) {
			s.forgetCommandFile(f.prefix + name)
		}
	}
	for name := range f.entries {
		if !has(name) {
			s.visit(place{f, name}, sighting{}, false)
		}
	}
	if len(f.entries) == 0 {
		f.entries = make(map[string]*entry, len(found))
	}
	for _, seen := range found {
		s.visit(place{f, seen.name}, seen, false)
	}
}

// sighting is the outcome of a look at one name. The zero value says that nothing is there.
type sighting struct {
	name string
	stat
	err error
}

func (s *scan) lookAt(p place) sighting {
	now, err := lstat(s.absolute(p.path()))
	return sighting{p.name, now, err}
}

// readFolder looks at every name in a folder, in order.
func readFolder(path string) ([]sighting, error) {
	folder, _, err := safefile.Open(path)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	slices.Sort(names)
	found := make([]sighting, len(names))
	for i, name := range names {
		found[i].name = name
		found[i].stat, found[i].err = lstatIn(folder, name)
	}
	return found, err
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// visit compares one name. If the watcher says that a file was touched, it is read again even if its times are the same.
func (s *scan) visit(p place, seen sighting, touched bool) {
	if files.IsCommandName(p.name) && s.guard(p, seen) {
		seen = sighting{}
	}
	original, _, _ := strings.Cut(p.name, files.AsideSuffix)
	if slices.Contains(controlNames, original) || strings.HasPrefix(p.name, ".taskhost-") || s.visited[p] {
		return
	}
	old, now := p.folder.entries[p.name], seen.stat
	switch {
	case seen.err != nil && !isAbsent(seen.err):
	case now.mode == 0:
		s.remove(p)
	case old == nil && s.count >= s.store.maxFiles:
		s.overflowed = true
	case now.mode.Type() == event.Folder:
		s.visitFolder(p, now)
	case old == nil || old.stat != now || old.unsettled || touched:
		if old.isFolder() {
			s.empty(old, s.timeOf(now))
		}
		s.put(p, &entry{stat: now, ignored: s.ignoresFile(p, old)})
		if s.visited != nil {
			s.visited[p] = true
		}
	}
}

// ignoresFile reports whether a file counts as ignored. One that did not never does, because
// git may track it, and the index is read only at the first look.
func (s *scan) ignoresFile(p place, old *entry) bool {
	if old != nil && !old.isFolder() && !old.ignored {
		return false
	}
	path := p.path()
	return (p.folder.onlyTracked || p.folder.rules.Ignores(path, p.name, false)) && s.index.find(path) == nil
}

func (s *scan) visitFolder(p place, now stat) {
	old := p.folder.entries[p.name]
	defer func(outer arrival) { s.arrival = outer }(s.arrival)

	e := &entry{stat: now}
	if old.isFolder() {
		e.folder = old.folder
	}
	if e.folder == nil {
		e.folder = s.cover(p)
		s.appeared = s.timeOf(now)
		// A folder that a changed rule no longer ignores was there all along.
		s.silent = s.silent || old.isFolder()
	}
	if !old.isFolder() || old.mode != now.mode || old.folder != e.folder {
		s.put(p, e)
	}
	if e.folder != nil {
		e.folder.outer = p.folder.rules
		s.queue = append(s.queue, pending{folder: e.folder, arrival: s.arrival})
	}
}

// cover returns an empty listing for a folder, or nil if the folder is left out.
func (s *scan) cover(p place) *folder {
	path := p.path()
	if slices.Contains(s.Excluded, s.absolute(path)) {
		return nil
	}
	ignored := p.folder.onlyTracked || slices.Contains(packageNames, p.name) || p.folder.rules.Ignores(path, p.name, true)
	if ignored && !s.index.holds(path+"/") {
		return nil
	}
	f := newFolder(path + "/")
	f.onlyTracked = ignored
	return f
}

func (s *scan) timeOf(now stat) int64 { return max(now.changed, s.appeared) }

// put records a new entry.
func (s *scan) put(p place, e *entry) {
	old := p.folder.entries[p.name]
	if old == nil {
		s.count++
	}
	p.folder.entries[p.name] = e
	s.add(&change{place: p, before: old, after: e, at: s.timeOf(e.stat)})
}

// remove records that a name has gone, with everything below it.
func (s *scan) remove(p place) {
	old := p.folder.entries[p.name]
	if old == nil {
		return
	}
	parent, _ := lstat(s.absolute(p.folder.prefix))
	s.empty(old, parent.changed)
	s.count--
	delete(p.folder.entries, p.name)
	s.add(&change{place: p, before: old, at: parent.changed})
}

// empty records that what a folder held has gone.
func (s *scan) empty(e *entry, at int64) {
	if e.folder == nil {
		return
	}
	e.folder.gone = true
	s.watcher.remove(e.folder)
	for _, name := range files.CommandNames {
		s.forgetCommandFile(e.folder.prefix + name)
	}
	for name, inner := range e.folder.entries {
		s.empty(inner, at)
		s.count--
		s.add(&change{place: place{e.folder, name}, before: inner, at: at})
	}
}

func (s *scan) add(c *change) {
	// A folder that is left out is logged only when it has gone.
	c.silent = s.silent || c.after.isLeftOut() && (c.before == nil || c.before.isLeftOut())
	s.changes = append(s.changes, c)
}
