//go:build unix

package sandbox

import (
	"io/fs"
	"os"
	"syscall"
)

// fileNumber is never zero.
func fileNumber(info fs.FileInfo) uint64 { return max(1, info.Sys().(*syscall.Stat_t).Ino) }

func isOurs(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }
