package desktop

import (
	"bytes"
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
	"taskhost/host/wire"
)

// Drafts outlast the window in the profile. The browser's storage will not do:
// it belongs to a port, which changes with each launch and passes to other programs.
// A draft is a folder that holds draftFile and, named by their hashes, its images.
const draftFile = "draft.json"

// draft is what a composer holds.
type draft struct {
	Text   string        `json:"text"`
	Blocks []event.Block `json:"blocks"`
	// The page's record of its last attempt to send.
	Sends     json.RawMessage `json:"sends"`
	Unsettled bool            `json:"unsettled"`
}

type draftRequest struct {
	Key   string `json:"key"`   // a task, or a view that starts one
	Draft *draft `json:"draft"` // to keep; nil discards it
}

func draftFolder(c *client.Client, key string) (string, error) {
	if slices.Contains([]string{"task", "debug", "compare"}, key) {
		link, _ := c.Link()
		// Two accounts' names may differ only in case, which some file systems ignore.
		return c.Profile().Draft(fmt.Sprintf("%s-%x", key, link.Host.Account)), nil
	}
	task, err := taskIn(key)
	return c.Profile().Draft(task.String()), err
}

// keepDraft works with the host gone, too.
func (d *Desktop) keepDraft(_ context.Context, c *client.Client, request draftRequest) (none wire.None, err error) {
	folder, err := draftFolder(c, request.Key)
	if err != nil {
		return none, err
	}
	d.drafting.Lock()
	defer d.drafting.Unlock()
	if request.Draft == nil {
		return none, os.RemoveAll(folder)
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return none, err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return none, err
	}
	wanted := map[string]bool{draftFile: true}
	for _, block := range request.Draft.Blocks {
		if block.Payload == nil {
			continue
		}
		wanted[block.Payload.Hash] = true
		// One that is not held came back from the queue, and is in the task's log.
		image := d.images.get(block.Payload.Hash)
		if image != nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == image.Hash }) {
			if err := atomic.WriteFile(filepath.Join(folder, image.Hash), bytes.NewReader(image.Data)); err != nil {
				return none, err
			}
		}
	}
	var text bytes.Buffer
	if err := encode(&text, request.Draft); err != nil {
		return none, err
	}
	if err := atomic.WriteFile(filepath.Join(folder, draftFile), &text); err != nil {
		return none, err
	}
	for _, entry := range entries {
		if !wanted[entry.Name()] {
			err = errors.Join(err, os.Remove(filepath.Join(folder, entry.Name())))
		}
	}
	return none, err
}

// keptDraft returns a draft, or nil, and holds its images again.
func (d *Desktop) keptDraft(_ context.Context, c *client.Client, request draftRequest) (kept *draft, err error) {
	folder, err := draftFolder(c, request.Key)
	if err != nil {
		return nil, err
	}
	d.drafting.Lock()
	defer d.drafting.Unlock()
	path := filepath.Join(folder, draftFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return kept, nil
	} else if err != nil {
		return nil, err
	} else if err := json.Unmarshal(text, &kept); err != nil {
		return nil, fmt.Errorf("cannot read the draft %s: %w", path, err)
	}
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.Name() != draftFile {
			data, err := os.ReadFile(filepath.Join(folder, entry.Name()))
			if err != nil {
				return nil, err
			}
			d.images.put(event.NewPayload(data))
		}
	}
	return kept, err
}
