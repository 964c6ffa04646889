package checkpoint

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natefinch/atomic"

	"taskhost/eventlog/event"
	"taskhost/host/safefile"
	"taskhost/host/workspace/files"
)

// A mark is a small file beside the journals. It tells the next host of work that a crash
// could cut off outside any run, since only open runs can be found in the log without reading it.
const (
	jobMark    = "job-"    // followed by a task's id
	revertMark = "revert-" // holds a path in each folder that a revert writes, each ending in a NUL
)

func (s *Store) mark(name, text string) (path string, err error) {
	if err := os.MkdirAll(s.folder, 0o700); err != nil {
		return "", err
	}
	path = filepath.Join(s.folder, name+"-"+event.NewID().String())
	return path, atomic.WriteFile(path, strings.NewReader(text))
}

// markJobs notes that a task's jobs outlive its run. The caller removes the mark when they have ended.
func (s *Store) markJobs(task event.ID) (path string) {
	path, _ = s.mark(jobMark+task.String(), "") // On a full disk their changes could not be logged either.
	return path
}

// MarkRevert notes that a revert is about to write these files. If the host dies before done
// is called, the next one removes the drafts beside them.
func (s *Store) MarkRevert(paths []string) (done func(), err error) {
	byFolder := map[string]string{}
	for _, path := range paths {
		byFolder[filepath.Dir(path)] = path + "\x00"
	}
	path, err := s.mark(revertMark, strings.Join(slices.Collect(maps.Values(byFolder)), ""))
	return func() { _ = os.Remove(path) }, err
}

// readMarks clears up after the reverts that the last host left. It returns the tasks
// that had jobs, each with the time from which one of those outlived its run.
func (s *Store) readMarks(entries []fs.DirEntry) map[event.ID]time.Time {
	jobs := map[event.ID]time.Time{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), revertMark) {
			paths, _ := safefile.ReadFile(filepath.Join(s.folder, entry.Name()))
			for _, path := range strings.FieldsFunc(string(paths), func(r rune) bool { return r == 0 }) {
				files.RemoveDrafts(path)
			}
		}
		rest, isJob := strings.CutPrefix(entry.Name(), jobMark)
		id, _, _ := strings.Cut(rest, "-")
		var task event.ID
		// The entries are sorted, so a task's oldest mark comes first.
		if info, err := entry.Info(); isJob && err == nil && task.UnmarshalText([]byte(id)) == nil {
			jobs[task] = cmp.Or(jobs[task], info.ModTime())
		}
	}
	return jobs
}
