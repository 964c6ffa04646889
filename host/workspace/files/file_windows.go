package files

import (
	"io/fs"
	"os"
	"time"
	"unsafe"

	"taskhost/host/safefile"

	"golang.org/x/sys/windows"
)

// keepOwner has nothing to do: a new file inherits its folder's access list.
func keepOwner(*os.File, fs.FileInfo) {}

// deniesWriting leaves access lists to the rename.
func deniesWriting(string) bool { return false }

// ChangedAt returns when a file last changed. It uses the change time, which a move or copy cannot set back.
func ChangedAt(path string) (time.Time, error) {
	file, _, err := safefile.Open(path)
	if err != nil {
		return time.Time{}, err
	}
	defer func() { _ = file.Close() }()
	var info struct { // FILE_BASIC_INFO
		_, _, _, changed windows.Filetime
		_                uint64
	}
	err = windows.GetFileInformationByHandleEx(windows.Handle(file.Fd()), windows.FileBasicInfo,
		(*byte)(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
	return time.Unix(0, info.changed.Nanoseconds()), err
}
