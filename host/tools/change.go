package tools

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"taskhost/eventlog/event"
	"taskhost/host/secret"
	"taskhost/host/utf16text"
	"taskhost/host/workspace/content"
	"taskhost/host/workspace/files"
	"taskhost/projections"
)

const (
	// wholeDiff is the size up to which a diff holds the whole file, and maxDiff bounds each side of an excerpt.
	wholeDiff = 16 << 10
	maxDiff   = 512 << 10
)

// Read returns a text file with its keys masked, and remembers it as seen. The
// error for a missing file is [fs.ErrNotExist]. Get permission first.
func (b *Box) Read(f *files.File) (string, error) {
	v, err := b.load(f)
	switch {
	case err != nil:
		return "", err
	case !v.Exists():
		b.see(f, "")
		return "", files.Error(f.Name, fs.ErrNotExist)
	case content.IsBinary(v.Data):
		return "", notText(f)
	}
	b.see(f, event.Hash(v.Data))
	return b.Mask().Text(string(v.Data)), nil
}

// textVersion is a version of a file as the tools see it, with UTF-16 decoded.
type textVersion struct {
	files.Version
	stored files.Version // the bytes as they are
}

// load reads a whole file, whose secrets are masked from then on if it is a .env file.
func (b *Box) load(f *files.File) (textVersion, error) {
	b.RefreshSecrets(f.Path)
	stored, err := f.Load()
	v := textVersion{stored, stored}
	text := utf16text.Decode(stored.Data)
	// Malformed UTF-16 stays binary, because writing it back would change it.
	if bytes.Equal(utf16text.EncodeLike(stored.Data, text), stored.Data) {
		v.Data = text
	}
	return v, err
}

// encode returns the bytes to store for text that replaces this version.
func (v textVersion) encode(text []byte) []byte {
	if bytes.Equal(v.Data, v.stored.Data) {
		return text
	}
	return utf16text.EncodeLike(v.stored.Data, text)
}

// unmask turns the labels in text back into secrets, so that a file can be
// rewritten from what was shown of it. Only secrets that the file already holds
// come back, and so none can be copied to another file.
func (b *Box) unmask(was textVersion, text string) string {
	return string(b.Mask().In(was.Data).Restore([]byte(text)))
}

func notText(f *files.File) error { return fmt.Errorf("%s is not UTF-8 text", f.Name) }

// Write logs a change and then makes it, atomically. It refuses a file that
// changed since it was last read or written here. Get permission first.
func (b *Box) Write(call string, f *files.File, content string) error {
	was, err := b.load(f)
	if err != nil {
		return err
	}
	content = b.unmask(was, content)
	if seen := b.lastSeen(f); seen != "" && was.Exists() && seen != event.Hash(was.Data) && string(was.Data) != content {
		return stale(f)
	}
	return b.change(call, f, was, []byte(content), true)
}

func stale(f *files.File) error {
	return fmt.Errorf("%s has changed since you last read it, or you have not read it; read it, then try again", f.Name)
}

// current reports whether the engine can be taken to know this version. The Box may have
// no memory of the file, as after a restart. Then the file must not have been touched
// since the task began, so that whatever the engine read of it is still true.
func (b *Box) current(f *files.File, v textVersion) bool {
	if !v.Exists() {
		return true
	}
	if seen := b.lastSeen(f); seen != "" {
		return seen == event.Hash(v.Data)
	}
	changed, err := files.ChangedAt(f.Path)
	return err == nil && changed.Before(b.task.State().Created)
}

func (b *Box) see(f *files.File, hash string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.seen[f.Path] = hash
}

func (b *Box) lastSeen(f *files.File) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.seen[f.Path]
}

// checkContent refuses text that would destroy what the engine was not shown.
func checkContent(f *files.File, was textVersion, data []byte) error {
	switch {
	case len(data) > files.MaxSize:
		return f.TooLarge()
	case secret.AddsLabel(was.Data, data):
		return fmt.Errorf("this would put a masked key's label into %s, which does not hold that key; have the user add it", f.Name)
	case bytes.Count(data, []byte(replacement)) > bytes.Count(was.Data, []byte(replacement)) && !utf8.Valid(was.Data):
		return fmt.Errorf("%s is not UTF-8, and this would replace the bytes shown as %s; edit around them", f.Name, replacement)
	case mixesEncodings(was.Data, data):
		return fmt.Errorf("%s is not UTF-8, and this would mix two encodings in it; add only ASCII, or convert the file first", f.Name)
	case bytes.Count(data, []byte(lineCut)) > bytes.Count(was.Data, []byte(lineCut)) && hasLongLine(was.Data):
		return fmt.Errorf("%s has a line too long to be shown, and this would lose the rest of it; use edit", f.Name)
	}
	return nil
}

