package tools

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"taskhost/eventlog/event"
	"taskhost/host/tools/search"
)

const (
	// wholeDiff is the size up to which a diff holds the whole file, and maxDiff bounds each side of an excerpt.
	wholeDiff   = 16 << 10
	maxDiff     = 512 << 10
	diffContext = 3
)

// Read returns a text file with its keys masked, and remembers it as seen. The
// error for a missing file is [fs.ErrNotExist]. Get permission first.
func (b *Box) Read(f *File) (string, error) {
	v, err := f.Load()
	switch {
	case err != nil:
		return "", err
	case !v.Exists():
		b.see(f, "")
		return "", plain(f.Name, fs.ErrNotExist)
	case search.IsBinary(v.Data):
		return "", notText(f)
	}
	b.see(f, event.Hash(v.Data))
	return b.Mask().Text(string(v.Data)), nil
}

func notText(f *File) error { return fmt.Errorf("%s is not UTF-8 text", f.Name) }

// Write logs a change and then makes it, atomically. It refuses a file that
// changed since it was last read or written here. Get permission first.
func (b *Box) Write(call string, f *File, content string) error {
	was, err := f.Load()
	if err != nil {
		return err
	}
	if seen := b.lastSeen(f); seen != "" && was.Exists() && seen != event.Hash(was.Data) && string(was.Data) != content {
		return stale(f)
	}
	return b.change(call, f, was, []byte(content), true)
}

func stale(f *File) error {
	return fmt.Errorf("%s has changed since you last read it, or you have not read it; read it, then try again", f.Name)
}

// current reports whether the engine can be taken to know this version. With
// no memory of the file, as after a restart, that holds only if nothing has
// touched it since the task began: then no reading of it can be out of date.
func (b *Box) current(f *File, v Version) bool {
	if !v.Exists() {
		return true
	}
	if seen := b.lastSeen(f); seen != "" {
		return seen == event.Hash(v.Data)
	}
	changed, err := changedAt(f.Path)
	return err == nil && changed.Before(b.task.State().Created)
}

func (b *Box) see(f *File, hash string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.seen[f.Path] = hash
}

func (b *Box) lastSeen(f *File) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.seen[f.Path]
}

// checkContent refuses text that would destroy what the engine was not shown.
func checkContent(f *File, was Version, data []byte) error {
	switch {
	case len(data) > MaxFile:
		return f.tooLarge()
	case AddsLabel(was.Data, data):
		return fmt.Errorf("this would put a masked key's label into %s in place of the key; edit around it", f.Name)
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

// change replaces was by data. known says that the engine knows all of the result.
func (b *Box) change(call string, f *File, was Version, data []byte, known bool) error {
	err := checkContent(f, was, data)
	if err == nil && (!was.Exists() || !bytes.Equal(was.Data, data)) {
		err = Apply(f, was, &data, 0, b.Mask(), func(change *event.FileChanged) error {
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

// Apply logs a change, with keys masked, and then makes it. Nil data removes
// the file. A change that fails once logged is followed by its opposite.
func Apply(f *File, was Version, data *[]byte, mode fs.FileMode, mask Mask, log func(*event.FileChanged) error) error {
	describe := func() *event.FileChanged {
		change := &event.FileChanged{Path: f.Path}
		if was.Exists() {
			change.Before, change.Mode = event.NewPayload(mask.Bytes(was.Data)), uint32(was.Info.Mode().Perm())
		}
		if data != nil {
			change.After = event.NewPayload(mask.Bytes(*data))
		}
		return change
	}
	var err error
	logged := false
	record := func() error {
		err := log(describe())
		logged = err == nil
		return err
	}
	if data == nil {
		err = f.Remove(was, record)
	} else {
		err = f.Replace(was, *data, mode, record)
	}
	if err != nil && logged {
		undo := describe()
		undo.Before, undo.After = undo.After, undo.Before
		err = errors.Join(err, log(undo))
	}
	return err
}

// DescribeWrite describes [Box.Write] for a tool call, with the diff.
func (b *Box) DescribeWrite(f *File, content string) event.ToolDetail {
	was, _ := f.Load() // Write reports the error
	return b.describeChange("Write", f, was, []byte(content))
}

func (b *Box) describeChange(verb string, f *File, was Version, data []byte) event.ToolDetail {
	detail := describeFile(verb, "edit", f)
	// A description is logged before permission is decided. It shows a file from outside
	// only where a person will be asked, and of the profile's only the new lines.
	if mode := b.task.Mode(); data == nil || f.Outside && (mode == event.ModeAuto || mode == event.ModeReadOnly) {
		return detail
	}
	mask := b.Mask()
	before, after := mask.Text(string(was.Data)), mask.Text(string(data))
	start, end := commonEnds(before, after)
	if was.Exists() {
		detail.Locations[0].Line = 1 + strings.Count(before[:start], "\n")
	}
	if f.profile || max(len(before), len(after)) > wholeDiff {
		lines := diffContext
		if f.profile {
			lines = 0
		}
		start, end = widen(before, start, end, lines)
		before, after = clip(before[start:len(before)-end], maxDiff), clip(after[start:len(after)-end], maxDiff)
	}
	detail.Diffs = []event.Diff{{Path: f.Path, New: after}}
	if was.Exists() && !f.profile {
		detail.Diffs[0].Old = &before
	}
	return detail
}

func describeFile(verb, category string, f *File) event.ToolDetail {
	return event.ToolDetail{Title: verb + " " + f.Name, Category: category, Locations: []event.Location{{Path: f.Path}}}
}

// commonEnds returns how many bytes a and b share at the start, and how many more at the end.
func commonEnds(a, b string) (start, end int) {
	shorter := min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	for end < shorter-start && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start, end
}

// widen gives back enough of the common ends for whole lines of context.
func widen(text string, start, end, lines int) (int, int) {
	stop := len(text) - end
	for range lines + 1 {
		start = max(0, strings.LastIndexByte(text[:start], '\n'))
		line, _, _ := strings.Cut(text[stop:], "\n")
		stop = min(len(text), stop+len(line)+1)
	}
	if start > 0 {
		start++
	}
	return start, len(text) - stop
}
