package desktop

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/natefinch/atomic"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/client"
	"taskhost/host/jsonfile"
	"taskhost/host/wire"
)

// Drafts are kept in the profile, so that they outlast the window. The browser's storage is
// tied to a port, which changes with each launch and may then be used by another program.
// A draft is a folder that holds draftFile and, named by their hashes, its images.
const draftFile = "draft.json"

// draft is what a composer holds.
type draft struct {
	writing
	// Sends is the page's record of its last attempt to send. While that is Unsettled, it may have arrived.
	Sends     json.RawMessage `json:"sends"`
	Unsettled bool            `json:"unsettled"`
	// Next is what was written after that attempt began.
	Next    *writing     `json:"next,omitempty"`
	Version draftVersion `json:"version,omitzero"`
}

type writing struct {
	Text   string        `json:"text"`
	Blocks []event.Block `json:"blocks"`
}

// draftVersion names a draft by the window that wrote it, and by a count of that window's changes.
type draftVersion struct {
	Writer string `json:"writer"`
	Count  int    `json:"count"`
}

type draftRequest struct {
	Key     string `json:"key"`     // a task, or a view that starts one
	Account string `json:"account"` // the one that the window shows, which may no longer be active
	Draft   *draft `json:"draft"`   // to keep; nil discards it
	// Base is the stored version that the window last saw, and Version is the one that it writes.
	Base    draftVersion `json:"base"`
	Version draftVersion `json:"version"`
	// A closing window can send only 64 KiB. So the text may leave out this many bytes
	// at its start and its end, which are as in the stored text.
	SameStart int `json:"same_start,omitzero"`
	SameEnd   int `json:"same_end,omitzero"`
}

// draftReply holds the stored draft. The reply to a request to keep a draft holds one
// only if another window has changed it, in which case nothing was written.
type draftReply struct {
	Stored *draft `json:"stored,omitempty"`
}

func draftFolder(c *client.Client, request draftRequest) (string, error) {
	if slices.Contains([]string{"task", "debug", "compare"}, request.Key) {
		// Two accounts' names may differ only in case, which some file systems ignore.
		return ownDrafts(c, fmt.Sprintf("%s-%x", request.Key, request.Account)), nil
	}
	task, err := taskIn(request.Key)
	return ownDrafts(c, task.String()), err
}

// ownDrafts returns the client's folder for the draft of this name. A device has
// a subfolder, so that it cannot put a command into the owner's composer.
func ownDrafts(c *client.Client, name string) string {
	folder := c.Profile().Draft(name)
	if link, _ := c.Link(); link.Host.Device != nil {
		return filepath.Join(folder, link.Host.Device.ID.String())
	}
	return folder
}

// keepDraft stores a draft, unless that would overwrite another window's. It works with the host gone, too.
func (d *Desktop) keepDraft(_ context.Context, c *client.Client, request draftRequest) (draftReply, error) {
	folder, err := draftFolder(c, request)
	if err != nil {
		return draftReply{}, err
	}
	d.drafting.Lock()
	defer d.drafting.Unlock()
	stored, err := d.readDraft(folder)
	if err != nil {
		return draftReply{}, err
	}
	storedText := ""
	if stored != nil {
		ownWindow := stored.Version.Writer == request.Version.Writer
		if ownWindow && stored.Version.Count > request.Version.Count {
			return draftReply{}, nil // a later request overtook this one
		}
		if !ownWindow && stored.Version != request.Base {
			return draftReply{stored}, nil
		}
		storedText = stored.Text
	}
	if min(request.SameStart, request.SameEnd) < 0 || request.SameStart+request.SameEnd > len(storedText) {
		return draftReply{}, wire.Errorf(wire.Conflict, "the stored draft is shorter than the text that was left out")
	}
	if kept := request.Draft; kept != nil {
		kept.Text = storedText[:request.SameStart] + kept.Text + storedText[len(storedText)-request.SameEnd:]
		kept.Version = request.Version
	}
	defer d.draftsChanged.Announce()
	return draftReply{}, d.writeDraft(folder, request.Draft)
}

func (d *Desktop) writeDraft(folder string, kept *draft) error {
	if kept == nil {
		return prune(folder, nil)
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	wanted := map[string]bool{draftFile: true}
	for _, block := range kept.attachments() {
		if block.Payload == nil {
			continue
		}
		wanted[block.Payload.Hash] = true
		// An image that is not held here came from an earlier message, so the task's log has it.
		image := d.images.get(block.Payload.Hash)
		if image != nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == image.Hash }) {
			if err := atomic.WriteFile(filepath.Join(folder, image.Hash), bytes.NewReader(image.Data)); err != nil {
				return err
			}
		}
	}
	if err := jsonfile.Save(filepath.Join(folder, draftFile), kept); err != nil {
		return err
	}
	return prune(folder, wanted)
}

// prune leaves only the wanted files, a review and the devices' subfolders in a draft's folder. If nothing is left, it removes the folder.
func prune(folder string, wanted map[string]bool) error {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	kept := 0
	for _, entry := range entries {
		if wanted[entry.Name()] || entry.Name() == reviewFile || entry.IsDir() {
			kept++
		} else {
			err = errors.Join(err, os.Remove(filepath.Join(folder, entry.Name())))
		}
	}
	if kept == 0 && err == nil {
		return os.Remove(folder)
	}
	return err
}

func (d *draft) attachments() []event.Block {
	if d.Next == nil {
		return d.Blocks
	}
	return slices.Concat(d.Blocks, d.Next.Blocks)
}

func (d *Desktop) keptDraft(_ context.Context, c *client.Client, request draftRequest) (draftReply, error) {
	folder, err := draftFolder(c, request)
	if err != nil {
		return draftReply{}, err
	}
	d.drafting.Lock()
	defer d.drafting.Unlock()
	stored, err := d.readDraft(folder)
	return draftReply{stored}, err
}

// readDraft returns a draft, or nil, and loads its images into d.images.
func (d *Desktop) readDraft(folder string) (*draft, error) {
	var stored *draft
	if err := jsonfile.Load(filepath.Join(folder, draftFile), &stored, "remove it to begin a new draft"); err != nil || stored == nil {
		return nil, err
	}
	// The first release wrote no version. Such a draft must still differ from none.
	stored.Version.Writer = cmp.Or(stored.Version.Writer, "unknown")
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.IsDir() || entry.Name() == draftFile || entry.Name() == reviewFile || d.images.get(entry.Name()) != nil {
			continue
		}
		data, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			return nil, err
		}
		d.images.put(event.NewPayload(data))
	}
	return stored, err
}
