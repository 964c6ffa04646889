package safefile

import (
	"io"
	"os"
)

// OpenNoFollow opens a regular file that is not itself a link.
func OpenNoFollow(path string) (io.ReadCloser, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, openError(path, ErrNotRegular)
	}
	file, _, err := Open(path)
	if err != nil {
		return nil, err
	}
	return file, nil
}
