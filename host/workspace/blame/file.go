package blame

import (
	"slices"
	"strings"

	"taskhost/eventlog/event"
)

// origin numbers the change that wrote a line.
type origin int32

// nobody is the origin of a line that no task wrote.
const nobody origin = 0

// distinctive is the length from which a line, without its indentation, is
// taken for the same line when it turns up again. Anyone might type a shorter one.
const distinctive = 12

// trackedFile is a file at one moment of its history, with the origin of each line.
type trackedFile struct {
	lines   []string
	origins []origin
	hash    string

	// versions holds the origins of each earlier content, in case it comes back whole.
	versions map[string][]origin
	// absent holds, by their text, the lines that were removed or that wait in a worktree.
	absent map[string][]absentLine
}

type absentLine struct {
	origin origin
	landed bool // it is expected in the file, however short it is
}

func newTrackedFile() *trackedFile {
	return &trackedFile{hash: event.Hash(nil), versions: map[string][]origin{}, absent: map[string][]absentLine{}}
}

// splitLines drops line endings, so that a change of them alone changes no line.
func splitLines(text []byte) []string {
	var lines []string
	for line := range strings.Lines(string(text)) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}

func (f *trackedFile) become(lines []string, origins []origin, hash string) {
	f.lines, f.origins, f.hash = lines, origins, hash
	f.versions[hash] = origins
}

// edit changes the content. Lines that stay keep their origins, and added says where the others come from.
func (f *trackedFile) edit(text []byte, added func(line string) origin) {
	lines := splitLines(text)
	origins, stays := make([]origin, len(lines)), make([]bool, len(f.lines))
	sources := matchLines(f.lines, lines)
	for i, source := range sources {
		if source >= 0 {
			origins[i], stays[source] = f.origins[source], true
		}
	}
	for i, line := range f.lines {
		if !stays[i] {
			f.putAside(line, absentLine{origin: f.origins[i]})
		}
	}
	for i, source := range sources {
		if source < 0 {
			origins[i] = added(lines[i])
		}
	}
	f.become(lines, origins, event.Hash(text))
}

// written applies a task's change.
func (f *trackedFile) written(text []byte, by origin) {
	f.edit(text, func(string) origin { return by })
}

// reverted applies a revert, whose lines are all ones that the file had before.
func (f *trackedFile) reverted(text []byte) { f.restore(text, 0) }

// editedOutside applies whatever someone else did to arrive at text.
func (f *trackedFile) editedOutside(text []byte) { f.restore(text, distinctive) }

// restore changes the content to text. An added line that the file had before gets its old origin back, unless it is shorter than shortest.
func (f *trackedFile) restore(text []byte, shortest int) {
	hash := event.Hash(text)
	if hash == f.hash {
		return
	}
	earlier, known := f.versions[hash]
	f.edit(text, func(line string) origin { return f.takeBack(line, shortest) })
	if known {
		f.become(f.lines, earlier, hash)
	}
}

func (f *trackedFile) putAside(line string, absent absentLine) {
	if text := strings.TrimSpace(line); absent.origin != nobody || len(f.absent[text]) > 0 {
		f.absent[strings.Clone(text)] = append(f.absent[text], absent)
	}
}

// takeBack returns the origin of an absent line with this text. One that was
// landed goes first, and otherwise the one that was last put aside.
func (f *trackedFile) takeBack(line string, shortest int) origin {
	text := strings.TrimSpace(line)
	candidates := f.absent[text]
	i := slices.IndexFunc(candidates, func(c absentLine) bool { return c.landed })
	if i < 0 && len(text) >= shortest {
		i = len(candidates) - 1
	}
	if i < 0 {
		return nobody
	}
	found := candidates[i].origin
	f.absent[text] = slices.Delete(candidates, i, i+1)
	return found
}

// offer makes known the lines that tasks wrote in a worktree's copy of the file.
func (f *trackedFile) offer(copied *trackedFile, landed bool) {
	for i, o := range copied.origins {
		if o != nobody {
			f.putAside(copied.lines[i], absentLine{o, landed})
		}
	}
}
