package secret

import (
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"taskhost/host/gitdir"
	"taskhost/host/safefile"
	"taskhost/host/utf16text"
	"taskhost/projections"
)

const (
	// maxDotenv bounds how much of one file is read.
	maxDotenv = 1 << 20
	// The search goes as deep as packages/app/server/.env, and stops after maxFolders or maxEntries.
	maxDepth   = 3
	maxFolders = 500
	maxEntries = 20000
	// clockTick is longer than a tick of the clock that dates files. Two writes within one tick leave the same date.
	clockTick = 20 * time.Millisecond
)

// skipped are the folders of other people's code and of build output.
var skipped = []string{"node_modules", "vendor", "target", "build", "dist", "venv", "testdata", "__pycache__"}

// Dotenvs follows the .env files of one task. It is safe for concurrent use.
type Dotenvs struct {
	mu   sync.Mutex
	tops []string // the folders that are still to be searched
	// watched holds the files, and the task's top folders, each as it was last read.
	watched map[string]fs.FileInfo
}

// WatchDotenvs follows the .env files at the top of a task's folders and
// project, and in the folders above the task's as far as the top of its repository.
func WatchDotenvs(task *projections.State) *Dotenvs {
	d := &Dotenvs{watched: map[string]fs.FileInfo{}}
	d.tops = slices.Compact(append([]string{task.Folder, task.Project()}, task.Folders...))
	for _, folder := range append(gitdir.Climb(task.Folder), d.tops...) {
		d.watch(folder)
	}
	return d
}

// Search adds the files in subfolders. Only the first call does the work.
func (d *Dotenvs) Search() {
	d.mu.Lock()
	defer d.mu.Unlock()
	level, folders, entries := d.tops, 0, 0
	d.tops = nil
	for range maxDepth + 1 {
		var next []string
		for _, folder := range level {
			if folders >= maxFolders || entries >= maxEntries {
				return
			}
			below, size := d.list(folder)
			next = append(next, below...)
			folders, entries = folders+1, entries+size
		}
		level = next
	}
}

// list starts watching the .env files in a folder. It returns the subfolders that are worth a look, and how many entries the folder has.
func (d *Dotenvs) list(folder string) (folders []string, size int) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case !entry.IsDir() && IsDotenv(name):
			d.watch(filepath.Join(folder, name))
		case entry.IsDir() && name[0] != '.' && !slices.Contains(skipped, name):
			folders = append(folders, filepath.Join(folder, name))
		}
	}
	return folders, len(entries)
}

func (d *Dotenvs) watch(path string) {
	if _, known := d.watched[path]; !known {
		d.watched[path] = nil
	}
}

// Watch adds a .env file that the search did not reach.
func (d *Dotenvs) Watch(path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.watch(path)
}

// AddTo returns m with the secrets of the files that are new or have changed since the last call.
func (d *Dotenvs) AddTo(m Mask) Mask {
	d.mu.Lock()
	defer d.mu.Unlock()
	// Listing a folder adds files to the map, and the same loop is not sure to reach them.
	for again := true; again; {
		again = false
		for path, was := range d.watched {
			now, err := os.Stat(path)
			if err != nil || safefile.Unchanged(was, now) {
				continue
			}
			d.watched[path] = now
			if time.Since(now.ModTime()).Abs() < clockTick {
				d.watched[path] = nil // It may change again and look the same.
			}
			if !now.IsDir() {
				m = m.withDotenv(path)
				continue
			}
			before := len(d.watched)
			d.list(path)
			again = again || len(d.watched) > before
		}
	}
	return m
}

// IsDotenv reports whether a file's name marks it as holding an environment, and not as an example of one.
func IsDotenv(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	named := strings.HasPrefix(name, ".env.") || strings.HasSuffix(name, ".env") || name == ".envrc" || name == ".dev.vars"
	return named && !slices.ContainsFunc([]string{"example", "sample", "template", ".dist"}, func(word string) bool {
		return strings.Contains(name, word)
	})
}

func (m Mask) withDotenv(path string) Mask {
	file, _, err := safefile.Open(path)
	if err != nil {
		return m
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxDotenv))
	for name, value := range settings(string(utf16text.Decode(text))) {
		m = m.withSetting(name, value)
		// A program that loads the file prints the value with its escapes undone.
		m = m.withSetting(name, strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`).Replace(value))
	}
	return m
}

// settings yields each name in a .env file with its value as it is written,
// less the quotes. A loader would stop at a bad line and skip a comment, but a
// key that was commented out is still a key.
func settings(text string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for text != "" {
			line, rest, _ := strings.Cut(text, "\n")
			before, after, found := strings.Cut(line, "=")
			if !found {
				text = rest
				continue
			}
			name := strings.TrimSpace(strings.TrimPrefix(strings.TrimLeft(before, "\uFEFF# \t"), "export "))
			after = strings.TrimLeft(after, " \t")
			value, unread, quoted := cutQuoted(text[len(line)-len(after):])
			// An unclosed quote must not swallow the settings below it, so they are read as well.
			if !quoted || strings.Contains(value, "\n") {
				unread = rest
			}
			if !quoted {
				value, _, _ = strings.Cut(after, " #")
			}
			isReference := strings.HasPrefix(value, "${") || strings.HasPrefix(value, "$(")
			if !isReference && !strings.Contains(name, " ") && !yield(name, strings.TrimSpace(value)) {
				return
			}
			text = unread
		}
	}
}

// cutQuoted splits text after the quoted string that it starts with, if it does.
func cutQuoted(text string) (inside, rest string, ok bool) {
	if text == "" || !strings.ContainsRune("\"'`", rune(text[0])) {
		return "", "", false
	}
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return text[1:i], text[i+1:], true
		} else if text[i] == '\\' && text[0] == '"' {
			i++
		}
	}
	return "", "", false
}
