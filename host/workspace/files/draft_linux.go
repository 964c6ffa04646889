package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"taskhost/host/safefile"
)

// createUnnamed makes a file in folder that has no name. Not every file system can.
func createUnnamed(root *os.Root, folder string, perm fs.FileMode) (*os.File, error) {
	if err := unix.Access("/proc/self/fd", unix.X_OK); err != nil {
		return nil, err // link would fail
	}
	return root.OpenFile(folder, os.O_WRONLY|unix.O_TMPFILE, perm) //nolint:forbidigo // O_TMPFILE makes a new file
}

// link gives a name to a file from [createUnnamed].
func link(file *os.File, root *os.Root, name string) error {
	folder, _, err := safefile.OpenIn(root, filepath.Dir(name))
	if err != nil {
		return err
	}
	defer folder.Close()
	source := "/proc/self/fd/" + strconv.Itoa(int(file.Fd()))
	return unix.Linkat(unix.AT_FDCWD, source, int(folder.Fd()), filepath.Base(name), unix.AT_SYMLINK_FOLLOW)
}
