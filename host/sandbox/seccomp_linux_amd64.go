package sandbox

import "golang.org/x/sys/unix"

// legacyMetadataCalls change a file's metadata, and newer architectures lack them.
var legacyMetadataCalls = []uint32{unix.SYS_CHMOD, unix.SYS_CHOWN, unix.SYS_LCHOWN, unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT}
