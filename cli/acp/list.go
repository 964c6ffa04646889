package acp

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/wire"
)

func (s *server) list(h host, req acpv1.ListRequest) (any, error) {
	query := wire.ListRequest{After: req.Cursor}
	if req.Cwd != "" {
		var err error
		query.Project, err = folder(req.Cwd)
		if err != nil {
			return nil, err
		}
	}
	editors := query.Project
	if req.Cwd != "" && s.Far && s.Client.Folder != "" {
		query.Project, _ = h.Abs("") // It cannot fail for another machine.
	}
	page, err := call(h, wire.List, query)
	result := acpv1.ListResult{Sessions: make([]acpv1.SessionInfo, len(page.Tasks)), NextCursor: page.Next}
	for i, task := range page.Tasks {
		// An editor matches cwd against the path that it asked about, which may lead through a link.
		if req.Cwd != "" {
			task.Project = editors
		}
		result.Sessions[i] = acpv1.SessionInfo{
			SessionID: task.Task.String(), Cwd: task.Project, Title: task.Title, UpdatedAt: task.Updated.Format(time.RFC3339Nano),
		}
	}
	return result, err
}

// delete succeeds for a session that does not exist, as ACP asks.
func (s *server) delete(h host, req acpv1.SessionRequest) (any, error) {
	task, err := taskOf(req.SessionID)
	if err == nil {
		_, err = call(h, wire.Delete, wire.TaskRequest{Task: task})
	}
	if gone(err) {
		err = nil
	}
	return nil, err
}

func gone(err error) bool { return errors.Is(err, wire.NotFound) || errors.Is(err, wire.Deleted) }

func (s *server) setTitle(h host, req acpv1.Title) (any, error) {
	task, err := taskOf(req.SessionID)
	if err != nil {
		return nil, err
	}
	title := strings.Join(strings.Fields(req.Title), " ")
	if title == "" {
		return nil, invalid("the title is empty")
	}
	state, err := call(h, wire.Change, wire.ChangeRequest{Task: task, Title: title})
	return acpv1.Title{Title: state.Title}, err
}

// taskOf reads a session id.
func taskOf(session string) (event.ID, error) {
	if session == "" {
		return event.ID{}, invalid("sessionId is missing")
	}
	task, err := event.ParseID(session)
	if err != nil || task.IsZero() {
		return task, wire.Errorf(wire.NotFound, "there is no task %.40q", session)
	}
	return task, nil
}

// folder checks a folder's path. A relative one could mean the editor's folder or ours.
func folder(path string) (string, error) {
	if !filepath.IsAbs(path) {
		return "", invalid("a session's folder must be an absolute path, not %.200q", path)
	}
	return filepath.Clean(path), nil
}
