package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"taskhost/eventlog/event"
	"taskhost/host/safefile"
)

// swap is one file that a transaction adds, replaces or removes.
type swap struct {
	Name []byte `json:"name"` // bytes, since it need not be UTF-8
	// Old is the file that is moved into the staging folder, and New the one that is moved out.
	Old stamp `json:"old"`
	New stamp `json:"new"`
}

// stamp tells a file from a changed one. It is zero if there is no file.
type stamp struct {
	Mode     fs.FileMode `json:"mode"`
	Size     int64       `json:"size"`
	Modified int64       `json:"modified"`
}

// stampOf returns zero for a folder, which git does not count as a file.
func stampOf(root *os.Root, name string) stamp {
	info, err := root.Lstat(name)
	if err != nil || info.IsDir() {
		return stamp{}
	}
	return stamp{info.Mode(), info.Size(), info.ModTime().UnixNano()}
}

func (s stamp) exists() bool { return s != stamp{} }

func (t *Transaction) stagedNew(name string) string { return filepath.Join(t.Staging, "new", name) }

func (t *Transaction) stagedOld(i int) string { return filepath.Join(t.Staging, strconv.Itoa(i)) }

// OldCopies maps the path of each file that the transaction has changed to where its
// earlier content lies until the transaction ends. Nothing lies there for a new file.
func (t *Transaction) OldCopies() map[string]string {
	copies := map[string]string{}
	for i, s := range t.Files {
		copies[t.git.path(string(s.Name))] = t.git.path(t.stagedOld(i))
	}
	return copies
}

// stage writes the new files into the staging folder, as git would check them out, and lists the swaps.
func (t *Transaction) stage(files mergedFiles, source string) error {
	g := t.git
	changes, _, err := g.diffTrees(files.before, files.after)
	if err != nil {
		return err
	}
	var written []string
	for _, c := range changes {
		if c.isSubmodule() {
			if err := t.stageSubmodule(c, source); err != nil {
				return err
			}
		} else if c.newMode != modeAbsent {
			written = append(written, c.name)
		}
	}
	changes = slices.DeleteFunc(changes, treeChange.isSubmodule)

	root, err := safefile.OpenRoot(t.Top)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := errors.Join(root.Mkdir(t.Staging, 0o700), root.WriteFile(filepath.Join(t.Staging, ".gitignore"), []byte("*\n"), 0o600)); err != nil {
		return err
	}
	err = g.withEmptyIndex(func(g git) error {
		if err := g.do("read-tree", files.after); err != nil || len(written) == 0 {
			return err
		}
		return g.inputList(written).do("checkout-index", "--prefix="+filepath.ToSlash(t.stagedNew(""))+"/", "-z", "--stdin")
	})
	if err != nil {
		return err
	}

	var swaps []swap
	for _, c := range changes {
		name := filepath.FromSlash(c.name)
		s := swap{Name: []byte(name)}
		if c.oldMode != modeAbsent {
			s.Old = stampOf(root, name)
		}
		if c.newMode != modeAbsent {
			// Git knows only whether a file can be run. A private file has to stay private.
			if s.Old.exists() && s.Old.Mode.IsRegular() && stampOf(root, t.stagedNew(name)).Mode.IsRegular() {
				if err := root.Chmod(t.stagedNew(name), permissions(s.Old.Mode.Perm(), c)); err != nil {
					return err
				}
			}
			s.New = stampOf(root, t.stagedNew(name))
			if s.New.Mode.IsRegular() {
				flush(g.path(t.stagedNew(name)))
			}
		}
		swaps = append(swaps, s)
	}
	// From here on the stamps show any edit. This shows one that was made since the merge read the files.
	if err := g.checkUnchanged(files.before, changes); err != nil {
		return err
	}
	t.Files = swaps
	return nil
}

// permissions returns a file's permissions after a change.
func permissions(old fs.FileMode, c treeChange) fs.FileMode {
	switch {
	case c.oldMode == c.newMode:
		return old
	case c.newMode == modeProgram:
		return old | old&0o444>>2
	}
	return old &^ 0o111
}

func (t *Transaction) stageSubmodule(c treeChange, source string) error {
	clone := t.git.in(t.git.path(c.name))
	if c.oldMode != c.newMode || !isRepository(clone.dir) {
		return fmt.Errorf("the submodule %s was added, removed or is not checked out, so this cannot be merged into uncommitted files; land the work as a branch", c.name)
	}
	if !clone.has(c.newID) && source != "" {
		if err := clone.fetchHead(filepath.Join(source, c.name)); err != nil {
			return err
		}
	}
	t.Submodules = append(t.Submodules, move{c.name, c.oldID, c.newID})
	return nil
}

