package tools

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"

	"taskhost/host/workspace/files"
)

const (
	maxSuggestions = 3
	// maxTypos is how many characters of a name may be wrong.
	maxTypos = 2
	// nearbyLimit bounds the search for similar names in a very large folder.
	nearbyLimit = time.Second
)

// missing is the error for a file that does not exist. It names the files that may have been meant.
func (b *Box) missing(f *files.File) error {
	err := files.Error(f.Name, fs.ErrNotExist)
	if similar := b.similarNames(f); len(similar) > 0 {
		return fmt.Errorf("%w. Did you mean %s?", err, strings.Join(similar, " or "))
	}
	return err
}

// lookalike returns the one file whose name differs from f's only in ways that
// cannot be seen or typed: case, the form of its accents, or the kind of space
// or apostrophe. It returns nil if there is no such file.
func (b *Box) lookalike(f *files.File) *files.File {
	if f.Outside {
		return nil
	}
	folder, name := filepath.Split(f.Path)
	entries, _ := os.ReadDir(folder) // no entries, no match
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return foldName(e.Name()) != foldName(name) })
	if len(entries) != 1 {
		return nil
	}
	found, err := b.Locate(folder + entries[0].Name())
	if err != nil || found.Outside { // Permission was decided for a file inside the fence.
		return nil
	}
	return found
}

var apostrophes = strings.NewReplacer("’", "'", "‘", "'")

func foldName(name string) string {
	return apostrophes.Replace(strings.ToLower(norm.NFKC.String(name)))
}

// similarNames lists the task's files and folders with names like f's, the closest first.
func (b *Box) similarNames(f *files.File) []string {
	if f.Outside {
		return nil // Permission for one path is not permission to list its neighbours.
	}
	if same := b.lookalike(f); same != nil {
		return []string{same.Name}
	}
	root, err := b.Locate(f.Root)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(b.life, nearbyLimit)
	defer cancel()
	in, _ := b.list(ctx, root, "") // What was found in time is still worth suggesting.

	wanted := foldName(f.Name)
	distances := map[string]int{}
	visited := map[string]bool{".": true}
	for _, entry := range in.files {
		for name := entry.Name; !visited[name]; name = path.Dir(name) {
			visited[name] = true
			if folded := foldName(in.prefix + name); resembles(path.Base(folded), path.Base(wanted)) {
				distances[in.prefix+name] = levenshtein.ComputeDistance(folded, wanted)
			}
		}
	}
	names := slices.SortedFunc(maps.Keys(distances), func(a, b string) int { return cmp.Or(distances[a]-distances[b], cmp.Compare(a, b)) })
	return names[:min(len(names), maxSuggestions)]
}

// resembles reports whether two names differ only by their extension or by a few typos.
func resembles(a, b string) bool {
	stem := func(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
	if stem(a) == stem(b) && stem(a) != "" {
		return true
	}
	allowed := min(maxTypos, len(b)/4)
	return max(len(a)-len(b), len(b)-len(a)) <= allowed && levenshtein.ComputeDistance(a, b) <= allowed
}
