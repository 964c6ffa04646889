package desktop

import (
	"context"

	"taskhost/cli/desktop/markup"
	"taskhost/host/client"
	"taskhost/host/wire"
)

type changesView struct {
	Files []markup.File `json:"files"`
	// Unrecorded counts the steps that may have changed other files.
	Unrecorded int `json:"unrecorded,omitempty"`
}

// changes returns all that a task did to files.
func changes(ctx context.Context, c *client.Client, request wire.DiffRequest) (changesView, error) {
	diff, err := client.Call(ctx, c, wire.Diff, request)
	view := changesView{Files: []markup.File{}, Unrecorded: len(diff.Unrecorded)}
	for _, changed := range diff.Files {
		file := markup.Diff(changed.Name, changed.Patch)
		if changed.Omitted != "" {
			file = markup.File{Path: changed.Name, Added: changed.Added, Removed: changed.Removed, HTML: markup.Gap(changed.Omitted)}
		}
		view.Files = append(view.Files, file)
	}
	return view, err
}
