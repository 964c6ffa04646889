package host

import (
	"context"
	"path/filepath"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/host/workspace/blame"
	"taskhost/host/workspace/content"
	"taskhost/host/workspace/files"
)

// Blame says which task wrote each line of a file.
func (c Files) Blame(ctx context.Context, r wire.BlameRequest) (wire.BlameResult, error) {
	switch {
	case !filepath.IsAbs(r.Path):
		return wire.BlameResult{}, wire.Errorf(wire.Invalid, "%q is not an absolute path", r.Path)
	case len(r.Content) > wire.MaxBlameBytes:
		return wire.BlameResult{}, wire.Errorf(wire.TooLarge, "%s is larger than %d MiB", r.Path, wire.MaxBlameBytes>>20)
	case content.IsBinary(r.Content):
		return wire.BlameResult{}, wire.Errorf(wire.Invalid, "%s is a binary file, so it has no lines", r.Path)
	}
	caller, err := c.sender.caller()
	if err != nil {
		return wire.BlameResult{}, err
	}
	log := accountLog{c.host.log, c.epoch.account}
	return blame.Lines(ctx, log, caller.ToolEnv(), files.RealPath(c.host.worktrees.Folder()), files.RealPath(r.Path), r.Content)
}

// accountLog is the log as one account sees it: a [blame.Log].
type accountLog struct {
	*eventlog.Log
	account string
}

func (l accountLog) Changes(path string) ([]event.Event, error) {
	return l.FileChanges(l.account, path)
}

func (l accountLog) Paths(prefix, suffix string) ([]string, error) {
	return l.ChangedPaths(l.account, prefix, suffix)
}

// Read gives what can be read of a task that is damaged, and nothing of one that is gone or in another account.
func (l accountLog) Read(task event.ID, fn func(event.Event) error) error {
	account, err := l.Account(task)
	if err == nil && account == l.account {
		err = l.ReadMerged(task, 0, 0, fn)
	}
	if isUnreadable(err) {
		return nil
	}
	return err
}
