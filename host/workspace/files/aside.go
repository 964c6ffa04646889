package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/safefile"
)

// AsideSuffix follows the name of a file that has been set aside. A number comes after it if that name is taken.
const AsideSuffix = ".blocked"

// IsCommandName reports whether the name of one file or folder is among [CommandNames].
func IsCommandName(name string) bool { return slices.Contains(CommandNames, foldCase(name)) }

// SetAside renames something that other programs take commands from, and that nobody
// has allowed, so that they no longer find it. path is relative to the folder top.
// It returns the new name, which is "" if that failed, and the notice to log either way.
func SetAside(top, path string) (name string, notice *event.Notice) {
	whole := filepath.Join(top, path)
	text := whole + " appeared while this task was working, and nobody had allowed it. Other programs take commands from it"
	name, err := renameAside(top, path)
	if err != nil {
		text += fmt.Sprintf(", and it could not be set aside: %v. Look at it before you use them there.", err)
		return "", &event.Notice{Warning: true, Text: text}
	}
	return name, &event.Notice{
		Warning: true,
		Text:    text + ", so it was renamed to " + name + ". To keep it, rename it back with `!mv` in this task, or by hand once the task's commands have ended.",
		Note: "[Sandbox: " + whole + " was renamed to " + name + ", because programs outside the sandbox take commands from it. " +
			"If it is needed, ask the user: write it with a file tool, or rename it back with a command that runs outside the sandbox.]",
	}
}

func renameAside(top, path string) (string, error) {
	defer openUp(top, os.Lstat, os.Chmod)()
	root, err := safefile.OpenRoot(top)
	if err != nil {
		return "", err
	}
	defer root.Close()
	return renameBelow(root, path)
}

// renameBelow goes down one folder at a time. The command may still be running, and
// could swap a folder for a link in order to have some other file renamed.
func renameBelow(root *os.Root, path string) (string, error) {
	first, rest, nested := strings.Cut(path, string(filepath.Separator))
	if !nested {
		return renameIn(root, first)
	}
	defer openUp(first, root.Lstat, root.Chmod)()
	folder, err := root.OpenRoot(first) //nolint:forbidigo // it opens only a folder
	if err != nil {
		return "", err
	}
	defer folder.Close()
	opened, openedErr := folder.Stat(".")
	named, namedErr := root.Lstat(first)
	if openedErr != nil || namedErr != nil || !os.SameFile(opened, named) {
		return "", fmt.Errorf("the folder %s has been replaced", first)
	}
	return renameBelow(folder, rest)
}

// openUp lets the owner list and change a folder, which the command may have forbidden, until restore is called.
func openUp(folder string, lstat func(string) (fs.FileInfo, error), chmod func(string, fs.FileMode) error) (restore func()) {
	info, err := lstat(folder)
	if err != nil || !info.IsDir() || info.Mode()&0o700 == 0o700 {
		return func() {}
	}
	_ = chmod(folder, info.Mode()|0o700) // if this fails, so does the rename
	return func() { _ = chmod(folder, info.Mode()) }
}

func renameIn(folder *os.Root, name string) (string, error) {
	aside := name + AsideSuffix
	for n := 2; ; n++ {
		_, err := folder.Lstat(aside)
		if errors.Is(err, fs.ErrNotExist) {
			return aside, folder.Rename(name, aside)
		} else if err != nil {
			return "", err
		}
		aside = name + AsideSuffix + "-" + strconv.Itoa(n)
	}
}
