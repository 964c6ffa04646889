package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"taskhost/host/workspace/files"
)

// access is what a command may do with a path.
type access int

// Of two rules for one path, the later access in this list wins.
const (
	readable access = iota
	writable
	protected // readable only, although it lies in something writable
	hidden
)

// rule gives a path, and all below it, an access.
type rule struct {
	Path   string
	Access access
	// Source, if set, is the folder that stands in for Path.
	Source string `json:",omitempty"`
	// Sockets lets commands reach the Unix sockets in a writable folder, whoever made them.
	Sockets bool `json:",omitempty"`
	// File tells the file at Path from one that replaces it. It is zero if there is none.
	File uint64 `json:",omitempty"`
}

// layout is a policy as it applies to the files that exist now. Once it is sorted,
// the last rule that covers a path decides. A path that none covers is readable.
// No command can rename or remove the path of a rule.
type layout []rule

// within reports whether path is folder or lies in it. Both must be clean.
func within(folder, path string) bool {
	if runtime.GOOS != "linux" { // their file systems usually ignore case
		folder, path = strings.ToLower(folder), strings.ToLower(path)
	}
	const separator = string(filepath.Separator)
	rest, found := strings.CutPrefix(path, folder)
	return found && (rest == "" || strings.HasPrefix(rest, separator) || strings.HasSuffix(folder, separator))
}

// sorted puts each folder before what it holds, and keeps one rule for each path.
func (l layout) sorted() layout {
	slices.SortStableFunc(l, func(a, b rule) int { return cmp.Or(strings.Compare(a.Path, b.Path), int(b.Access-a.Access)) })
	return slices.CompactFunc(l, func(a, b rule) bool { return a.Path == b.Path })
}

// ruleFor returns the rule that decides a path.
func (l layout) ruleFor(path string) rule {
	for _, r := range slices.Backward(l) {
		if within(r.Path, path) {
			return r
		}
	}
	return rule{Access: readable}
}

func (l layout) access(path string) access { return l.ruleFor(path).Access }

// existing returns the rules whose paths exist.
func (l layout) existing() layout {
	return slices.DeleteFunc(slices.Clone(l), func(r rule) bool { return r.File == 0 })
}

// resolve returns the layout of a policy. It adds own, which holds the rules
// for the temporary folder and the caches, and protects the paths in nested.
func (p Policy) resolve(own layout, nested []string) layout {
	rules := slices.DeleteFunc(p.readRules(followIfPresent), func(r rule) bool { return r.Path == "" })
	rules = append(rules, own...)
	folders := p.trusted(p.Folders)
	for _, path := range p.trusted(p.expand(p.Writable, p.Agent.State)) {
		if !withinAny(folders, path) {
			rules = append(rules, rule{Path: path, Access: writable})
		}
	}
	guarded := p.expand(p.Agent.Settings)
	for _, folder := range folders {
		if p.ReadOnly {
			rules = append(rules, rule{Path: folder, Access: readable})
			continue
		}
		rules = append(rules, rule{Path: folder, Access: writable})
		for _, name := range files.CommandNames {
			guarded = append(guarded, filepath.Join(folder, name))
		}
	}
	rules = rules.sorted().identify().protect(append(guarded, nested...))
	return rules.pinParents()
}

// followIfPresent resolves the links in a path. Linux cannot hide a path that
// does not exist, as most credential stores do not, so there it returns "" for those.
func followIfPresent(path string) string {
	if _, err := os.Lstat(path); err != nil && runtime.GOOS == "linux" {
		return ""
	}
	return files.RealPath(path)
}

// protect makes those of paths read-only that would be writable. If one is a link, it protects both the link and its target.
func (l layout) protect(paths []string) layout {
	var added layout
	for _, path := range paths {
		ends := layout{{Path: path, Access: protected}}
		if _, err := os.Lstat(path); err == nil {
			name := filepath.Join(files.RealPath(filepath.Dir(path)), filepath.Base(path))
			ends = layout{{Path: name, Access: protected}, {Path: files.RealPath(path), Access: protected}}.identify()
		}
		for _, end := range ends {
			if l.access(end.Path) == writable {
				added = append(added, end)
			}
		}
	}
	return append(l, added...).sorted()
}

// identify fills in which file is at each path.
func (l layout) identify() layout {
	for i := range l {
		if info, err := os.Lstat(l[i].Path); err == nil {
			l[i].File = fileNumber(info)
		}
	}
	return l
}

// pinParents adds a rule for each writable folder above the path of another
// rule. Otherwise a command could move a file away by renaming that folder.
func (l layout) pinParents() layout {
	var pins layout
	for _, r := range l.existing() {
		for parent := filepath.Dir(r.Path); ; parent = filepath.Dir(parent) {
			above := l.ruleFor(parent)
			if above.Access != writable || above.Path == parent {
				break
			}
			pin := rule{Path: parent, Access: writable}
			if above.Source != "" {
				pin.Source = above.Source + parent[len(above.Path):]
			}
			pins = append(pins, pin)
		}
	}
	return append(l, pins.identify()...).sorted()
}