// checkUnchanged fails if any file that is about to change is no longer as it is in a tree.
func (g git) checkUnchanged(tree string, changes []treeChange) error {
	now, err := g.snapshot(g.occupants(changes))
	if err != nil {
		return err
	}
	edits, _, err := g.diffTrees(tree, now)
	edited := map[string]bool{}
	for _, edit := range edits {
		edited[edit.name] = true
	}
	for _, c := range changes {
		if edited[c.name] {
			return changedMeanwhile(c.name)
		}
	}
	return err
}

func changedMeanwhile(name string) error {
	return fmt.Errorf("%s changed while it was being merged; try again", name)
}

// announceFiles passes on what is about to change, except for files too large to hold in memory.
func (t *Transaction) announceFiles() {
	const limit = 64 << 20
	for _, s := range t.Files {
		path, staged := t.git.path(string(s.Name)), t.git.path(t.stagedNew(string(s.Name)))
		switch {
		case t.announce == nil || s.New.Size > limit:
		case !s.New.exists():
			t.announce(path, 0, nil)
		case s.New.Mode.IsRegular():
			data, _ := safefile.ReadFile(staged) // What cannot be read is only announced wrongly.
			t.announce(path, event.FileModeOf(s.New.Mode), data)
		default:
			target, _ := os.Readlink(staged)
			t.announce(path, event.Link, []byte(target))
		}
	}
}

// swapFiles moves the old files out and the new ones in. Removals come first,
// because a new file may take the place of a folder, or the reverse.
func (t *Transaction) swapFiles() error {
	root, err := safefile.OpenRoot(t.Top)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, removals := range []bool{true, false} {
		for i, s := range t.Files {
			if s.New.exists() == removals {
				continue
			}
			if err := t.swapFile(root, i, s); err != nil {
				return err
			}
		}
	}
	folders := map[string]bool{}
	for _, s := range t.Files {
		folders[filepath.Dir(string(s.Name))] = true
	}
	for folder := range folders {
		if info, err := root.Lstat(folder); err == nil && info.IsDir() {
			flush(t.git.path(folder))
		}
	}
	return nil
}

func (t *Transaction) swapFile(root *os.Root, i int, s swap) error {
	name := string(s.Name)
	if stampOf(root, name) != s.Old {
		return changedMeanwhile(name)
	}
	if s.Old.exists() {
		if err := root.Rename(name, t.stagedOld(i)); err != nil {
			return err
		}
	}
	if !s.New.exists() {
		removeEmptyFolders(root, name)
		return nil
	}
	return t.moveIn(root, t.stagedNew(name), name)
}

// moveIn renames a file to a name that is free, or that only an empty folder has.
func (t *Transaction) moveIn(root *os.Root, from, name string) error {
	if _, err := root.Lstat(name); err == nil && root.Remove(name) != nil {
		return &ConflictError{[]string{filepath.ToSlash(name)}}
	}
	if err := makeFolders(root, filepath.Dir(name), 0o777&^t.git.env.Umask()); err != nil {
		return err
	}
	return root.Rename(from, name)
}

// makeFolders creates the folders that are missing, with exactly this mode.
func makeFolders(root *os.Root, folder string, mode fs.FileMode) error {
	if _, err := root.Lstat(folder); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolders(root, filepath.Dir(folder), mode); err != nil {
		return err
	}
	return errors.Join(root.Mkdir(folder, mode), root.Chmod(folder, mode))
}

// removeEmptyFolders removes the folders above a name until it meets one that holds something.
func removeEmptyFolders(root *os.Root, name string) {
	for folder := filepath.Dir(name); folder != "."; folder = filepath.Dir(folder) {
		if info, err := root.Lstat(folder); err != nil || !info.IsDir() || root.Remove(folder) != nil {
			return
		}
	}
}

// unswapFiles undoes as much of swapFiles as was done. It never replaces a file that somebody has written since.
func (t *Transaction) unswapFiles() error {
	if len(t.Files) == 0 {
		return nil
	}
	root, err := safefile.OpenRoot(t.Top)
	if err != nil {
		return err
	}
	defer root.Close()
	var problems []error
	for _, s := range t.Files {
		name := string(s.Name)
		wasMovedIn := s.New.exists() && !stampOf(root, t.stagedNew(name)).exists()
		if wasMovedIn && stampOf(root, name) == s.New {
			problems = append(problems, root.Remove(name))
			if !s.Old.exists() {
				removeEmptyFolders(root, name)
			}
		}
	}
	for i, s := range t.Files {
		name := string(s.Name)
		switch {
		case !stampOf(root, t.stagedOld(i)).exists():
		case stampOf(root, name).exists():
			problems = append(problems, fmt.Errorf("%s was edited after an interrupted landing; what it held before is in %s", t.git.path(name), t.git.path(t.stagedOld(i))))
		default:
			problems = append(problems, t.moveIn(root, t.stagedOld(i), name))
		}
	}
	return errors.Join(problems...)
}
