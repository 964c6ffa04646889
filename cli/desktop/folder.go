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

// describeFolder resolves a path as a person typed it.
func describeFolder(ctx context.Context, c *client.Client, request folderRequest) (view folderView, err error) {
	if c.Machine() != "" {
		return describeFarFolder(ctx, c, request)
	}
	path := expandHome(request.Path)
	if request.Complete {
		parent, start := filepath.Split(path)
		entries, _ := os.ReadDir(parent) // half a path suggests nothing
		for _, entry := range entries {
			rest, matches := strings.CutPrefix(entry.Name(), start)
			if matches && entry.IsDir() && (start != "" || rest[0] != '.') && len(view.Folders) < maxSuggestions {
				view.Folders = append(view.Folders, request.Path+rest)
			}
		}
		return view, nil
	}
	view.Path, err = filepath.Abs(path)
	if err != nil {
		return view, err
	}
	if info, err := os.Stat(view.Path); err != nil || !info.IsDir() {
		return view, wire.Errorf(wire.NotFound, "there is no folder at %s", view.Path)
	}
	view.FolderInfo, err = client.Call(ctx, c, wire.InspectFolder, wire.FolderRequest{Folder: view.Path})
	return view, err
}

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")) {
		return home + path[1:]
	}
	return path
}

// describeFarFolder resolves a path on another machine, for which it has no suggestions.
func describeFarFolder(ctx context.Context, c *client.Client, request folderRequest) (view folderView, err error) {
	view.Path, err = c.Abs(request.Path)
	if err != nil || request.Complete {
		return view, err
	}
	view.FolderInfo, err = client.Call(ctx, c, wire.InspectFolder, wire.FolderRequest{Folder: view.Path})
	return view, err
}
