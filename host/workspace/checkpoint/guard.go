package checkpoint

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/workspace/files"
)

// A command file is a file or folder with one of [files.CommandNames], such as .git or .envrc.
// The sandbox makes those that exist read-only, but Linux cannot forbid a name that does not
// exist yet. So each tree knows its command files, and sets aside a new one that appears while
// sandboxed work is running, unless a person has allowed it.

// guard looks at a name that is one of a command file, and reports whether it has set that aside.
func (s *scan) guard(p place, seen sighting) (setAside bool) {
	path := p.path()
	switch {
	case seen.name == "" || isAbsent(seen.err):
		s.forgetCommandFile(path)
		return false
	case seen.err != nil || s.commandFiles[path] || files.HasCommandName(p.folder.prefix):
		return false
	}
	if suspects := s.suspects(p, seen.changed); len(suspects) > 0 && !s.silent {
		name, notice := files.SetAside(s.Root, p.nativePath())
		for _, r := range suspects {
			r.note(new(*notice))
		}
		if name != "" && s.top != nil {
			renamed := place{p.folder, name}
			s.visit(renamed, s.lookAt(renamed), true)
		}
		if name != "" {
			return true
		}
	}
	s.commandFiles[path], s.commandFilesChanged = true, true
	return false
}

// guardTop is all the guard that an uncovered folder gets.
func (t *tree) guardTop() {
	s, top := &scan{tree: t}, newFolder("")
	for _, name := range files.CommandNames {
		s.guard(place{top, name}, s.lookAt(place{top, name}))
	}
}

// guardJobs keeps what a sandboxed job creates from staying in force until the next step, which may never come.
func (t *tree) guardJobs() {
	hasJob := false
	t.store.locked(func() { hasJob = slices.ContainsFunc(t.members, (*Recorder).hasSandboxedJob) })
	if hasJob && t.watcher.sawArrival() {
		t.compare(false)
	}
}

func (r *Recorder) hasSandboxedJob() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.jobs, func(job *call) bool { return job.sandboxed })
}

// forgetCommandFile records that there is no command file at a path. A yes to the one that was there does not carry over.
func (t *tree) forgetCommandFile(path string) {
	if !t.commandFiles[path] {
		return
	}
	delete(t.commandFiles, path)
	t.commandFilesChanged = true
	t.store.locked(func() {
		maps.DeleteFunc(t.expected, func(expected string, _ expectation) bool { return strings.HasPrefix(expected, path+"/") })
	})
}

// suspects returns a recorder for each task whose sandboxed work could have made a new command file
// at a time. It returns none if the file is accounted for by something that a person allowed.
func (t *tree) suspects(p place, at int64) (suspects []*Recorder) {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	for path, expected := range t.expected {
		if expected.mode != 0 && strings.HasPrefix(path+"/", p.path()+"/") {
			return nil // the host wrote it, for a file tool, a revert or a landing
		}
	}
	for _, r := range t.members {
		suspect, allowed := r.judge(p.name, at)
		if allowed {
			return nil
		}
		if suspect && !slices.ContainsFunc(suspects, func(other *Recorder) bool { return other.id == r.id }) {
			suspects = append(suspects, r)
		}
	}
	return suspects
}

// judge says whether a run had sandboxed work that could have made a command file, and whether it has a
// step outside the sandbox that accounts for it. That step must name the file, or a job could simply wait for any such step.
func (r *Recorder) judge(name string, at int64) (suspect, allowed bool) {
	if r.crash != nil && at > r.crash.until.UnixNano() {
		return false, false // the run's processes had ended
	}
	suspect = r.hasSandboxedJob()
	r.mu.Lock()
	defer r.mu.Unlock()
	suspect = suspect || r.run.Confined && !r.ended
	for _, c := range r.calls {
		switch {
		case !c.open && !c.isLate():
		case c.sandboxed:
			suspect = true
		case c.canBeAllowed && (hasWord(c.text, name) || slices.Contains(controlNames, name) && makesRepository().MatchString(c.text)):
			allowed = true
		}
	}
	return suspect, allowed
}

var makesRepository = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(git|hg|jj)\b.* (init|clone|worktree|submodule)\b`)
})

// runsOutside reports whether a call that is not marked as sandboxed runs outside the sandbox. The others are file tools and the like.
func (r *Recorder) runsOutside(name string, byHost bool) bool {
	if r.run.Hosted {
		return byHost || !r.run.Confined
	}
	return byHost || name == "bash" || name == event.EngineShell
}

// saveCommandFiles gives the list to the journal and to [Recorder.CommandFiles], if it has changed.
func (t *tree) saveCommandFiles() error {
	if !t.commandFilesChanged {
		return nil
	}
	t.commandFilesChanged, t.unsynced = false, true
	var nested []string
	var body []byte
	for _, path := range slices.Sorted(maps.Keys(t.commandFiles)) {
		body = appendText(body, path)
		if strings.Contains(path, "/") {
			nested = append(nested, t.base+filepath.FromSlash(path))
		}
	}
	t.nestedCommandFiles.Store(&nested)
	if _, err := t.journal.write(frameCommandFiles, body); err != nil {
		return err
	}
	return t.journal.out.Flush()
}

// CommandFiles returns the command files below the top of the run's folders, for the sandbox to protect. It never waits.
func (r *Recorder) CommandFiles() (paths []string) {
	if !r.isReady() {
		return nil
	}
	for _, t := range r.trees {
		if nested := t.nestedCommandFiles.Load(); nested != nil {
			paths = append(paths, *nested...)
		}
	}
	return paths
}
