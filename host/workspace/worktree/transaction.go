package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/config"
	"taskhost/host/safefile"
	"taskhost/host/workspace/files"
)

// Transaction is a change to a checkout that has been made but can still be taken back.
//
// What decides its fate is the event log. A journal in the profile describes the
// change before it is made. The caller then logs an event under the transaction's
// receipt and calls [Transaction.Finish], or calls [Transaction.RollBack] if that
// fails. After a crash, [Store.Recover] does whichever the log calls for.
type Transaction struct {
	journal
	path string // of the journal
	git  git
	// prepare, if set, makes something that the journal already describes.
	prepare  func() error
	announce func(path string, mode event.FileMode, data []byte)
}

// journal is what a transaction keeps on disk.
type journal struct {
	Account string   `json:"account"`
	Receipt event.ID `json:"receipt"`
	// Env has what git needs to be found and to read the person's configuration.
	Env config.Env `json:"env"`
	Top string     `json:"top"` // the checkout or worktree that changes

	Staging    string `json:"staging"` // holds the new files, and then the ones that they replaced
	Files      []swap `json:"files"`
	Submodules []move `json:"submodules"`
	Index      move   `json:"index"`
	Refs       []move `json:"refs"`

	Finished *event.Worktree `json:"finished"` // removed when the transaction finishes
	Made     *event.Worktree `json:"made"`     // removed when it is rolled back
}

// move takes a ref, a submodule or the index from one object to another. An empty one stands for none.
type move struct {
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
}

func (s Store) journals() string { return filepath.Join(s.Data, "landings", "open") }

func (s Store) begin(r Request, g git) *Transaction {
	t := &Transaction{path: filepath.Join(s.journals(), r.Receipt.String()+".json"), git: g, announce: s.Announce}
	t.Account, t.Receipt, t.Top = r.Account, r.Receipt, g.dir
	for _, name := range []string{"PATH", "PATHEXT", "HOME", "XDG_CONFIG_HOME", "USERPROFILE", "SystemRoot"} {
		if value := r.Env.Get(name); value != "" {
			t.Env = append(t.Env, name+"="+value)
		}
	}
	// Files are put in place by renaming, so the staging folder has to be on the same disk.
	t.Staging = ".taskhost-landing-" + r.Receipt.String()
	if info, err := os.Lstat(g.path(".git")); err == nil && info.IsDir() {
		t.Staging = filepath.Join(".git", t.Staging)
	}
	return t
}

func (t *Transaction) record() error {
	return writeDurably(t.path, func(file *os.File) error { return json.NewEncoder(file).Encode(t.journal) })
}

// apply makes the change, or none of it. Commits of submodules are fetched from the checkout at source.
func (t *Transaction) apply(files mergedFiles, source string) (err error) {
	defer func() {
		if err != nil {
			err = errors.Join(err, t.RollBack())
		}
	}()
	// Until the files are staged, a rollback has only to remove what is listed now.
	refs, index := t.Refs, t.Index
	t.Refs, t.Index = nil, move{}
	if err := t.record(); err != nil {
		return err
	}
	if t.prepare != nil {
		if err := t.prepare(); err != nil {
			return err
		}
	}
	if files.before != files.after {
		if err := t.stage(files, source); err != nil {
			return err
		}
	}
	t.Refs, t.Index = refs, index
	if err := t.record(); err != nil {
		return err
	}

	t.announceFiles()
	g := t.git.uncancellable()
	if err := t.swapFiles(); err != nil {
		return err
	}
	for _, s := range t.Submodules {
		if err := g.in(g.path(s.Name)).do("checkout", "--quiet", "--detach", s.To); err != nil {
			return err
		}
	}
	if t.Index.From != t.Index.To {
		if err := g.do("read-tree", "-m", "-i", t.Index.From, t.Index.To); err != nil {
			return err
		}
	}
	for _, ref := range t.Refs {
		if err := g.moveRef(ref.Name, ref.From, ref.To); err != nil {
			return err
		}
	}
	return nil
}

