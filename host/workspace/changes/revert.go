package changes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

// Writer is how a revert reaches the log and the checkpoints.
type Writer interface {
	// Append commits events to the task's log. They are on disk when it returns.
	Append(data ...event.Data) error
	// Expect announces what a path is about to hold. The mode is zero for a removal.
	Expect(path string, mode event.FileMode, data []byte)
	// MarkRevert has the next host clear up beside these files, if this one dies before done is called.
	MarkRevert(paths []string) (done func(), err error)
}

// Revert answers a [wire.RevertRequest]. The caller keeps the task and its
// delegates from running meanwhile. If the result names a revert, the caller then
// ends it by logging [Ending].
func (t *Task) Revert(ctx context.Context, req wire.RevertRequest, w Writer) (wire.RevertResult, error) {
	s, err := t.selectChanges(req.Changes, false)
	if err != nil {
		return wire.RevertResult{}, err
	}
	if req.At != 0 && req.At != s.version {
		return wire.RevertResult{}, wire.Errorf(wire.Conflict, "the task has changed files since this revert was shown; nothing was reverted")
	}
	plan, err := t.plan(ctx, s, req)
	if err != nil {
		return wire.RevertResult{}, err
	}
	result := wire.RevertResult{Revision: s.version, Files: listPlan(plan), Plan: digest(plan), Gaps: s.boundedGaps()}
	if req.Plan != "" && req.Plan != result.Plan {
		return wire.RevertResult{}, wire.Errorf(wire.Conflict, "files have changed since this revert was shown; nothing was reverted")
	}
	if req.DryRun || len(plan) == 0 {
		return result, nil
	}
	var paths []string
	for _, u := range plan {
		paths = append(paths, u.path)
	}
	done, err := w.MarkRevert(paths)
	if err != nil {
		return wire.RevertResult{}, wire.Errorf(wire.Conflict, "nothing was reverted: %v", err)
	}
	defer done()
	result.Revert = cmp.Or(req.Receipt, event.NewID())
	r := &restorer{Task: t, writer: w, id: result.Revert, sync: len(plan) <= maxSynced}
	if err := r.carryOut(plan); err != nil {
		return wire.RevertResult{}, wire.Errorf(wire.Conflict, "%v\nonly some files were reverted; run the revert again for the rest", err)
	}
	return result, nil
}

func (t *Task) plan(ctx context.Context, s *selection, req wire.RevertRequest) ([]*undo, error) {
	if req.Hunk != 0 {
		plan, whole, err := t.planHunk(ctx, s, req)
		if !whole {
			return plan, err
		}
	}
	return t.newPlanner(req.Force).plan(s)
}

// Ending returns the event that ends a revert.
func Ending(result wire.RevertResult) *event.FilesReverted {
	ending := &event.FilesReverted{Revert: result.Revert}
	for _, f := range result.Files {
		ending.Files.Add(f.Name)
	}
	return ending
}

// Reverted returns the answer that a finished revert gave, as far as the log has it.
func (t *Task) Reverted(revert event.ID) (wire.RevertResult, error) {
	s, err := t.selectChanges(wire.Changes{Run: revert.String()}, true)
	if err != nil {
		return wire.RevertResult{}, err
	}
	var done []*undo
	for _, f := range s.files {
		done = append(done, &undo{file: f, now: f.first().start.fingerprint, target: f.last().end})
	}
	return wire.RevertResult{Revert: revert, Revision: s.version, Files: listPlan(done)}, nil
}

// listPlan lists a plan's files, and those of its folders that hold none of its other paths.
func listPlan(plan []*undo) []wire.RevertedFile {
	parents := map[string]bool{}
	for _, u := range plan {
		parents[filepath.Dir(u.path)] = true
	}
	list := []wire.RevertedFile{}
	for _, u := range plan {
		isFolder := u.target.is(event.Folder) || !u.target.exists() && u.now.is(event.Folder)
		if !isFolder || !parents[u.path] {
			list = append(list, wire.RevertedFile{
				Path: printable(u.path), Name: printable(u.name), Removed: !u.target.exists(), Folder: isFolder, Doubt: explain(u.doubt),
			})
		}
	}
	return list
}

// digest identifies a plan, so that a revert can check that it is the one that a person agreed to.
func digest(plan []*undo) string {
	sum := sha256.New()
	for _, u := range plan {
		fmt.Fprintf(sum, "%q %v %v\n", u.path, u.now, u.target.fingerprint)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
