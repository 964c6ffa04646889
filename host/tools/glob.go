package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"taskhost/eventlog/event"
	"taskhost/host/permission"
	"taskhost/host/tools/search"
	"taskhost/host/workspace/files"
	"taskhost/host/workspace/ignore"
)

const (
	globLimit = 500
	maxFound  = 5000 // the highest limit of a search
)

type globArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path"`
	Limit   count  `json:"limit"`
}

func (b *Box) glob(args globArgs) (Action, error) {
	if args.Pattern == "" {
		return Action{}, required("pattern")
	}
	return b.searching("Find "+args.Pattern, args.Path, args.Pattern, func(_ context.Context, in listing) (string, error) {
		names := make([]string, min(len(in.files), cmp.Or(int(args.Limit), globLimit), maxFound))
		for i := range names {
			names[i] = in.prefix + in.files[i].Name
		}
		text, fitted := fit(names, "No files match.")
		if fitted < len(in.files) {
			text = addLine(text, fmt.Sprintf("[%d more match. Narrow the pattern.]", len(in.files)-fitted))
		}
		return text, nil
	})
}

// listing is the files that a search covers. The model is shown each file's name after the prefix.
type listing struct {
	root, prefix string
	files        []search.Entry
}

// searching is the action of a tool that looks through the files at path which match glob.
func (b *Box) searching(title, path, glob string, look func(context.Context, listing) (string, error)) (Action, error) {
	if strings.HasPrefix(glob, "!") {
		return Action{}, errors.New(`a glob cannot leave files out; name those to include, and write \! for a name that starts so`)
	}
	if path != "" {
		title += " in " + path
	}
	// A glob's leading folders are part of the place, so the fence sees them and the walk starts there.
	glob = filepath.ToSlash(glob)
	if strings.Contains(glob, "/") {
		base, rest := doublestar.SplitPattern(glob)
		glob = "./" + cmp.Or(rest, "*")
		if filepath.IsAbs(base) {
			path = ""
		}
		path = filepath.Join(path, base)
	}
	f, err := b.Locate(cmp.Or(path, "."))
	if err != nil {
		return Action{}, err
	}
	return Action{
		ToolDetail: event.ToolDetail{Title: title, Category: "search"},
		Need:       permission.Need{Read: f},
		Run: func(ctx context.Context, _ string) (Result, error) {
			in, err := b.list(ctx, f, glob)
			if errors.Is(err, fs.ErrNotExist) {
				err = b.missing(f)
			}
			if err != nil {
				return Result{}, err
			}
			text, err := look(ctx, in)
			return Result{Output: text}, err
		},
	}, nil
}

func (b *Box) list(ctx context.Context, f *files.File, glob string) (listing, error) {
	info, err := os.Stat(f.Path)
	if err != nil {
		return listing{}, files.Error(f.Name, err)
	}
	if !info.IsDir() {
		folder, name := filepath.Split(f.Path)
		return listing{folder, strings.TrimSuffix(f.Name, name), []search.Entry{{Name: name, Regular: info.Mode().IsRegular()}}}, nil
	}
	tree := search.Tree{Sources: ignore.Sources{Root: f.Path, Project: f.Root, Env: b.currentCaller().Env}, Glob: glob, Skip: b.hiddenPaths()}
	in := listing{root: f.Path, prefix: strings.TrimPrefix(strings.TrimSuffix(f.Name, "/")+"/", "./")}
	in.files, err = search.Files(ctx, tree)
	for _, hidden := range tree.Skip {
		if name, below := files.Below(f.Path, hidden); below {
			in.files = slices.DeleteFunc(in.files, func(e search.Entry) bool { return e.Name == filepath.ToSlash(name) })
		}
	}
	return in, err
}

// fit joins as many lines as a result has room for, and says how many. With no lines, the text is none.
func fit(lines []string, none string) (string, int) {
	n := 0
	for size := 0; n < len(lines) && size < pageBytes; n++ {
		size += len(lines[n]) + 1
	}
	return cmp.Or(strings.Join(lines[:n], "\n"), none), n
}
