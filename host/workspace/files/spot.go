package files

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"taskhost/host/config"
)

// Spot is a path as a revert treats it. Unlike a [File] it may be a link or a
// folder, and a link is never followed. Each change names what must still be
// there, as [Spot.Read] gave it, or nil if nothing may be.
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

// Read returns a file's content or a link's target. If only that cannot be had, info is set along with the error.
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
func (s Spot) ReadOnly(info fs.FileInfo) bool { return s.file.ReadOnly(Version{Info: info}) }

// change calls fn once the spot is seen to hold was, and to be reached through no link.
func (s Spot) change(was fs.FileInfo, fn func(root *os.Root, name string) error) error {
	return s.direct(func(root *os.Root, name string) error {
		return whileUnchanged(root, name, was, func() error { return fn(root, name) })
	})
}

func (s Spot) direct(fn func(root *os.Root, name string) error) error {
	if folder := filepath.Dir(s.file.Path); RealPath(folder) != folder {
		return Error(s.file.Name, errChanged)
	}
	return s.file.within(fn)
}

func (s Spot) makeParent(root *os.Root, name string) error {
	return makeFolders(root, filepath.Dir(name), 0o777&^s.file.umask)
}

// Remove removes a file, a link or an empty folder.
func (s Spot) Remove(was fs.FileInfo) error { return s.change(was, (*os.Root).Remove) }

// MakeFolder makes a private folder, unless there is a folder already.
func (s Spot) MakeFolder() error {
	return s.direct(func(root *os.Root, name string) error {
		if err := s.makeParent(root, name); err != nil {
			return err
		}
		err := root.Mkdir(name, 0o700)
		if info, statErr := root.Lstat(name); errors.Is(err, fs.ErrExist) && statErr == nil && info.IsDir() {
			return nil
		}
		return err
	})
}

// Chmod sets the permissions of a file or a folder.
func (s Spot) Chmod(mode fs.FileMode) error {
	return s.direct(func(root *os.Root, name string) error {
		if info, err := root.Lstat(name); err != nil || info.Mode()&fs.ModeSymlink != 0 {
			return errChanged
		}
		return root.Chmod(name, mode)
	})
}

// Link atomically makes the spot a link to target.
func (s Spot) Link(was fs.FileInfo, target string) error {
	return s.change(was, func(root *os.Root, name string) error {
		if err := s.makeParent(root, name); err != nil {
			return err
		}
		if was == nil {
			return root.Symlink(target, name)
		}
		draft := filepath.Join(filepath.Dir(name), draftPrefix+rand.Text()[:draftLetters])
		if err := root.Symlink(target, draft); err != nil {
			return err
		}
		err := root.Rename(draft, name)
		if err != nil {
			_ = root.Remove(draft)
		}
		return err
	})
}

// Write atomically makes the spot a file, with the owner of was. With sync, its content is on disk first.
func (s Spot) Write(was fs.FileInfo, data []byte, mode fs.FileMode, sync bool) error {
	return s.direct(func(root *os.Root, name string) error {
		if err := s.makeParent(root, name); err != nil {
			return err
		}
		draft, err := newDraft(root, filepath.Dir(name), mode)
		if err != nil {
			return err
		}
		defer draft.discard()
		err = draft.fill(data, mode, was)
		if err == nil && sync {
			err = draft.file.Sync()
		}
		if err != nil {
			return err
		}
		return whileUnchanged(root, name, was, func() error { return draft.moveTo(name) })
	})
}

// whileUnchanged calls change if name is still was. A folder only has to be a folder still.
func whileUnchanged(root *os.Root, name string, was fs.FileInfo, change func() error) error {
	committing.Lock()
	defer committing.Unlock()
	now, err := root.Lstat(name)
	exists := err == nil
	if exists != (was != nil) {
		return errChanged
	}
	if stillFolder := exists && now.IsDir() && was.IsDir(); exists && !stillFolder && !sameVersion(now, was) {
		return errChanged
	}
	return change()
}
