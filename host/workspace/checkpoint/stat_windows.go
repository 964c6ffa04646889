package checkpoint

import (
	"os"
	"path/filepath"

	"taskhost/eventlog/event"
)

// lstat leaves out the change time and the file's number, which would each need the file to be opened.
func lstat(path string) (stat, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return stat{}, err
	}
	return stat{mode: event.FileModeOf(info.Mode()), size: info.Size(), modified: info.ModTime().UnixNano()}, nil
}

func lstatIn(folder *os.File, name string) (stat, error) {
	return lstat(filepath.Join(folder.Name(), name))
}
