package checkpoint

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"taskhost/eventlog/json"
	"taskhost/host/config"
	"taskhost/host/fault"
	"taskhost/host/gitdir"
	"taskhost/host/workspace/files"
	"taskhost/host/workspace/git"
	"taskhost/host/workspace/ignore"
)

// settings is what a tree is made from. It heads the journal.
type settings struct {
	Root     string     `json:"root"`     // absolute, without links
	Excluded []string   `json:"excluded"` // the profile's folders
	Env      config.Env `json:"env"`      // what git needs of the first caller's
}

func newSettings(root string, caller config.Caller) settings {
	return settings{Root: root, Excluded: files.RealPaths(caller.DataDir, caller.ConfigDir), Env: git.Essentials(caller.Env)}
}

// tree is one folder as it was last seen. Every task that works there shares it.
type tree struct {
	settings
	store   *Store
	base    string // Root, with a separator at the end
	sources ignore.Sources

	// These are guarded by the store's lock.
	users     int
	members   []*Recorder // those to which a change can go
	expected  map[string]expectation
	idleTimer *time.Timer
	idleSince time.Time

	mu         sync.Mutex
	problem    string  // why nothing is covered
	top        *folder // nil before the first look
	count      int
	overflowed bool
	uncopied   int // how many files the first look had no room for
	scanned    time.Time
	journal    *journal
	unsynced   bool // the journal has work that is neither on disk nor in the log
	behind     bool // the journal has work that is not on disk
	pulse      *time.Timer
	watcher    *watcher
	repository *repository
	objects    *objectReader // nil unless git holds some of the content

	commandFiles        map[string]bool // by path; see guard.go
	commandFilesChanged bool
	nestedCommandFiles  atomic.Pointer[[]string] // needs no lock
}

func newTree(store *Store, s settings) *tree {
	return &tree{
		settings: s,
		store:    store,
		base:     strings.TrimSuffix(s.Root, string(filepath.Separator)) + string(filepath.Separator),
		sources:  ignore.Sources{Root: s.Root, Env: s.Env},
		expected: map[string]expectation{},

		commandFiles: map[string]bool{},
	}
}

var errTooManyFiles = fmt.Errorf("it holds over %d files that are not ignored", maxFiles)

// checkIsDue reports whether to scan the tree as a check on the watcher. That is so once gap has passed
// since the last scan. A large tree waits longer, so that its checks take about 1% of the time at most.
func (t *tree) checkIsDue(gap time.Duration) bool {
	const cheapFiles, gapPerFile = 5000, 400 * time.Microsecond
	if t.count > cheapFiles {
		gap = time.Duration(t.count) * gapPerFile
	}
	return time.Since(t.scanned) >= gap
}

// prepare brings the tree up to date for a run that is starting. Like every method below, it is called with t.mu held.
func (t *tree) prepare() {
	switch {
	case t.problem != "":
	case t.top != nil:
		t.compare(t.checkIsDue(time.Second))
	default:
		if err := t.firstLook(); err != nil {
			t.giveUp(err)
		}
	}
	if t.problem != "" {
		t.guardTop()
		return
	}
	if t.objects != nil {
		_ = t.objects.start(t.store.life) // it is tried again when an object is needed
	}
	// After a power cut, an earlier run's changes must not be taken for this one's.
	t.unsynced = t.unsynced || t.behind
	t.makeSafe()
	if t.journal != nil && t.pulse == nil {
		t.beat()
	}
}

func (t *tree) firstLook() error {
	for _, home := range files.RealPaths(t.Env.Get("HOME"), t.Env.Get("USERPROFILE")) {
		if files.Holds(t.Root, home) {
			return errors.New("it is or holds your home folder")
		}
	}
	if filepath.Dir(t.Root) == t.Root || slices.Contains(t.Excluded, t.Root) {
		return errors.New("it is no project's folder")
	}
	t.top, t.watcher = newFolder(""), newWatcher()
	s := &scan{tree: t, ctx: t.store.life}
	t.repository = findRepository(t.Root, t.Env)
	if t.repository != nil {
		s.index = t.repository.readIndex()
	}
	askGit := sync.OnceValues(func() (*objectReader, []bool) { return t.repository.openObjects(s.ctx, s.index) })
	if len(s.index) > smallTreeFiles {
		t.store.goroutines.Go(fault.Contain(func() { askGit() }, nil)) // git starts while the tree is listed
	}
	s.everything()
	if len(s.index) > smallTreeFiles || len(s.index) > 0 && s.isLarge() {
		var unusable []bool
		t.objects, unusable = askGit()
		for i := range unusable {
			s.index[i].unusable = unusable[i]
		}
	}
	if t.overflowed {
		return errTooManyFiles
	}
	if err := t.createJournal(); err != nil {
		return err
	}
	s.capture(maxFirstCopy)
	if err := s.ctx.Err(); err != nil {
		return err
	}
	for _, c := range s.changes {
		if c.after.unkept == overBudget {
			t.uncopied++
		}
	}
	t.scanned, t.unsynced = time.Now(), true
	if err := t.saveCommandFiles(); err != nil {
		return err
	}
	return t.journal.record(s.changes)
}

