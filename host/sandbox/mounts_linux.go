package sandbox

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// arrangeMounts turns this process's mount namespace into a layout. Everything
// becomes read-only, and then each rule gets a mount of its own, which also
// keeps its path from being renamed or removed.
func arrangeMounts(rules layout) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return step("making the mounts private", err)
	}
	// The copies are taken first, while their sources are still writable and in sight.
	copies := make([]int, len(rules))
	for i, r := range rules {
		var err error
		copies[i], err = copyFor(r)
		if err != nil {
			return step("preparing "+r.Path, err)
		}
	}
	const locked = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_NOSUID
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: locked}); err != nil {
		return step("making the files read-only", err)
	}
	var emptied []string
	for i, r := range rules {
		var err error
		switch {
		case r.Access == hidden && rules[:i].access(r.Path) == hidden:
		case copies[i] == noCopy:
			opened := slices.ContainsFunc(rules[i+1:], func(inner rule) bool { return inner.Access != hidden && within(r.Path, inner.Path) })
			err = mountEmpty(r.Path, opened)
			emptied = append(emptied, r.Path)
		default:
			err = attach(copies[i], r.Path)
		}
		// An overlay may lack a file that its cache has, and then there is nothing to cover.
		if inOverlay := rules[:i].ruleFor(r.Path).Source != ""; err != nil && (!inOverlay || !errors.Is(err, unix.ENOENT)) {
			return step("mounting "+r.Path, err)
		}
		if copies[i] != noCopy {
			_ = unix.Close(copies[i])
		}
	}
	for _, folder := range emptied {
		err := unix.MountSetattr(unix.AT_FDCWD, folder, 0, &unix.MountAttr{Attr_set: locked})
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return step("sealing "+folder, err)
		}
	}
	return nil
}

// noCopy marks a hidden folder. It needs no copy, since an empty folder is mounted in its place.
const noCopy = -1

// openExact refuses a path with a link in it, since a running job could have put
// one there after the layout was resolved. If the path itself is a link, it opens the link.
func openExact(path string) (fd int, stat unix.Stat_t, err error) {
	fd, err = unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return -1, stat, err
	}
	return fd, stat, unix.Fstat(fd, &stat)
}

// copyFor returns the detached mount that will cover a rule's path.
func copyFor(r rule) (int, error) {
	source, stat, err := openExact(cmp.Or(r.Source, r.Path))
	if err != nil {
		return noCopy, err
	}
	defer unix.Close(source)
	const clone = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_RECURSIVE
	attributes := uint64(unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_NOSUID)
	var tree int
	switch kind := stat.Mode & unix.S_IFMT; {
	case r.Access == hidden && kind == unix.S_IFDIR:
		return noCopy, nil
	case r.Access == hidden: // a device on a mount that allows none cannot be opened, even by root
		tree, err = unix.OpenTree(unix.AT_FDCWD, os.DevNull, clone)
	default:
		tree, err = unix.OpenTree(source, "", clone|unix.AT_EMPTY_PATH)
		if r.Access == writable && within("/dev", r.Path) && !within("/dev/shm", r.Path) {
			attributes &^= unix.MOUNT_ATTR_NODEV // a device can be written on a read-only mount
		} else if r.Access == writable {
			attributes &^= unix.MOUNT_ATTR_RDONLY
		}
	}
	if err != nil {
		return noCopy, err
	}
	return tree, unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
}

// attach puts a detached mount at path. Inside a hidden folder it first has to make that path.
func attach(tree int, path string) error {
	target, _, err := openExact(path)
	if errors.Is(err, unix.ENOENT) {
		var stat unix.Stat_t
		err = errors.Join(unix.Fstat(tree, &stat), os.MkdirAll(filepath.Dir(path), 0o755))
		if err == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			err = os.Mkdir(path, 0o755)
		} else if err == nil {
			err = unix.Mknod(path, unix.S_IFREG|0o644, 0)
		}
		if err == nil {
			target, _, err = openExact(path)
		}
	}
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// mountEmpty hides a folder behind an empty one that cannot be listed. If opened is set, something
// visible will be mounted inside. Then it can be listed, because build tools list the folders above a project.
func mountEmpty(folder string, opened bool) error {
	mode := "mode=0111"
	if opened {
		mode = "mode=0555"
	}
	if err := unix.Mount("tmpfs", folder, "tmpfs", unix.MS_NOSUID, mode); err != nil || folder != "/dev" {
		return err
	}
	return errors.Join(
		os.Mkdir("/dev/shm", 0o755), unix.Mount("tmpfs", "/dev/shm", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777"),
		os.Mkdir("/dev/pts", 0o755), unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620"),
		os.Symlink("pts/ptmx", "/dev/ptmx"), os.Symlink("/proc/self/fd", "/dev/fd"),
		os.Symlink("fd/0", "/dev/stdin"), os.Symlink("fd/1", "/dev/stdout"), os.Symlink("fd/2", "/dev/stderr"),
	)
}
