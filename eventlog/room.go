package eventlog

import "os"

// walRoom is how much the WAL grows by, ahead of the commits that will fill it.
const walRoom = 256 << 10

// makeRoom adds zeros to the WAL if commits have used up the last ones. Syncing a file that has
// grown must also write the file system's records, and syncing an overwrite need not.
// That takes 5% off a shell step; see docs/performance.md.
//
// SQLite ignores what follows its last frame. The caller holds SQLite's write lock.
func (f *files) makeRoom() {
	path := f.path + "-wal"
	info, err := os.Stat(path)
	if err != nil || info.Size() == f.walSize {
		return
	}
	wal, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return
	}
	defer wal.Close()
	n, _ := wal.Write(make([]byte, walRoom)) // On a full disk the commit fails too, and says so.
	f.walSize = info.Size() + int64(n)
}
