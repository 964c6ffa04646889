package permission

import (
	"path"
	"slices"
	"strings"
)

// Paths tells where the paths in a command lead. A relative one starts at the task's folder.
type Paths interface {
	// Inside reports whether a path, with its links followed, is in the task's folders.
	Inside(path string) bool
	// Glob returns the paths that match a pattern of * and ?.
	Glob(pattern string) []string
}

// extraOptions lists the options that make a reading program do more: start another
// program, write a file, follow links, or take its paths from a file.
type extraOptions struct {
	letters string   // short options
	names   []string // long options, which may be abbreviated
}

// readers are the programs that run without a question in ask mode. This list
// is not the barrier: they run in the read-only sandbox.
var readers = map[string]extraOptions{
	"basename": {}, "cat": {}, "cmp": {}, "cut": {}, "dirname": {}, "echo": {}, "head": {}, "nl": {}, "pwd": {},
	"realpath": {}, "stat": {}, "tr": {}, "true": {}, "uniq": {}, "which": {},
	"diff": {"r", []string{"recursive"}},
	"du":   {"L", []string{"dereference", "files0-from"}},
	"file": {"Cf", []string{"compile", "files-from"}},
	"grep": {"RS", []string{"dereference-recursive"}},
	"ls":   {"L", []string{"dereference"}},
	"rg":   {"Lz", []string{"pre", "hostname-bin", "follow", "search-zip"}},
	"sort": {"o", []string{"output", "compress-program", "files0-from"}},
	"tail": {"fF", []string{"follow"}},
	"tree": {"ol", nil},
	"wc":   {"", []string{"files0-from"}},
}

var (
	gitReaders = []string{
		"blame", "cat-file", "describe", "diff", "grep", "log", "ls-files", "ls-tree", "merge-base", "rev-list", "rev-parse",
		"shortlog", "show", "status",
	}
	gitExtras = extraOptions{"O", []string{"output", "ext-diff", "open-files-in-pager", "show-signature"}}
	// gitListings are the forms in which commands that can also write only list.
	gitListings = []string{
		"branch", "branch -a", "branch -r", "branch -v", "branch -vv", "branch --list", "branch --show-current",
		"remote", "remote -v", "stash list", "tag", "tag -l", "worktree list",
	}
	findExtras = []string{"-exec", "-ok", "-delete", "-fprint", "-fls", "-files0-from", "-follow", "-L"}
)

// onlyReadsInside reports whether a script is made only of known readers, and names no path outside the task's folders.
func onlyReadsInside(script string, paths Paths) bool {
	commands := plainCommands(script)
	// A cd may fail or be skipped, so a path has to be inside from every folder that the script could be in.
	folders := []string{"."}
	for _, c := range commands {
		if slices.Contains(c.globs, 0) {
			return false
		}
		for _, folder := range folders {
			words := c.expand(folder, paths)
			inside := func(word string) bool { return staysInside(word, folder, paths) }
			if !isReader(words) || !all(words[1:], inside) {
				return false
			}
		}
		if c.words[0] == "cd" {
			for _, folder := range folders {
				folders = append(folders, from(folder, c.words[1]))
			}
		}
		if len(folders) > maxFolders || c.words[0] == "cd" && c.globs != nil {
			return false
		}
	}
	return len(commands) > 0
}

// maxFolders allows three changes of folder in a script.
const maxFolders = 8

// expand returns a command's words, followed by whatever its patterns match in folder.
func (c command) expand(folder string, paths Paths) []string {
	words := slices.Clone(c.words)
	for _, i := range c.globs {
		if !staysInside(c.words[i], folder, paths) {
			continue // the pattern itself will be refused
		}
		for _, match := range paths.Glob(from(folder, c.words[i])) {
			words = append(words, strings.TrimPrefix(match, folder+"/"))
		}
	}
	return words
}

func from(folder, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(folder, name)
}