// moveRef changes a ref, provided that it is still where it is expected.
func (g git) moveRef(name, from, to string) error {
	if to == "" {
		return g.do("update-ref", "-d", name, from)
	}
	return g.do("update-ref", "-m", "taskhost land", name, to, from)
}

// Finish completes a transaction whose event is in the log.
func (t *Transaction) Finish() error { return t.close(t.Finished) }

// RollBack takes back as much of a transaction as was done. Whatever somebody
// has changed again since then is left as it is.
func (t *Transaction) RollBack() error {
	g := t.git.uncancellable()
	var problems []error
	for _, ref := range slices.Backward(t.Refs) {
		at, err := g.resolve(ref.Name)
		if err == nil && at == ref.To {
			err = g.moveRef(ref.Name, ref.To, ref.From)
		}
		problems = append(problems, err)
	}
	if t.Index.From != t.Index.To {
		problems = append(problems, g.rollBackIndex(t.Index))
	}
	for _, s := range t.Submodules {
		clone := g.in(g.path(s.Name))
		at, err := clone.resolve("HEAD")
		if err == nil && at == s.To {
			err = clone.do("checkout", "--quiet", "--detach", s.From)
		}
		problems = append(problems, err)
	}
	if err := t.unswapFiles(); err != nil {
		// The staging folder has the only copies of these files, so it stays.
		return errors.Join(append(problems, err, os.Remove(t.path))...)
	}
	return errors.Join(append(problems, t.close(t.Made))...)
}

func (g git) rollBackIndex(index move) error {
	staged, err := g.stagedTree()
	if err != nil || staged == index.From {
		return err
	}
	return g.do("read-tree", "-m", "-i", index.To, index.From)
}

// close removes the staging folder, a worktree if there is one, and the journal.
func (t *Transaction) close(w *event.Worktree) error {
	err := files.RemoveAll(t.git.path(t.Staging))
	if w != nil {
		err = errors.Join(err, t.git.destroy(w))
	}
	if removeErr := os.Remove(t.path); !errors.Is(removeErr, fs.ErrNotExist) {
		err = errors.Join(err, removeErr)
	}
	return err
}

// Recover settles the transactions that a crash left open. logged says whether the log has a receipt.
func (s Store) Recover(ctx context.Context, logged func(account string, receipt event.ID) (bool, error)) error {
	entries, _ := os.ReadDir(s.journals()) // Most profiles have no such folder.
	var problems []error
	for _, entry := range entries {
		t := &Transaction{path: filepath.Join(s.journals(), entry.Name())}
		if filepath.Ext(t.path) != ".json" {
			problems = append(problems, os.Remove(t.path))
			continue
		}
		if err := t.recover(ctx, logged); err != nil {
			problems = append(problems, fmt.Errorf("recovering the landing %s: %w", entry.Name(), err))
		}
	}
	return errors.Join(problems...)
}

func (t *Transaction) recover(ctx context.Context, logged func(string, event.ID) (bool, error)) error {
	text, err := safefile.ReadFile(t.path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &t.journal); err != nil {
		return err
	}
	t.git = gitIn(ctx, t.Top, t.Env)
	done, err := logged(t.Account, t.Receipt)
	switch {
	case err != nil:
		return err
	case done:
		return t.Finish()
	}
	return t.RollBack()
}

// writeDurably replaces a private file, so that even a power cut leaves the old content or the new.
func writeDurably(path string, write func(*os.File) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "unfinished-")
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	flush(filepath.Dir(path))
	return nil
}

// flush asks for a file or folder to be written to disk. Not every system can do that for every kind.
func flush(path string) {
	if file, err := os.Open(path); err == nil { //nolint:forbidigo // It is a folder, or a file that this package has just made.
		_ = file.Sync()
		file.Close()
	}
}
