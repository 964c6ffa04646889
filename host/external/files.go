package external

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/permission"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
)

type fileRequest struct {
	Path    string  `json:"path"`
	Content *string `json:"content"`
	Line    int     `json:"line"` // from 1
	Limit   *int    `json:"limit"`
}

func (s *session) readFile(r fileRequest) (work, error) {
	return func(ctx context.Context) (any, error) {
		f, err := s.tools.Locate(r.Path)
		if err == nil {
			_, err = s.tools.Permit(ctx, "", permission.Need{Read: f})
		}
		if err != nil {
			return nil, err
		}
		text, err := s.tools.Read(f)
		if errors.Is(err, fs.ErrNotExist) {
			// Some agents look for these words, and not the code, before they create a file.
			return nil, rpc.Errorf(acpv1.CodeNotFound, "Resource not found: %s", r.Path)
		}
		text = skipLines(text, r.Line-1)
		if r.Limit != nil {
			text = text[:len(text)-len(skipLines(text, *r.Limit))]
		}
		return map[string]string{"content": text}, err
	}, nil
}

func skipLines(text string, n int) string {
	for ; n > 0 && text != ""; n-- {
		_, text, _ = strings.Cut(text, "\n")
	}
	return text
}

func (s *session) writeFile(r fileRequest) (work, error) {
	if r.Content == nil {
		return nil, rpc.Errorf(rpc.CodeInvalidParams, "a write needs content")
	}
	return func(ctx context.Context) (any, error) {
		f, err := s.tools.Locate(r.Path)
		if err != nil {
			return nil, err
		}
		a := s.act("write", s.tools.DescribeWrite(f, *r.Content), func(d event.ToolDetail) bool {
			return d.Category == "edit" && slices.Contains(pathsOf(d), r.Path)
		})
		_, err = s.begin(ctx, a, permission.Need{Write: f})
		if err == nil {
			err = s.tools.Write(a.id, f, *r.Content)
		}
		s.finish(a, err)
		return nil, err
	}, nil
}
