package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought what is used here.
const (
	landlockRename   = 2 // before it, no file can move to another folder
	landlockTruncate = 3
	landlockSignals  = 6
	landlockSockets  = 9 // Unix sockets that have a path
)

const (
	// fileRights are those that can be granted on a file, and not only on a folder.
	fileRights = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE |
		unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	writeRights = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_MAKE_DIR |
		unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO |
		unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

// landlockVersion returns zero if the kernel has no Landlock.
func landlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

// ruleset is a Landlock ruleset that is being filled. It keeps its first error.
type ruleset struct {
	fd      uintptr
	handled uint64
	err     error
}

// applyLandlock confines the calling thread. (Libraries confine every thread,
// but the supervisor's others must stay free to end a tree.)
//
// With mounts, Landlock stops what a read-only mount lets through: connections to
// Unix sockets and writes to named pipes. Without them, it enforces the whole layout.
func applyLandlock(c confinement) error {
	if c.Landlock < landlockRename {
		return nil
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: writeRights}
	if c.Landlock < landlockTruncate {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if c.Landlock >= landlockSockets {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	if !c.Mounts {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_READ_FILE
	}
	if !c.Mounts && c.Landlock >= landlockSignals {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(fd))
	set := &ruleset{fd: fd, handled: attr.Handled_access_fs}

	for _, r := range c.Rules {
		if r.Sockets {
			set.grant(r.Path, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
		}
		if r.Access == writable && c.Mounts {
			set.grant(r.Path, writeRights)
		}
	}
	if c.Mounts {
		set.grant("/dev/shm", writeRights)
		set.grant("/dev/pts", writeRights)
	} else {
		set.grantWhere(c.Rules, "/", unix.LANDLOCK_ACCESS_FS_READ_FILE, func(a access) bool { return a != hidden })
		set.grantWhere(c.Rules, "/", writeRights, func(a access) bool { return a == writable })
	}
	if set.err != nil {
		return set.err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// grantWhere grants rights on path and everything below it, wherever the access qualifies.
// Landlock can only grant whole trees, so a folder that has an exception
// somewhere below it is granted entry by entry.
func (s *ruleset) grantWhere(rules layout, path string, rights uint64, qualifies func(access) bool) {
	here := qualifies(rules.access(path))
	exceptions := slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return !within(path, r.Path) || qualifies(r.Access) == here })
	switch {
	case here && len(exceptions) == 0:
		s.grant(path, rights)
	case here:
		entries, _ := os.ReadDir(path) // what cannot be listed is not granted
		for _, entry := range entries {
			s.grantWhere(rules, filepath.Join(path, entry.Name()), rights, qualifies)
		}
	default:
		for _, r := range exceptions {
			s.grantWhere(rules, r.Path, rights, qualifies)
		}
	}
}

func (s *ruleset) grant(path string, rights uint64) {
	fd, stat, err := openExact(path)
	if err != nil {
		return // it has gone, or is out of reach anyway
	}
	defer unix.Close(fd)
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	attr := unix.LandlockPathBeneathAttr{Allowed_access: rights & s.handled, Parent_fd: int32(fd)}
	if attr.Allowed_access == 0 {
		return
	}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, s.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&attr)), 0, 0, 0)
	if errno != 0 && !errors.Is(errno, unix.EBADFD) && s.err == nil { // Landlock does not govern the kernel's internal files
		s.err = step(path, errno)
	}
}
