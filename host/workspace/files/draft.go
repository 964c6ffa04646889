package files

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"taskhost/host/safefile"
)

const (
	draftPrefix  = ".taskhost-"
	draftLetters = 10
	draftPattern = draftPrefix + "[A-Z2-7][A-Z2-7][A-Z2-7][A-Z2-7][A-Z2-7][A-Z2-7][A-Z2-7][A-Z2-7][A-Z2-7][A-Z2-7]"
)

// draft holds a file's new content until it takes the file's place.
//
// Where the system allows, a draft has no name until just before that rename,
// so a host that is killed while it writes or logs leaves nothing behind.
// Elsewhere [RemoveDrafts] clears up after such a host.
type draft struct {
	root  *os.Root
	file  *os.File
	name  string // in root
	named bool   // whether name exists
}

func draftName(folder string) string {
	return filepath.Join(folder, draftPrefix+rand.Text()[:draftLetters])
}

func newDraft(root *os.Root, folder string, perm fs.FileMode) (*draft, error) {
	d := &draft{root: root, name: draftName(folder)}
	var err error
	d.file, err = createUnnamed(root, folder, perm)
	if err != nil {
		d.file, err = root.OpenFile(d.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm) //nolint:forbidigo // O_EXCL makes a new file
		d.named = true
	}
	return d, err
}

// linkAs gives a draft that has no name one that must still be free.
func (d *draft) linkAs(name string) error {
	err := link(d.file, d.root, name)
	if errors.Is(err, fs.ErrExist) {
		return errChanged
	}
	return err
}

func (d *draft) moveTo(name string) error {
	if !d.named {
		if err := link(d.file, d.root, d.name); err != nil {
			return err
		}
		d.named = true
	}
	// Windows cannot rename a file that is open.
	if err := d.file.Close(); err != nil {
		return err
	}
	err := d.root.Rename(d.name, name)
	d.named = err != nil
	return err
}

// discard removes the draft, unless it has been moved.
func (d *draft) discard() {
	_ = d.file.Close()
	if d.named {
		_ = d.root.Remove(d.name)
	}
}

// RemoveDrafts removes the drafts that a killed host left beside the file at path.
func RemoveDrafts(path string) {
	root, err := safefile.OpenRoot(filepath.Dir(path))
	if err != nil {
		return
	}
	defer root.Close()
	committing.Lock() // a draft that is being renamed now is no leftover
	defer committing.Unlock()
	names, _ := fs.Glob(root.FS(), draftPattern)
	for _, name := range names {
		_ = root.Remove(name)
	}
}