// staysInside reports whether a word leads nowhere outside the task's folders. Any word
// could be a path, and so could the end of an option, as in -f/etc/passwd.
func staysInside(word, folder string, paths Paths) bool {
	candidates := []string{word}
	if strings.HasPrefix(word, "--") {
		_, value, _ := strings.Cut(word, "=")
		candidates = append(candidates, value)
	} else if strings.HasPrefix(word, "-") {
		for i := 2; i < len(word) && word[i-1] != '/'; i++ {
			candidates = append(candidates, word[i:])
		}
	}
	// After a link, ".." does not lead where it seems to. Older shells match it with ".*".
	goesUp := func(name string) bool {
		return name == ".." || len(name) > 1 && name[0] == '.' && strings.Trim(name[1:], ".*?") == "" && name != "..."
	}
	return all(candidates, func(candidate string) bool {
		return !slices.ContainsFunc(strings.Split(candidate, "/"), goesUp) && paths.Inside(from(folder, candidate))
	})
}

func isReader(words []string) bool {
	program, args := words[0], words[1:]
	switch program {
	case "cd":
		return len(args) == 1 && args[0] != "" && args[0][0] != '-'
	case "git":
		if len(args) > 0 && args[0] == "--no-pager" {
			args = args[1:]
		}
		reads := len(args) > 0 && slices.Contains(gitReaders, args[0]) && !gitExtras.hasAny(args)
		return reads || slices.Contains(gitListings, strings.Join(args, " "))
	case "find":
		return !slices.ContainsFunc(args, func(arg string) bool {
			return slices.ContainsFunc(findExtras, func(extra string) bool { return strings.HasPrefix(arg, extra) })
		})
	case "sed": // only as in sed -n 10,20p FILE
		printsLines := len(args) >= 2 && args[0] == "-n" && strings.TrimLeft(args[1], "0123456789,$") == "p"
		return printsLines && !slices.ContainsFunc(args[2:], isOption)
	}
	extras, known := readers[program]
	return known && !extras.hasAny(args)
}

func isOption(word string) bool { return strings.HasPrefix(word, "-") }

func (r extraOptions) hasAny(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, long := strings.CutPrefix(arg, "--")
		if !long {
			return isOption(arg) && strings.ContainsAny(arg, r.letters)
		}
		name, _, _ = strings.Cut(name, "=")
		return name != "" && slices.ContainsFunc(r.names, func(extra string) bool { return strings.HasPrefix(extra, name) })
	})
}

// filters maps the programs that may trim a granted command's output to the
// short options that they may have. Such a script runs outside the sandbox, so a
// filter may name no file at all.
var filters = map[string]string{
	"cat": "n", "head": "nc", "tail": "nc", "wc": "lwcm", "sort": "nruhfV", "uniq": "cdui", "grep": "ivEFwcoxnqaABCm",
}

// isIncidental reports whether a command needs no grant of its own when it
// stands beside a granted one, as in `cd FOLDER && make 2>&1 | tail -20`.
func isIncidental(c command, folder string) bool {
	program, args := c.words[0], c.words[1:]
	letters, isFilter := filters[program]
	switch {
	case c.globs != nil:
		return false
	case program == "true" || program == "echo":
		return true
	case program == "cd":
		return len(args) == 1 && path.IsAbs(args[0]) && strings.TrimSuffix(args[0], "/") == folder
	case !isFilter || !c.piped:
		return false
	}
	operands := 0
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case !isOption(arg):
			operands++
		case strings.Trim(arg[1:], letters+"0123456789") != "":
			return false
		case takesNumber(program, arg) && i+1 < len(args) && strings.Trim(args[i+1], "+0123456789") == "":
			i++
		}
	}
	if program == "grep" {
		return operands == 1 // its pattern
	}
	return operands == 0
}

func takesNumber(program, option string) bool {
	if program == "grep" {
		return slices.Contains([]string{"-A", "-B", "-C", "-m"}, option)
	}
	return (program == "head" || program == "tail") && (option == "-n" || option == "-c")
}