// isLarge reports whether a first look has found too much to copy if git can stand in.
func (s *scan) isLarge() bool {
	var size int64
	for _, c := range s.changes {
		size += c.after.size
	}
	return s.count > smallTreeFiles || size > smallTreeBytes
}

func (t *tree) createJournal() error {
	if err := os.MkdirAll(t.store.folder, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(t.store.folder, "tree-")
	if err != nil {
		return err
	}
	t.journal = newJournal(file, t.store.vault)
	header, err := json.Marshal(t.settings)
	if err == nil {
		_, err = t.journal.write(frameHeader, header)
	}
	return err
}

// compare finds what has changed, and logs it in the tasks that were working.
// It asks the watcher unless thorough is set, and reports whether it scanned the whole tree.
func (t *tree) compare(thorough bool) (scanned bool) {
	if t.problem != "" || t.top == nil {
		t.guardTop()
		return true
	}
	s := &scan{tree: t, ctx: t.store.life}
	touched, complete := t.watcher.take()
	scanned = thorough || !complete
	if len(touched) > 0 {
		s.visited = map[place]bool{}
		s.only(touched)
	}
	if scanned {
		s.everything()
		t.scanned = time.Now()
	}
	if err := t.saveCommandFiles(); err != nil {
		t.suspend(err)
		return true
	}
	move := t.repository.takeMove()
	if (scanned || touched[place{t.top, ".git"}]) && !t.repository.isAt(gitdir.Top(t.Root)) {
		t.repository = findRepository(t.Root, t.Env)
	}
	if len(s.changes) > 0 {
		s.capture(maxJournal)
		// If the journal took no more, the changes lack their content, and are better found again later.
		err := t.journal.out.Flush()
		if err == nil {
			err = t.distribute(s.changes, move)
		}
		if err != nil {
			t.suspend(err)
			return true
		}
	}
	s.copyWhatGitLost()
	if len(s.changes) > 0 {
		t.behind = true
		if err := t.journal.record(s.changes); err != nil {
			t.suspend(err)
		}
	}
	if t.overflowed {
		t.giveUp(errTooManyFiles)
	}
	return scanned
}

// makeSafe syncs the journal, if it has the only copy of something that a step could destroy.
func (t *tree) makeSafe() {
	if t.unsynced && t.problem == "" {
		t.unsynced, t.behind = false, false
		if err := t.journal.file.Sync(); err != nil {
			t.suspend(err)
		}
	}
}

// content returns what an entry held.
func (t *tree) content(e *entry) ([]byte, unkept) {
	switch {
	case e.unkept != kept:
		return nil, e.unkept
	case e.object == "":
		data, err := t.journal.get(e.pieces)
		if err != nil {
			return nil, unreadable
		}
		return data, kept
	case t.objects == nil:
		return nil, lostFromGit
	}
	data, err := t.objects.read(t.store.life, e.object)
	if err != nil {
		return nil, lostFromGit
	}
	return data, kept
}

// beat touches the journal now and every heartbeat, until rest is called.
func (t *tree) beat() {
	t.journal.touch()
	var pulse *time.Timer
	pulse = time.AfterFunc(heartbeat, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.pulse == pulse {
			t.guardJobs()
		}
		if t.pulse == pulse { // the guard may have given the tree up
			t.beat()
		}
	})
	t.pulse = pulse
}

// rest stops all that a tree keeps running for its users.
func (t *tree) rest() {
	if t.pulse != nil {
		t.pulse.Stop()
		t.pulse = nil
	}
	t.objects.stop()
}

// giveUp frees everything, and leaves the folder uncovered for the reason given.
func (t *tree) giveUp(why error) {
	t.rest()
	if t.watcher != nil {
		t.watcher.close()
	}
	if t.journal != nil {
		t.journal.remove()
	}
	t.problem = strings.ToValidUTF8(why.Error(), "?")
	t.top, t.watcher, t.journal, t.objects = nil, nil, nil, nil
}

// worthKeeping reports whether the next run should find this tree, and not take a new first look.
func (t *tree) worthKeeping() bool {
	if t.problem != "" {
		return t.overflowed
	}
	return t.journal != nil && t.journal.size < maxJournal/2
}

func (t *tree) locked(fn func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fn()
}
