package files

import (
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveAll is [os.RemoveAll], and also removes folders that deny their owner access, as Go's module cache has.
func RemoveAll(top string) error {
	if os.RemoveAll(top) == nil {
		return nil
	}
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the second attempt reports what is left
		}
		return nil
	})
	return os.RemoveAll(top)
}
