// Package search finds files by name and by content, as git would see them:
// ignored files and .git are left out, and links are never followed. Results
// come in order of their paths, so a search that stops at its limit is repeatable.
package search

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"

	"taskhost/host/workspace/ignore"
)

// MaxFiles is how many files and folders one search may visit.
const MaxFiles = 2_000_000

// Tree says where to look.
type Tree struct {
	ignore.Sources
	// Glob, unless empty, keeps only the files that match. With no slash it matches a name at any depth.
	Glob string
	// Skip lists absolute folders to leave out.
	Skip []string
}

// Entry is a file or a link.
type Entry struct {
	Name    string // from the root, with slashes
	Regular bool
}

type walker struct {
	Tree
	ctx     context.Context
	stop    context.CancelCauseFunc
	globs   []func(path, name string) bool // a file may match any
	depth   int                            // of the deepest file that can match, or 0 for any
	spare   chan struct{}                  // one slot for each further goroutine
	visited atomic.Int64
}

// Files lists the tree's files. Folders below the root that cannot be read are passed over.
func Files(ctx context.Context, tree Tree) ([]Entry, error) {
	w := &walker{Tree: tree, spare: make(chan struct{}, runtime.GOMAXPROCS(0))}
	if err := w.compileGlob(); err != nil {
		return nil, err
	}
	w.ctx, w.stop = context.WithCancelCause(ctx)
	defer w.stop(nil)
	entries, err := os.ReadDir(tree.Root)
	if err != nil {
		return nil, err
	}
	var top folder
	w.fill(&top, "", entries, w.Above())
	return top.flatten(make([]Entry, 0, 64)), context.Cause(w.ctx)
}

const maxGlob = 1024

func (w *walker) compileGlob() error {
	pattern := cmp.Or(w.Glob, "*")
	anywhere := !strings.Contains(pattern, "/")
	pattern = strings.TrimPrefix(pattern, "./")
	if name, ok := strings.CutPrefix(pattern, "**/"); ok && !strings.Contains(name, "/") {
		pattern, anywhere = name, true
	}
	// Brackets are a class of characters, but web frameworks also put them in names, as in app/[id].
	readings := slices.Compact([]string{pattern, escapeBrackets(pattern)})
	readings = slices.DeleteFunc(readings, func(p string) bool { return !doublestar.ValidatePattern(p) })
	if len(pattern) > maxGlob || strings.Count(pattern, "{") > 8 || len(readings) == 0 {
		return fmt.Errorf("%.80q is not a valid glob", w.Glob)
	}
	for _, reading := range readings {
		if anywhere {
			match := ignore.NameMatcher(reading)
			w.globs = append(w.globs, func(_, name string) bool { return match(name) })
		} else {
			w.globs = append(w.globs, func(path, _ string) bool { return doublestar.MatchUnvalidated(reading, path) })
		}
	}
	if !anywhere && !strings.Contains(pattern, "**") {
		w.depth = 1 + strings.Count(pattern, "/")
	}
	return nil
}

func escapeBrackets(pattern string) string {
	return strings.NewReplacer(`\[`, `\[`, `\]`, `\]`, "[", `\[`, "]", `\]`).Replace(pattern)
}

func (w *walker) wants(path, name string) bool {
	return slices.ContainsFunc(w.globs, func(glob func(path, name string) bool) bool { return glob(path, name) })
}

// folder holds what was found in a folder, in order. Subfolders are filled in concurrently.
type folder []item

type item struct {
	Entry
	below *folder
}

func (f folder) flatten(all []Entry) []Entry {
	for _, it := range f {
		if it.below != nil {
			all = it.below.flatten(all)
		} else {
			all = append(all, it.Entry)
		}
	}
	return all
}

// fill visits the folder at prefix, which is empty or ends in a slash.
func (w *walker) fill(into *folder, prefix string, entries []fs.DirEntry, ignores *ignore.Rules) {
	if w.visited.Add(int64(len(entries))) > MaxFiles {
		w.stop(fmt.Errorf("%s holds over %d files; search a folder inside it", w.Root, MaxFiles))
	}
	has := func(name string) bool {
		_, found := slices.BinarySearchFunc(entries, name, func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
		return found
	}
	ignores = w.Within(ignores, prefix, has)
	var others sync.WaitGroup
	defer others.Wait()
	for _, entry := range entries {
		name := entry.Name()
		path := prefix + name
		switch isDir := entry.IsDir(); {
		case name == ".git" || !isDir && !w.wants(path, name) || ignores.Ignores(path, name, isDir):
		case !isDir:
			*into = append(*into, item{Entry: Entry{path, entry.Type().IsRegular()}})
		case w.depth == 0 || strings.Count(path, "/")+1 < w.depth:
			below := new(folder)
			*into = append(*into, item{below: below})
			select {
			case w.spare <- struct{}{}:
				others.Go(func() {
					w.descend(below, path, ignores)
					<-w.spare
				})
			default:
				w.descend(below, path, ignores)
			}
		}
	}
}

func (w *walker) descend(into *folder, path string, ignores *ignore.Rules) {
	if full := filepath.Join(w.Root, path); w.ctx.Err() == nil && !slices.Contains(w.Skip, full) {
		entries, _ := os.ReadDir(full)
		w.fill(into, path+"/", entries, ignores)
	}
}
