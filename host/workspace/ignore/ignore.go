// Package ignore applies git's ignore rules to a tree, without running git.
package ignore

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"taskhost/host/config"
	"taskhost/host/gitdir"
)

// Sources says where a tree's rules come from.
type Sources struct {
	Root string // the top of the tree: an absolute folder, without links
	// Project, unless empty, is Root or a folder above it. Outside a checkout, ignore files count from there.
	Project string
	// Env leads to the person's git settings.
	Env config.Env
}

// Within returns the rules that hold in a folder, given those that hold in its
// parent. The prefix is the folder's path from the root, and is empty or ends in
// a slash. has reports whether the folder holds a name.
func (t Sources) Within(outer *Rules, prefix string, has func(name string) bool) *Rules {
	rules := outer
	if has(".git") {
		rules = t.repositoryIgnores(filepath.Join(t.Root, prefix), scope{strip: len(prefix)})
	}
	if has(".gitignore") {
		rules = rules.with(filepath.Join(t.Root, prefix, ".gitignore"), scope{strip: len(prefix)})
	}
	return rules
}

// Rules is one file of gitignore(5) rules, linked to the files that it overrides. A nil Rules ignores nothing.
type Rules struct {
	rules []rule
	scope
	outer *Rules
}

// scope turns a path from the tree's root into one from the ignore file's folder.
type scope struct {
	strip int    // for a file at or below the root
	add   string // for one above it
}

type rule struct {
	match                          func(string) bool
	negated, foldersOnly, anchored bool
}

// Ignores reports whether the rules leave out a path, which is from the root and ends in name.
func (f *Rules) Ignores(path, name string, isDir bool) bool {
	for ; f != nil; f = f.outer {
		whole := f.add + path[f.strip:]
		for _, r := range slices.Backward(f.rules) {
			subject := name
			if r.anchored {
				subject = whole
			}
			if (isDir || !r.foldersOnly) && r.match(subject) {
				return !r.negated
			}
		}
	}
	return false
}

// with adds the rules of a file, if it has any.
func (f *Rules) with(path string, s scope) *Rules {
	if rules := parseIgnore(gitdir.Read(path)); len(rules) > 0 {
		return &Rules{rules, s, f}
	}
	return f
}

func parseIgnore(text string) []rule {
	var rules []rule
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		pattern := strings.TrimRight(line, " ")
		if escapes := len(pattern) - len(strings.TrimRight(pattern, `\`)); escapes%2 == 1 && pattern != line {
			pattern += " "
		}
		var r rule
		pattern, r.negated = strings.CutPrefix(pattern, "!")
		pattern, r.foldersOnly = strings.CutSuffix(pattern, "/")
		r.anchored = strings.Contains(pattern, "/")
		pattern = fromGit(strings.TrimPrefix(pattern, "/"))
		if pattern == "" || line[0] == '#' || !doublestar.ValidatePattern(pattern) {
			continue
		}
		r.match = NameMatcher(pattern)
		if r.anchored {
			r.match = func(path string) bool { return doublestar.MatchUnvalidated(pattern, path) }
		}
		rules = append(rules, r)
	}
	return rules
}

// fromGit turns a pattern of git's into one of doublestar's. In git, braces are plain
// text, classes can have names, and "a/**" matches what lies in a but not a itself.
func fromGit(pattern string) string {
	if strings.ContainsAny(pattern, "{}:") {
		pattern = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
			"[:alpha:]", "a-zA-Z", "[:digit:]", "0-9", "[:alnum:]", "a-zA-Z0-9", "[:upper:]", "A-Z",
			"[:lower:]", "a-z", "[:xdigit:]", "0-9a-fA-F", "[:space:]", " \t").Replace(pattern)
	}
	if strings.HasSuffix(pattern, "/**") {
		pattern += "/*"
	}
	return pattern
}

// repositoryIgnores returns the rules that hold throughout the checkout at top.
func (t Sources) repositoryIgnores(top string, s scope) *Rules {
	_, store := gitdir.Folders(top)
	return (*Rules)(nil).with(t.excludesFile(top, store), s).with(filepath.Join(store, "info", "exclude"), s)
}

// excludesFile returns the path of git's core.excludesFile, or of its default.
// Asking git would also follow includes, but would start a process for each search.
func (t Sources) excludesFile(top, store string) (path string) {
	configs := []string{filepath.Join(store, "config")}
	home := t.Env.Home()
	if home != "" {
		folder := filepath.Join(cmp.Or(t.Env.Get("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
		path = filepath.Join(folder, "ignore")
		configs = append(configs, filepath.Join(home, ".gitconfig"), filepath.Join(folder, "config"))
	}
	for _, file := range configs {
		if values := gitdir.Settings(gitdir.Read(file), "core", "excludesFile"); len(values) > 0 {
			return gitdir.Path(values[len(values)-1], top, home)
		}
	}
	return path
}

// top returns the folder whose rules come first, with those of its checkout.
func (t Sources) top() (string, *Rules) {
	if top := gitdir.Top(t.Root); top != "" {
		return top, t.repositoryIgnores(top, scope{})
	}
	return cmp.Or(t.Project, t.Root), nil
}

// Above returns the rules from the folders between the root and the top of its checkout or project.
// If those rules ignore the root itself, it returns none: someone asked for that folder on purpose.
func (t Sources) Above() *Rules {
	top, ignores := t.top()
	var names []string
	for at := t.Root; len(at) > len(top); at = filepath.Dir(at) {
		names = slices.Insert(names, 0, filepath.Base(at))
	}
	prefix := ""
	for _, name := range names {
		ignores = ignores.with(filepath.Join(top, prefix, ".gitignore"), scope{strip: len(prefix)})
		if ignores.Ignores(prefix+name, name, true) {
			return nil
		}
		prefix += name + "/"
	}
	for f := ignores; f != nil; f = f.outer {
		f.scope = scope{add: prefix[f.strip:]}
	}
	return ignores
}

// NameMatcher compiles a valid glob for names, with shortcuts for the commonest forms.
func NameMatcher(pattern string) func(name string) bool {
	switch ending, starred := strings.CutPrefix(pattern, "*"); {
	case strings.ContainsAny(ending, `*?[{\`):
		return func(name string) bool { return doublestar.MatchUnvalidated(pattern, name) }
	case starred:
		return func(name string) bool { return strings.HasSuffix(name, ending) }
	}
	return func(name string) bool { return name == pattern }
}
