package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"taskhost/host/sandbox/proc"
)

// objectReader reads objects through one git process, so that a step does not wait for git to start.
type objectReader struct {
	repository *repository
	process    *proc.Process
	answers    *bufio.Reader
	witness    stat // as it was when git last had every object: see [repository.witness]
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
	o.witness = cmp.Or(o.witness, o.repository.witness())
	o.holdPacks()
	return nil
}

// holdPacks asks for an object from each pack. Git then keeps the packs open,
// and can still give their objects after a command has deleted the repository.
func (o *objectReader) holdPacks() {
	const maxPacks, firstName = 100, 8 + 256*4 // The names follow a header and a table: see gitformat-pack(5).
	entries, _ := os.ReadDir(o.repository.objectsPath("pack"))
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return filepath.Ext(e.Name()) != ".idx" })
	for _, entry := range entries[:min(len(entries), maxPacks)] {
		if name := readPart(o.repository.objectsPath("pack", entry.Name()), firstName, int64(o.repository.hashSize)); name != "" {
			_, _ = o.ask(name) // A broken process is found by the next read.
		}
	}
}

// ask returns nil for an object that is missing or too large. An error means that the process is of no more use.
func (o *objectReader) ask(object string) ([]byte, error) {
	patience := time.AfterFunc(gitLimit, o.process.Kill)
	defer patience.Stop()
	_, _ = fmt.Fprintf(o.process.Stdin, "%x\n", object) // if git has gone, the read fails
	return readObject(o.answers)
}

// readObject reads "NAME missing", or "NAME TYPE SIZE" and the content. Each ends in a newline.
func readObject(answers *bufio.Reader) ([]byte, error) {
	header, err := answers.ReadString('\n')
	if err != nil || strings.HasSuffix(header, " missing\n") {
		return nil, err
	}
	size, err := strconv.ParseUint(header[strings.LastIndexByte(header, ' ')+1:len(header)-1], 10, 62)
	if err != nil {
		return nil, err
	} else if size > maxFileSize {
		_, err = io.CopyN(io.Discard, answers, int64(size)+1)
		return nil, err
	}
	data := make([]byte, size+1)
	_, err = io.ReadFull(answers, data)
	return data[:size], err
}

// read returns a file's content by its raw hash. If the process fails, the next call starts another.
func (o *objectReader) read(ctx context.Context, object string) ([]byte, error) {
	if err := o.start(ctx); err != nil {
		return nil, err
	}
	data, err := o.ask(object)
	if err != nil {
		o.stop()
	}
	if err != nil || data == nil || o.repository.hash(data) != object {
		return nil, fmt.Errorf("git could not give object %x", object)
	}
	return data, nil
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

// witness returns the state of a folder that git changes only when it collects garbage or makes the repository.
func (r *repository) witness() stat {
	info, err := lstat(r.objectsPath("info"))
	if err != nil {
		objects, _ := lstat(r.objectsPath()) // Some ways of copying a repository drop its empty folders.
		return stat{mode: objects.mode, inode: objects.inode}
	}
	return info
}

// copyWhatGitLost copies the files that only git held, once the repository has been removed, replaced or pruned.
func (s *scan) copyWhatGitLost() {
	o := s.objects
	if o == nil {
		return
	}
	now := o.repository.witness()
	if now == o.witness {
		return
	}
	var places []place
	var objects []string
	s.top.each(func(p place, e *entry) {
		if e.object != "" {
			places, objects = append(places, p), append(objects, e.object)
		}
	})
	lost := &scan{tree: s.tree, ctx: s.ctx, arrival: arrival{silent: true}}
	for i, size := range o.repository.sizes(s.ctx, objects) {
		if e := places[i].folder.entries[places[i].name]; size != strconv.FormatInt(e.size, 10) {
			lost.put(places[i], &entry{stat: e.stat})
		}
	}
	o.stop()
	o.witness, s.objects = now, nil // Without a reader, capture relies on no object.
	lost.capture(maxFirstCopy)
	s.changes = append(s.changes, lost.changes...)
	s.unsynced = s.unsynced || len(lost.changes) > 0
	if len(lost.changes) < len(places) {
		s.objects = o
		_ = o.start(s.ctx) // it is tried again when an object is needed
	}
}
