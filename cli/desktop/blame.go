package desktop

import (
	"context"
	"path/filepath"
	"strings"

	"taskhost/cli/blame"
	"taskhost/cli/desktop/markup"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
)

// maxBlamedLines is how much of a file the page gets.
const maxBlamedLines = 5000

type blameRequest struct {
	Task event.ID `json:"task"`
	Path string   `json:"path"` // absolute, or from the task's folder
}

type blameView struct {
	Origins   []wire.Origin `json:"origins"`
	Stretches []stretch     `json:"stretches"`
	More      int           `json:"more,omitempty"` // how many lines are left out at the end
}

// stretch is a run of lines with one origin.
type stretch struct {
	Origin int    `json:"origin"` // as in [wire.BlameResult.Lines]
	HTML   string `json:"html"`
}

// blameFile returns the lines of a file as it is now, with the steps that wrote them.
func blameFile(ctx context.Context, c *client.Client, request blameRequest) (view blameView, err error) {
	if c.Machine() != "" {
		return view, wire.Errorf(wire.Invalid, "the file is on %s; run taskhost blame there", c.Machine())
	}
	if !filepath.IsAbs(request.Path) {
		snapshot, err := client.Call(ctx, c, wire.GetSnapshot, wire.SnapshotRequest{Task: request.Task})
		if err != nil {
			return view, err
		}
		request.Path = filepath.Join(snapshot.State.Folder, request.Path)
	}
	file, err := blame.Read(request.Path)
	if err != nil {
		return view, err
	}
	result, err := client.Call(ctx, c, wire.Blame, file)
	if err != nil {
		return view, err
	}
	lines := blame.Lines(file.Content, result)
	view.Origins, view.More = result.Origins, max(len(lines)-maxBlamedLines, 0)
	var html strings.Builder
	for i, line := range lines[:len(lines)-view.More] {
		html.WriteString(markup.Line(request.Path, line.Line, line.Text))
		if i+1 == len(lines)-view.More || lines[i+1].Origin != line.Origin {
			view.Stretches = append(view.Stretches, stretch{result.Lines[i], html.String()})
			html.Reset()
		}
	}
	return view, nil
}
