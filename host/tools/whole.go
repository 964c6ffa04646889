package tools

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"taskhost/eventlog/event"
)

const (
	// maxWhole is how much of one output is kept in a file.
	maxWhole = 32 << 20
	// keptWholes is how many such files a task keeps.
	keptWholes = 20
)

// wholeFile keeps an output that is too long for the model, so that it can read or search the rest.
type wholeFile struct {
	file *os.File
	path string
	size int
	cut  bool // the limit or a full disk stopped it
}

// wholeOutput creates such a file in the task's temporary folder. It returns nil if it cannot.
func (b *Box) wholeOutput() *wholeFile {
	// Sandboxed commands can put links in that folder, so nothing is opened there by its path.
	root, err := b.Sandbox().OpenTempDir()
	if err != nil {
		return nil
	}
	defer root.Close()
	name := "output-" + event.NewID().String() + ".txt"
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) //nolint:forbidigo // A new file cannot be the database.
	if err != nil {
		return nil
	}
	oldestFirst, _ := fs.Glob(root.FS(), "output-*.txt") // The pattern is valid.
	for _, old := range oldestFirst[:max(0, len(oldestFirst)-keptWholes)] {
		_ = root.Remove(old) // The next call tries again.
	}
	return &wholeFile{file: file, path: filepath.Join(root.Name(), name)}
}

func (w *wholeFile) write(data []byte) {
	if w.cut {
		return
	}
	n, _ := w.file.Write(cut(data, maxWhole-w.size)) // A short write is reported as a cut.
	w.size += n
	w.cut = n < len(data)
}

// finish closes the file, if it is open, and returns the note that tells the model of it.
func (w *wholeFile) finish() string {
	_ = w.file.Close() // Every write has been checked.
	if w.cut {
		return fmt.Sprintf("[The first %d bytes are in %s. Use read or grep on it.]", w.size, w.path)
	}
	return fmt.Sprintf("[All of it is in %s. Use read or grep on it.]", w.path)
}
