package tools

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/permission"
	"taskhost/host/workspace/files"
)

const bom = "\uFEFF"

type writeArgs struct {
	Path    string  `json:"path"`
	Content *string `json:"content"`
}

func (b *Box) write(args writeArgs) (Action, error) {
	if args.Content == nil {
		return Action{}, required("content")
	}
	return b.rewrite("Write", args.Path, event.Diff{New: *args.Content}, func(f *files.File, was textVersion) ([]byte, string, error) {
		data := []byte(inStyleOf(was.Data, b.unmask(was, *args.Content)))
		switch {
		case !was.Exists():
			return data, "Created " + f.Name + ".", nil
		case bytes.Equal(data, was.Data):
			return data, f.Name + " already has this content.", nil
		case !b.current(f, was):
			return nil, "", stale(f)
		}
		return data, fmt.Sprintf("Replaced %s, which had %d bytes.", f.Name, len(was.Data)), nil
	})
}

// computeFunc returns a file's new content, and a report for the model.
type computeFunc func(*files.File, textVersion) (data []byte, report string, err error)

// rewrite is the action of a tool that computes a file's new content from its
// old. asked is the change as the call's arguments give it.
func (b *Box) rewrite(verb, path string, asked event.Diff, compute computeFunc) (Action, error) {
	f, err := b.Locate(path)
	if err != nil {
		return Action{}, err
	}
	attempt := func() (was textVersion, data []byte, report string, err error) {
		was, err = b.load(f)
		if err == nil {
			data, report, err = compute(f, was)
		}
		if err == nil {
			err = checkContent(f, was, data)
		}
		return was, data, report, err
	}
	action := Action{Need: permission.Need{Write: f}}
	action.Run = func(_ context.Context, call string) (Result, error) {
		was, data, report, err := attempt() // a question may have taken hours
		if err == nil {
			err = b.change(call, f, was, data, b.current(f, was))
		}
		if err != nil {
			return Result{}, err
		}
		return Result{Output: report}, nil
	}
	if f.Outside {
		action.ToolDetail = b.describeUnread(verb, f, asked)
		return action, nil
	}
	was, data, _, err := attempt()
	action.ToolDetail = b.describeChange(verb, f, was, data)
	return action, err
}

// inStyleOf gives content the byte-order mark and line endings of the text
// that it replaces, since the read tool shows neither.
func inStyleOf(old []byte, content string) string {
	if 2*bytes.Count(old, []byte("\r\n")) > bytes.Count(old, []byte("\n")) && !strings.Contains(content, "\r") {
		content = strings.ReplaceAll(content, "\n", "\r\n")
	}
	if bytes.HasPrefix(old, []byte(bom)) && !strings.HasPrefix(content, bom) {
		content = bom + content
	}
	return content
}
