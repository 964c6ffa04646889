package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"taskhost/eventlog/event"
	"taskhost/host/gitdir"
	"taskhost/host/safefile"
	"taskhost/host/workspace/files"
	"taskhost/host/workspace/git"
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
		copies[t.git.Path(string(s.Name))] = t.git.Path(t.stagedOld(i))
	}
	return copies
}

// stage writes the new files into the staging folder, as git would check them out, and lists the swaps.
func (t *Transaction) stage(m merged, source string) error {
	g := t.git
	changes := g.Changes(m.before, m.after)
	var written []string
	for _, c := range changes {
		if c.IsSubmodule() {
			t.stageSubmodule(c, source)
		} else if !c.Deleted() {
			written = append(written, c.Name)
		}
	}
	changes = slices.DeleteFunc(changes, git.Change.IsSubmodule)

	root, err := safefile.OpenRoot(t.Top)
	if err != nil {
		return err
	}
	defer root.Close()
	g.Fail(errors.Join(root.Mkdir(t.Staging, 0o700), root.WriteFile(filepath.Join(t.Staging, ".gitignore"), []byte("*\n"), 0o600)))
	if len(written) > 0 {
		g, remove := g.WithEmptyIndex()
		defer remove()
		g.Run("read-tree", m.after)
		g.InputList(written).Run("checkout-index", "--prefix="+filepath.ToSlash(t.stagedNew(""))+"/", "-z", "--stdin")
	}

	var swaps []swap
	var staged []string
	for _, c := range changes {
		name := filepath.FromSlash(c.Name)
		s := swap{Name: []byte(name)}
		if !c.Added() {
			s.Old = stampOf(root, name)
		}
		if !c.Deleted() {
			// Git knows only whether a file can be run. A private file has to stay private.
			if s.Old.exists() && s.Old.Mode.IsRegular() && stampOf(root, t.stagedNew(name)).Mode.IsRegular() {
				g.Fail(root.Chmod(t.stagedNew(name), permissions(s.Old.Mode.Perm(), c)))
			}
			s.New = stampOf(root, t.stagedNew(name))
			if s.New.Mode.IsRegular() {
				staged = append(staged, g.Path(t.stagedNew(name)))
			}
		}
		swaps = append(swaps, s)
	}
	flush(staged...)
	// From here on the stamps show any edit. This check finds one that was made since the merge read the files.
	checkUnchanged(g, m.before, changes)
	if err := g.Err(); err != nil {
		return err
	}
	t.Files = swaps
	return nil
}

// permissions returns a file's permissions after a change.
func permissions(old fs.FileMode, c git.Change) fs.FileMode {
	switch {
	case c.Old.Mode == c.New.Mode:
		return old
	case c.New.Mode == git.ModeProgram:
		return old | old&0o444>>2
	}
	return old &^ 0o111
}

func (t *Transaction) stageSubmodule(c git.Change, source string) {
	clone := t.git.In(t.git.Path(c.Name))
	if c.Old.Mode != c.New.Mode || !gitdir.IsTop(clone.Dir) {
		clone.Failf("the submodule %s was added, removed or is not checked out, so this cannot be merged into uncommitted files; land the work as a branch", c.Name)
		return
	}
	if !clone.Has(c.New.ID) && source != "" {
		fetchHead(clone, filepath.Join(source, c.Name))
	}
	t.Submodules = append(t.Submodules, move{c.Name, c.Old.ID, c.New.ID})
}

// checkUnchanged fails if any file that is about to change is no longer as it is in a tree.
func checkUnchanged(g git.Repo, tree string, changes []git.Change) {
	edited := map[string]bool{}
	for _, edit := range g.Changes(tree, g.Snapshot(g.Occupants(changes))) {
		edited[edit.Name] = true
	}
	for _, c := range changes {
		if edited[c.Name] {
			g.Fail(changedMeanwhile(c.Name))
		}
	}
}

func changedMeanwhile(name string) error {
	return fmt.Errorf("%s changed while it was being merged; try again", name)
}

// announceFiles passes on what is about to change, except for files too large to hold in memory.
func (t *Transaction) announceFiles() {
	const limit = 64 << 20
	for _, s := range t.Files {
		path, staged := t.git.Path(string(s.Name)), t.git.Path(t.stagedNew(string(s.Name)))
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
		folders[t.git.Path(filepath.Dir(string(s.Name)))] = true
	}
	flush(slices.Collect(maps.Keys(folders))...)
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
	if err := files.MakeFolders(root, filepath.Dir(name), 0o777&^t.git.Env.Umask()); err != nil {
		return err
	}
	return root.Rename(from, name)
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
			problems = append(problems, fmt.Errorf("%s was edited after an interrupted landing; what it held before is in %s", t.git.Path(name), t.git.Path(t.stagedOld(i))))
		default:
			problems = append(problems, t.moveIn(root, t.stagedOld(i), name))
		}
	}
	return errors.Join(problems...)
}
