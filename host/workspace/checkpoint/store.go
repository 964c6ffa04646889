package checkpoint

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/workspace/content"
	"taskhost/host/workspace/files"
	"taskhost/projections"
)

// Store holds a host's trees. It is safe for concurrent use.
type Store struct {
	folder     string // of the journals
	vault      *content.Vault
	life       context.Context
	stop       context.CancelFunc
	goroutines sync.WaitGroup
	settling   sync.Mutex // held while debts are paid
	maxFiles   int        // in one tree

	// The followers of a hosted agent's processes stop first, because each ends with a comparison.
	following     context.Context
	stopFollowing context.CancelFunc
	followers     sync.WaitGroup

	mu    sync.Mutex
	trees map[string]*tree
	debts []*debt
}

// NewStore returns the store of a profile's data folder. It does no I/O.
func NewStore(dataDir string) *Store {
	life, stop := context.WithCancel(context.Background())
	following, stopFollowing := context.WithCancel(life)
	return &Store{
		folder: filepath.Join(dataDir, "checkpoints"), vault: content.NewVault(dataDir),
		life: life, stop: stop, following: following, stopFollowing: stopFollowing, maxFiles: maxFiles, trees: map[string]*tree{},
	}
}

// Vault returns the vault that seals the profile's secrets.
func (s *Store) Vault() *content.Vault { return s.vault }

var errClosed = errors.New("the host is stopping")

// Close drops every tree. Call it after the last run has ended.
func (s *Store) Close() {
	s.stopFollowing()
	s.followers.Wait()
	s.stop()
	s.goroutines.Wait()
	s.drop(func(*tree) bool { return true })
}

// DropIdle drops the trees that no task is using, and with them their copies of files.
func (s *Store) DropIdle() { s.drop(func(t *tree) bool { return t.users == 0 }) }

// drop removes the trees that match. The test is called with s.mu held.
func (s *Store) drop(match func(*tree) bool) {
	var dropped []*tree
	s.locked(func() {
		for root, t := range s.trees {
			if match(t) {
				t.stopIdling()
				delete(s.trees, root)
				dropped = append(dropped, t)
			}
		}
	})
	for _, t := range dropped {
		t.locked(func() { t.giveUp(errClosed) })
	}
}

func (s *Store) locked(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
}

// rootsOf returns the real paths of a task's folders, except those that lie inside another of them.
func rootsOf(task *projections.State) (roots []string) {
	all := files.RealPaths(task.RecordedFolders()...)
	slices.Sort(all)
	for _, folder := range all {
		if !slices.ContainsFunc(roots, func(root string) bool { return files.Holds(root, folder) }) {
			roots = append(roots, folder)
		}
	}
	return roots
}

// acquire returns the tree of a folder, which the caller releases.
func (s *Store) acquire(wanted settings) *tree {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.trees[wanted.Root]
	if t == nil {
		t = newTree(s, wanted)
		s.trees[wanted.Root] = t
	}
	t.users++
	t.stopIdling()
	return t
}

// stopIdling is called with the store's lock held.
func (t *tree) stopIdling() {
	if t.idleTimer != nil {
		t.idleTimer.Stop()
		t.idleTimer = nil
	}
}

// release ends a recorder's use of a tree.
func (s *Store) release(t *tree, r *Recorder) {
	var unwanted *tree
	t.locked(func() {
		idle := false
		s.locked(func() {
			t.members = slices.DeleteFunc(t.members, func(member *Recorder) bool { return member == r })
			t.users--
			idle = t.users == 0 && s.trees[t.Root] == t
			if idle {
				unwanted = s.startIdling(t)
			}
		})
		if idle {
			t.rest()
		}
	})
	if unwanted != nil {
		s.dropIfIdle(unwanted)
	}
}

// startIdling returns a tree that should go now, if there is one. It is called with the locks of t and of the store held.
func (s *Store) startIdling(t *tree) (unwanted *tree) {
	if !t.worthKeeping() {
		return t
	}
	t.idleSince = time.Now()
	t.idleTimer = time.AfterFunc(treeIdle, func() { s.dropIfIdle(t) })
	idle := slices.DeleteFunc(slices.Collect(maps.Values(s.trees)), func(t *tree) bool { return t.users > 0 })
	if len(idle) <= maxIdleTrees {
		return nil
	}
	return slices.MinFunc(idle, func(a, b *tree) int { return a.idleSince.Compare(b.idleSince) })
}

func (s *Store) dropIfIdle(t *tree) {
	s.drop(func(other *tree) bool { return other == t && t.users == 0 })
}

// Flush logs what a task's running steps and jobs have changed so far.
func (s *Store) Flush(task event.ID) {
	var working []*tree
	s.locked(func() {
		for _, t := range s.trees {
			if slices.ContainsFunc(t.members, func(r *Recorder) bool { return r.id == task || r.family == task }) {
				working = append(working, t)
			}
		}
	})
	for _, t := range working {
		t.locked(func() { t.compare(false) })
	}
}

// expectation is what the host itself is about to put at a path. Such a change is in a log already.
type expectation struct {
	mode event.FileMode // zero for a removal
	hash string
}

// Expect keeps a change that the host is about to make from being blamed on a
// running step. The mode is zero for a removal.
func (s *Store) Expect(path string, mode event.FileMode, data []byte) {
	expected := expectation{mode: mode, hash: event.Hash(data)}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.trees {
		if rest, inside := files.Below(t.Root, path); inside {
			t.expected[filepath.ToSlash(rest)] = expected
		}
	}
}

// Pack readies a file tool's change for the log, and expects it.
func (s *Store) Pack(c *event.FileChanged) (err error) {
	if c.After == nil {
		s.Expect(c.Path, 0, nil)
	} else {
		s.Expect(c.Path, c.After.Mode, c.After.Exact)
	}
	c.Before, err = s.vault.Repack(c.Before)
	if err == nil {
		c.After, err = s.vault.Repack(c.After)
	}
	return err
}

// wasExpected reports whether the host made a change itself. Any change to a path uses up its expectation.
func (t *tree) wasExpected(c *change) bool {
	var expected expectation
	var found bool
	t.store.locked(func() {
		expected, found = t.expected[c.path()]
		delete(t.expected, c.path())
	})
	switch {
	case !found:
		return false
	case c.after == nil:
		return expected.mode == 0
	case c.after.mode != expected.mode:
		return false
	case c.after.isFolder():
		return true
	}
	data, why := t.content(c.after)
	return why != kept || event.Hash(data) == expected.hash
}
