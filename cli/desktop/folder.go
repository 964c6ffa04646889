package desktop

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"taskhost/host/client"
	"taskhost/host/wire"
)

const maxSuggestions = 50

type folderRequest struct {
	Path string `json:"path"`
	// Complete asks for the folders whose paths start with Path, which need not exist.
	Complete bool `json:"complete"`
}

type folderView struct {
	Path string `json:"path"`
	wire.FolderInfo
	Folders []string `json:"folders"`
}

// describeFolder resolves a path as a person typed it, or suggests ways to complete it.
// Only this machine's folders are suggested.
func describeFolder(ctx context.Context, c *client.Client, request folderRequest) (view folderView, err error) {
	path, near := request.Path, c.Machine() == ""
	if near {
		path = expandHome(path)
	}
	if request.Complete {
		if near {
			view.Folders = completions(request.Path, path)
		}
		return view, nil
	}
	view.Path, err = c.Abs(path)
	if err != nil {
		return view, err
	}
	if info, err := os.Stat(view.Path); near && (err != nil || !info.IsDir()) {
		return view, wire.Errorf(wire.NotFound, "there is no folder at %s", view.Path)
	}
	view.FolderInfo, err = client.Call(ctx, c, wire.InspectFolder, wire.FolderRequest{Folder: view.Path})
	return view, err
}

// completions returns the folders whose paths start with path, each spelt so that it starts as typed.
func completions(typed, path string) (folders []string) {
	parent, start := filepath.Split(path)
	entries, _ := os.ReadDir(parent) // A parent that cannot be read suggests nothing.
	for _, entry := range entries {
		rest, matches := strings.CutPrefix(entry.Name(), start)
		if matches && entry.IsDir() && (start != "" || rest[0] != '.') && len(folders) < maxSuggestions {
			folders = append(folders, typed+rest)
		}
	}
	return folders
}

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")) {
		return home + path[1:]
	}
	return path
}