// mixesEncodings reports whether a change adds UTF-8 to a file that is mostly in another encoding, and stays so.
func mixesEncodings(before, after []byte) bool {
	if utf8.Valid(after) {
		return false
	}
	count := func(data []byte) (wide, invalid int) {
		for len(data) > 0 {
			r, size := utf8.DecodeRune(data)
			data = data[size:]
			if size > 1 {
				wide++
			} else if r == utf8.RuneError {
				invalid++
			}
		}
		return wide, invalid
	}
	wide, invalid := count(before)
	wideAfter, _ := count(after)
	return invalid > wide && wideAfter > wide
}

func hasLongLine(data []byte) bool {
	for line := range bytes.Lines(data) {
		if len(line) > maxLine {
			return true
		}
	}
	return false
}

// change replaces was by data. If the engine knows all of the result, known is set, and the file counts as read.
func (b *Box) change(call string, f *files.File, was textVersion, data []byte, known bool) error {
	err := checkContent(f, was, data)
	if err == nil && (!was.Exists() || !bytes.Equal(was.Data, data)) {
		err = files.Apply(f, was.stored, was.encode(data), b.Mask(), func(change *event.FileChanged) error {
			change.Call = call
			_, err := b.task.Commit(change)
			return err
		})
	}
	if err == nil && known {
		b.see(f, event.Hash(data))
	}
	return err
}

// DescribeWrite describes [Box.Write] for a tool call, with the diff.
func (b *Box) DescribeWrite(f *files.File, content string) event.ToolDetail {
	if f.Outside {
		return b.describeUnread("Write", f, event.Diff{New: content})
	}
	was, _ := b.load(f) // Write reports the error
	return b.describeChange("Write", f, was, []byte(content))
}

// describeUnread describes a change to a file outside the fence by the call's
// arguments alone. The description is logged before permission is decided, and
// until then such a file may not be read.
func (b *Box) describeUnread(verb string, f *files.File, diff event.Diff) event.ToolDetail {
	mask := b.Mask()
	diff.Path, diff.New = f.Path, clip(mask.Text(diff.New), maxDiff)
	if diff.Old != nil {
		diff.Old = new(clip(mask.Text(*diff.Old), maxDiff))
	} else if _, err := os.Lstat(f.Path); err == nil {
		verb = "Overwrite"
	}
	detail := describeFile(verb, "edit", f)
	detail.Diffs = []event.Diff{diff}
	return detail
}

// ChangedLines returns the lines of after that differ from before, without those that the two share at either end.
func ChangedLines(before, after string) string {
	_, lines := projections.Excerpt(before, after, 0)
	return lines
}

func (b *Box) describeChange(verb string, f *files.File, was textVersion, data []byte) event.ToolDetail {
	detail := describeFile(verb, "edit", f)
	if data == nil {
		return detail
	}
	mask := b.Mask()
	before, after := mask.Text(string(was.Data)), mask.Text(string(data))
	if was.Exists() {
		start, _ := projections.CommonEnds(before, after)
		detail.Locations[0].Line = 1 + strings.Count(before[:start], "\n")
	}
	if max(len(before), len(after)) > wholeDiff {
		before, after = projections.Excerpt(before, after, projections.DiffContext)
		before, after = clip(before, maxDiff), clip(after, maxDiff)
	}
	detail.Diffs = []event.Diff{{Path: f.Path, New: after}}
	if was.Exists() {
		detail.Diffs[0].Old = &before
	}
	return detail
}

func describeFile(verb, category string, f *files.File) event.ToolDetail {
	return event.ToolDetail{Title: verb + " " + f.Name, Category: category, Locations: []event.Location{{Path: f.Path}}}
}
