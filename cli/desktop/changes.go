package desktop

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"taskhost/cli/desktop/markup"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
)

type changesView struct {
	Files []changedFile     `json:"files"`
	Runs  []wire.ChangedRun `json:"runs,omitempty"`
	// Revision is for [wire.RevertRequest.At].
	Revision int64 `json:"revision,omitempty"`
	wire.Gaps
}

// changedFile is one file of a diff. In its HTML, every hunk begins with its header.
type changedFile struct {
	markup.File
	// Paths is what to revert: the file's absolute path, and its earlier one if it was renamed.
	Paths  []string `json:"paths"`
	Labels []string `json:"labels,omitempty"`
	Doubt  string   `json:"doubt,omitempty"`
	// Version changes when the diff of the file does.
	Version string `json:"version"`
}

// changes returns what a task or one of its runs did to files.
func changes(ctx context.Context, c *client.Client, request wire.DiffRequest) (changesView, error) {
	diff, err := client.Call(ctx, c, wire.Diff, request)
	view := changesView{Files: []changedFile{}, Runs: diff.Runs, Revision: diff.Revision, Gaps: diff.Gaps}
	// A file that something else changed between two of the task's changes has several stretches.
	stretches := map[string][]wire.FileDiff{}
	var paths []string
	for _, f := range diff.Files {
		if stretches[f.Path] == nil {
			paths = append(paths, f.Path)
		}
		stretches[f.Path] = append(stretches[f.Path], f)
	}
	for _, path := range paths {
		view.Files = append(view.Files, viewChangedFile(stretches[path], diff.Revision))
	}
	return view, err
}

func viewChangedFile(stretches []wire.FileDiff, revision int64) changedFile {
	first := stretches[0]
	file := changedFile{Paths: []string{first.Path}}
	var hunks, omitted, version strings.Builder
	added, removed := 0, 0
	for _, f := range stretches {
		added, removed = added+f.Added, removed+f.Removed
		if _, rest, found := strings.Cut(f.Patch, "\n@@ "); found {
			hunks.WriteString("@@ " + rest)
		}
		if f.Omitted != "" {
			omitted.WriteString(markup.Gap(f.Omitted))
			// There is no telling whether what is not shown has changed, so any change counts.
			version.WriteString(strconv.FormatInt(revision, 10))
		}
		if f.FromPath != "" {
			file.Paths = append(file.Paths, f.FromPath)
		}
		for _, label := range labelsOf(f) {
			if !slices.Contains(file.Labels, label) {
				file.Labels = append(file.Labels, label)
			}
		}
		file.Doubt = cmp.Or(file.Doubt, f.Doubt)
		version.WriteString(f.Patch + string(f.Exact))
	}
	file.File = markup.Diff(first.Name, hunks.String())
	if header, _, found := strings.Cut(hunks.String(), "\n"); found {
		file.HTML = markup.Gap(header) + file.HTML + omitted.String()
	} else if omitted.Len() > 0 {
		file.HTML = omitted.String()
	}
	file.Added, file.Removed, file.Version = added, removed, event.Hash([]byte(version.String()))
	return file
}

// labelsOf says what kind of change a file had, beyond the lines in it.
func labelsOf(f wire.FileDiff) []string {
	status := map[string][]string{wire.FileAdded: {"new"}, wire.FileDeleted: {"deleted"}, wire.FileRenamed: {"renamed from " + f.From}}
	return append(status[f.Status], f.Traits()...)
}
