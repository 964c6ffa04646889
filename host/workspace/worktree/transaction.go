package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/config"
	"taskhost/host/safefile"
	"taskhost/host/workspace/files"
	"taskhost/host/workspace/git"
)

// Transaction is a change to a checkout that has been made but can still be taken back.
//
// The event log decides whether it stands. A journal in the profile describes the
// change before it is made. The caller then logs an event under the transaction's
// receipt and calls [Transaction.Finish], or calls [Transaction.RollBack] if that
// fails. After a crash, [Store.Recover] does whichever the log calls for.
type Transaction struct {
	journal
	path string // of the journal
	git  git.Repo
	// prepare, if set, makes something that the journal already describes.
	prepare  func()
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

func (s Store) begin(r Request, g git.Repo) *Transaction {
	t := &Transaction{path: filepath.Join(s.journals(), r.Receipt.String()+".json"), git: g, announce: s.Announce}
	t.Account, t.Receipt, t.Top, t.Env = r.Account, r.Receipt, g.Dir, git.Essentials(r.Env)
	// Files are put in place by renaming, so the staging folder has to be on the same disk.
	t.Staging = ".taskhost-landing-" + r.Receipt.String()
	if info, err := os.Lstat(g.Path(".git")); err == nil && info.IsDir() {
		t.Staging = filepath.Join(".git", t.Staging)
	}
	return t
}

func (t *Transaction) record() error {
	return writeDurably(t.path, func(file *os.File) error { return json.NewEncoder(file).Encode(t.journal) })
}

// moveHead plans to move the checkout's branch and its index. Naming the branch,
// and not HEAD, keeps a rollback right after the person has switched branches.
func (t *Transaction) moveHead(from, to string, index merged) {
	t.Refs = []move{{t.git.Run("rev-parse", "--symbolic-full-name", "HEAD"), from, to}}
	t.Index = move{From: index.before, To: index.after}
}

// apply makes the change, or none of it. It does nothing if planning it has
// failed. Commits of submodules are fetched from the checkout at source.
func (t *Transaction) apply(files merged, source string) (err error) {
	if err := t.git.Err(); err != nil {
		return err
	}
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
		t.prepare()
	}
	if files.before != files.after {
		t.git.Fail(t.stage(files, source))
	}
	if err := t.git.Err(); err != nil {
		return err
	}
	t.Refs, t.Index = refs, index
	if err := t.record(); err != nil {
		return err
	}

	t.announceFiles()
	g := t.git.Regardless() // From here on a cancel must not stop it.
	g.Fail(t.swapFiles())
	for _, s := range t.Submodules {
		g.In(g.Path(s.Name)).Run("checkout", "--quiet", "--detach", s.To)
	}
	if t.Index.From != t.Index.To {
		g.Run("read-tree", "-m", "-i", t.Index.From, t.Index.To)
	}
	for _, ref := range t.Refs {
		moveRef(g, ref.Name, ref.From, ref.To)
	}
	return g.Err()
}

// moveRef changes a ref, provided that it is still where it is expected.
func moveRef(g git.Repo, name, from, to string) {
	if to == "" {
		g.Run("update-ref", "-d", name, from)
	} else {
		g.Run("update-ref", "-m", "taskhost land", name, to, from)
	}
}

// Finish completes a transaction whose event is in the log.
func (t *Transaction) Finish() error { return t.close(t.Finished) }

// RollBack takes back as much of a transaction as was done. Whatever somebody
// has changed again since then is left as it is.
func (t *Transaction) RollBack() error {
	var problems []error // One part's failure does not stop the others.
	for _, ref := range slices.Backward(t.Refs) {
		g := t.git.Regardless()
		if g.Resolve(ref.Name) == ref.To {
			moveRef(g, ref.Name, ref.To, ref.From)
		}
		problems = append(problems, g.Err())
	}
	g := t.git.Regardless()
	if t.Index.From != t.Index.To && g.StagedTree() != t.Index.From {
		g.Run("read-tree", "-m", "-i", t.Index.To, t.Index.From)
	}
	problems = append(problems, g.Err())
	for _, s := range t.Submodules {
		clone := g.In(g.Path(s.Name)).Regardless()
		if clone.Resolve("HEAD") == s.To {
			clone.Run("checkout", "--quiet", "--detach", s.From)
		}
		problems = append(problems, clone.Err())
	}
	if err := t.unswapFiles(); err != nil {
		// The staging folder has the only copies of these files, so it stays.
		return errors.Join(append(problems, err, os.Remove(t.path))...)
	}
	return errors.Join(append(problems, t.close(t.Made))...)
}

// close removes the staging folder, a worktree if there is one, and the journal.
func (t *Transaction) close(w *event.Worktree) error {
	err := files.RemoveAll(t.git.Path(t.Staging))
	if w != nil {
		err = errors.Join(err, destroy(t.git, w))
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
	t.git = git.Open(ctx, t.Top, t.Env)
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

// flush asks for files or folders to be written to disk. Not every system can do that for every kind.
// It asks for many at once, since a file system serves them with one write of its journal.
func flush(paths ...string) {
	const atOnce = 32
	for some := range slices.Chunk(paths, atOnce) {
		var syncing sync.WaitGroup
		for _, path := range some {
			syncing.Go(func() {
				if file, _, err := safefile.Open(path); err == nil {
					_ = file.Sync()
					file.Close()
				}
			})
		}
		syncing.Wait()
	}
}
