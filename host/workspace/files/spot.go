package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"taskhost/host/config"
)

// Spot is a path as a revert treats it. Unlike a [File] it may be a link or a
// folder, and a link is never followed. A method that takes was fails unless the
// path is still as [Spot.Read] found it. A nil was says that nothing may be there.
type Spot struct{ file *File }

// SpotAt returns the spot at an absolute path whose folder has no links in it.
// Access cannot leave the first of the fences that holds the path.
func SpotAt(path string, fences []string, env config.Env) Spot {
	f := &File{Path: path, Name: path, umask: env.Umask()}
	for _, fence := range fences {
		if rest, inside := Below(fence, path); inside && rest != "." {
			f.Root, f.Name = fence, filepath.ToSlash(rest)
			return Spot{f}
		}
	}
	f.Root, _, _ = resolve(filepath.Dir(path)) // without a root, every access fails
	return Spot{f}
}

// Read returns a file's content or a link's target. If the file exists but cannot be read, both info and err are set.
func (s Spot) Read() (info fs.FileInfo, data []byte, err error) {
	info, err = os.Lstat(s.file.Path)
	switch {
	case err != nil:
		return nil, nil, Error(s.file.Name, err)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(s.file.Path)
		return info, []byte(target), err
	case !info.Mode().IsRegular():
		return info, nil, nil
	}
	v, err := s.file.Load()
	if err == nil && !v.Exists() {
		err = errChanged
	}
	return info, v.Data, err
}

// ReadOnly reports whether the file that [Spot.Read] found may not be changed.
func (s Spot) ReadOnly(info fs.FileInfo) bool { return s.file.ReadOnly(info) }

// Remove removes a file, a link or an empty folder.
func (s Spot) Remove(was fs.FileInfo) error {
	return s.file.change(func(root *os.Root, name string) error {
		return whileUnchanged(root, name, was, func() error { return root.Remove(name) })
	})
}

// MakeFolder makes a private folder, unless there is a folder already.
func (s Spot) MakeFolder() error {
	return s.file.create(func(root *os.Root, name string) error {
		err := root.Mkdir(name, 0o700)
		if info, statErr := root.Lstat(name); errors.Is(err, fs.ErrExist) && statErr == nil && info.IsDir() {
			return nil
		}
		return err
	})
}

// Chmod sets the permissions of a file or a folder.
func (s Spot) Chmod(mode fs.FileMode) error {
	return s.file.change(func(root *os.Root, name string) error {
		if info, err := root.Lstat(name); err != nil || info.Mode()&fs.ModeSymlink != 0 {
			return errChanged
		}
		return root.Chmod(name, mode)
	})
}

// Link atomically makes the spot a link to target.
func (s Spot) Link(was fs.FileInfo, target string) error {
	return s.file.create(func(root *os.Root, name string) error {
		return whileUnchanged(root, name, was, func() error {
			draft := draftName(filepath.Dir(name))
			defer root.Remove(draft) //nolint:errcheck // After the rename there is nothing to remove.
			if err := root.Symlink(target, draft); err != nil {
				return err
			}
			return root.Rename(draft, name)
		})
	})
}

// Write atomically makes the spot a file, with the owner of was. With sync, its content is on disk first.
func (s Spot) Write(was fs.FileInfo, data []byte, mode fs.FileMode, sync bool) error {
	return s.file.write(was, data, mode, func(draft *os.File) error {
		if sync {
			return draft.Sync()
		}
		return nil
	})
}
