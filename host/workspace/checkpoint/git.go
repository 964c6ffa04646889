package checkpoint

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/gitdir"
	"taskhost/host/safefile"
	"taskhost/host/workspace/git"
)

// gitLimit bounds the wait for one answer from git.
const gitLimit = 30 * time.Second

// repository is the git checkout in which a tree lies.
type repository struct {
	top         string
	prefix      string // the tree's path from top, with a slash at the end; empty for top itself
	own, shared string // as [gitdir.Folders] gives them
	env         config.Env
	hashSize    int
	// The sizes of the reflogs of HEAD and of the stash, as last seen.
	headLog, stashLog int64
}

// findRepository returns nil if root lies in no checkout.
func findRepository(root string, env config.Env) *repository {
	top := gitdir.Top(root)
	if top == "" {
		return nil
	}
	r := &repository{top: top, env: env, hashSize: sha1.Size}
	r.own, r.shared = gitdir.Folders(top)
	if top != root {
		rest, _ := filepath.Rel(top, root) // top is above root
		r.prefix = filepath.ToSlash(rest) + "/"
	}
	settings, _ := safefile.ReadFile(filepath.Join(r.shared, "config"))
	if bytes.Contains(bytes.ToLower(settings), []byte("objectformat = sha256")) {
		r.hashSize = sha256.Size
	}
	r.headLog, r.stashLog = r.logSizes()
	return r
}

// isAt reports whether top is that of this checkout. A nil repository is at "".
func (r *repository) isAt(top string) bool { return r == nil && top == "" || r != nil && r.top == top }

// readIndex returns nil if there is none.
func (r *repository) readIndex() gitIndex {
	path := filepath.Join(r.own, "index")
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	data, _ := safefile.ReadFile(path)
	return parseIndex(data, r.hashSize, r.prefix, info.ModTime().UnixNano())
}

// hash returns the raw name under which git stores content.
func (r *repository) hash(data []byte) string {
	sum := sha1.New()
	if r.hashSize == sha256.Size {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "blob %d\x00", len(data))
	sum.Write(data)
	return string(sum.Sum(nil))
}

// git is for the few commands that only read objects. With no transport
// allowed, a partial clone cannot run a program to fetch one.
func (r *repository) git(ctx context.Context) git.Repo {
	return git.Open(ctx, r.top, r.env.With(map[string]string{"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_NO_REPLACE_OBJECTS": "1"}))
}

// mayConvert reports whether git could be storing other bytes than a file holds, or lack some of its objects.
func (r *repository) mayConvert(ctx context.Context, index gitIndex) bool {
	if r.prefix != "" || slices.ContainsFunc(index, func(f stagedFile) bool { return path.Base(f.path) == ".gitattributes" }) {
		return true
	}
	for _, path := range []string{
		filepath.Join(r.top, ".gitattributes"), filepath.Join(r.shared, "info", "attributes"), "/etc/gitattributes",
		filepath.Join(r.env.Get("HOME"), ".config", "git", "attributes"), filepath.Join(r.env.Get("XDG_CONFIG_HOME"), "git", "attributes"),
	} {
		if _, err := os.Lstat(path); err == nil {
			return true
		}
	}
	ctx, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	return r.git(ctx).Find("config", "--get-regexp", `^core\.(autocrlf|attributesfile)$|^remote\..*\.promisor$`) != ""
}

// sizes returns the size of each object as git states it, or some other text if git lacks it.
func (r *repository) sizes(ctx context.Context, objects []string) []string {
	var names []byte
	for _, object := range objects {
		names = append(hex.AppendEncode(names, []byte(object)), '\n')
	}
	ctx, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	answers := r.git(ctx).Input(string(names)).Output("cat-file", "--buffer", "--batch-check=%(objectsize)")
	sizes := make([]string, len(objects))
	copy(sizes, strings.Split(answers, "\n"))
	return sizes
}

// findUnusable says of each file whether it must be copied although git has it as it is. That is so if git
// lacks or converts it, and every conversion changes the size. It is also so for a few files outside
// git's packs, because only a pack can be held open: see [objectReader.holdPacks].
func (r *repository) findUnusable(ctx context.Context, index gitIndex) []bool {
	unusable := make([]bool, len(index))
	loose, files, size := r.looseObjects(), 0, 0
	for i, f := range index {
		if loose[f.object] && files < smallTreeFiles && size+int(f.size) <= smallTreeBytes {
			unusable[i], files, size = true, files+1, size+int(f.size)
		}
	}
	if r.mayConvert(ctx, index) {
		objects := make([]string, len(index))
		for i, f := range index {
			objects[i] = f.object
		}
		for i, size := range r.sizes(ctx, objects) {
			unusable[i] = unusable[i] || size != strconv.Itoa(int(index[i].size))
		}
	}
	return unusable
}

func (r *repository) objectsPath(names ...string) string {
	return filepath.Join(r.shared, "objects", filepath.Join(names...))
}

// looseObjects returns the raw names of the objects that have a file of their own.
func (r *repository) looseObjects() map[string]bool {
	loose := map[string]bool{}
	folders, _ := os.ReadDir(r.objectsPath())
	for _, folder := range folders {
		entries, _ := os.ReadDir(r.objectsPath(folder.Name()))
		for _, entry := range entries {
			if name, err := hex.DecodeString(folder.Name() + entry.Name()); err == nil {
				loose[string(name)] = true
			}
		}
	}
	return loose
}

// openObjects tries to read one object from git, and returns a nil reader if that fails. unusable is as [repository.findUnusable] gives it.
func (r *repository) openObjects(ctx context.Context, index gitIndex) (objects *objectReader, unusable []bool) {
	unusable = r.findUnusable(ctx, index)
	for i, f := range index {
		if f.mode.Type() != event.RegularFile || f.size == 0 || f.size > maxFileSize || unusable[i] {
			continue
		}
		objects = &objectReader{repository: r}
		if _, err := objects.read(ctx, f.object); err != nil {
			objects.stop()
			break
		}
		return objects, unusable
	}
	return nil, nil
}
