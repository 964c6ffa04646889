package sandbox

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/jsonfile"
	"taskhost/host/sandbox/proc"
	"taskhost/host/workspace/files"
)

// missingPaths lists protected paths that do not exist, such as an agent's settings or the folder that git's
// core.hooksPath names. Linux cannot keep a command from creating one, so it is set aside afterwards.
// Each path maps to the writable folder that holds it. The checkpoints do the same for [files.CommandNames].
type missingPaths map[string]string

func (l layout) missing() missingPaths {
	missing := missingPaths{}
	for _, r := range l {
		if r.Access != protected || r.File != 0 || files.IsCommandName(filepath.Base(r.Path)) {
			continue
		}
		// What a command creates under an overlay is never seen outside.
		if folder := l.existing().ruleFor(r.Path); folder.Access == writable && folder.Source == "" {
			missing[r.Path] = folder.Path
		}
	}
	return missing
}

// setAside deals with the paths that exist now, and returns a notice for each.
func (m missingPaths) setAside() (notices []*event.Notice) {
	for _, path := range slices.Sorted(maps.Keys(m)) {
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		// If the path leads through a link, it is the link that put the file there.
		var upToLink string
		rest, _ := files.Below(m[path], path)
		for name := range strings.SplitSeq(rest, string(filepath.Separator)) {
			upToLink = filepath.Join(upToLink, name)
			if _, err := os.Readlink(filepath.Join(m[path], upToLink)); err == nil {
				break
			}
		}
		_, notice := files.SetAside(m[path], upToLink)
		notices = append(notices, notice)
	}
	return notices
}

// exposure holds the paths that a task's running commands could create. It keeps them in a file too, for [Recover].
type exposure struct {
	file string

	mu       sync.Mutex
	paths    missingPaths
	commands int
}

func exposureFile(dataDir string, task event.ID) string {
	return filepath.Join(stateRoot(dataDir), task.String(), "missing.json")
}

// begin is called before a command starts. If it succeeds, call end when the command has gone.
func (e *exposure) begin(file string, paths missingPaths) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	paths = maps.Clone(paths)
	maps.Copy(paths, e.paths)
	if err := jsonfile.Save(file, paths); err != nil {
		return err
	}
	e.file, e.paths = file, paths
	e.commands++
	return nil
}

func (e *exposure) end() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.commands--
	if e.commands == 0 {
		e.paths = nil
		_ = os.Remove(e.file) // it is read only after a crash
	}
}

// SetAsideCreated renames the protected paths that running commands have created, and tells [Sandbox.Notify].
// That happens by itself when a command ends. Call it for one that lives long, such as an agent after its turn.
func (s *Sandbox) SetAsideCreated() {
	s.exposure.mu.Lock()
	notices := s.exposure.paths.setAside()
	s.exposure.mu.Unlock()
	for _, notice := range notices {
		s.Notify(notice)
	}
}

// guarding wraps a starter whose commands could create the missing paths.
func (s *Sandbox) guarding(missing missingPaths, start Starter) Starter {
	if len(missing) == 0 {
		return start
	}
	return func(ctx context.Context, c proc.Command) (*proc.Process, error) {
		if err := s.exposure.begin(exposureFile(s.dataDir, s.task), missing); err != nil {
			return nil, err
		}
		c.Finally = func() {
			s.SetAsideCreated()
			s.exposure.end()
		}
		p, err := start(ctx, c)
		if err != nil {
			s.exposure.end()
		}
		return p, err
	}
}

// Recover sets aside the protected paths that a task's commands created before the host died, and returns a notice for each.
func Recover(dataDir string, task event.ID) []*event.Notice {
	var paths missingPaths
	file := exposureFile(dataDir, task)
	_ = jsonfile.Load(file, &paths, "") // it is replaced whole, so it cannot be torn
	defer os.Remove(file)
	return paths.setAside()
}
