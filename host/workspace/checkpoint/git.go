package checkpoint

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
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
	"taskhost/host/sandbox/proc"
	"taskhost/host/workspace/git"
	"taskhost/host/workspace/ignore"
)

// gitLimit bounds the wait for one answer from git.
const gitLimit = 30 * time.Second

// repository is the git checkout in which a tree lies.
type repository struct {
	top         string
	prefix      string // the tree's path from top, with a slash at the end; empty for top itself
	own, shared string // as [ignore.GitFolders] gives them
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
	r.own, r.shared = ignore.GitFolders(top)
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
	return r.git(ctx).Find("config", "--get-regexp", `^core\.(autocrlf|attributesfile)$|^remote\..*\.promisor$`) != ""
}

// findConverted says of each file whether its object is missing or has another size. Git's conversions all change the size.
func (r *repository) findConverted(ctx context.Context, index gitIndex) []bool {
	var names []byte
	for _, f := range index {
		names = append(hex.AppendEncode(names, []byte(f.object)), '\n')
	}
	answers := r.git(ctx).Input(string(names)).Output("cat-file", "--buffer", "--batch-check=%(objectsize)")
	converted := make([]bool, len(index))
	for i, f := range index {
		var size string
		size, answers, _ = strings.Cut(answers, "\n")
		converted[i] = size != strconv.Itoa(int(f.size))
	}
	return converted
}

// openObjects tries to read one object from git, and returns a nil reader if that fails.
// converted is nil if git converts no file.
func (r *repository) openObjects(ctx context.Context, index gitIndex) (objects *objectReader, converted []bool) {
	limited, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	if r.mayConvert(limited, index) {
		converted = r.findConverted(limited, index)
	}
	for i, f := range index {
		if f.mode.Type() != event.RegularFile || f.size == 0 || f.size > maxFileSize || converted != nil && converted[i] {
			continue
		}
		objects = &objectReader{repository: r}
		if _, err := objects.read(ctx, f.object); err != nil {
			objects.stop()
			break
		}
		return objects, converted
	}
	return nil, nil
}

// objectReader reads objects through one git process, so that a step does not wait for git to start.
type objectReader struct {
	repository *repository
	process    *proc.Process
	answers    *bufio.Reader
}

func (o *objectReader) start(ctx context.Context) error {
	if o.process != nil {
		return nil
	}
	c := o.repository.git(ctx).Command("cat-file", "--batch")
	c.Piped = true
	process, err := proc.Start(ctx, c)
	if err != nil {
		return err
	}
	o.process, o.answers = process, bufio.NewReader(process.Stdout)
	return nil
}

// read returns an object by its raw hash. After a failure the next call has a new process.
func (o *objectReader) read(ctx context.Context, object string) ([]byte, error) {
	if err := o.start(ctx); err != nil {
		return nil, err
	}
	patience := time.AfterFunc(gitLimit, o.process.Kill)
	defer patience.Stop()
	name := hex.EncodeToString([]byte(object))
	_, _ = io.WriteString(o.process.Stdin, name+"\n") // if git has gone, the read fails
	header, _ := o.answers.ReadString('\n')
	if header == name+" missing\n" {
		return nil, fmt.Errorf("git has no object %s", name)
	}
	size, err := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(header, name+" blob ")))
	if err == nil && size >= 0 && size <= maxFileSize {
		data := make([]byte, size+1)
		_, err = io.ReadFull(o.answers, data)
		if err == nil && o.repository.hash(data[:size]) == object {
			return data[:size], nil
		}
	}
	o.stop()
	return nil, fmt.Errorf("git could not give object %s", name)
}

// stop ends the process, if there is one. o may be nil.
func (o *objectReader) stop() {
	if o == nil || o.process == nil {
		return
	}
	_ = o.process.Stdin.Close()
	o.process.Kill()
	_ = o.process.Stdout.Close()
	o.process = nil
}
