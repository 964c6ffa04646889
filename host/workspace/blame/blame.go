// Package blame says which task wrote each line of a file.
//
// It replays the logged changes to the file in order of time. Whatever differs
// between one change's result and the next one's start was done by someone
// else, and so was whatever differs from the file's present content.
package blame

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/wire"
	"taskhost/host/workspace/content"
	"taskhost/host/workspace/files"
)

// Log reads the tasks of one account.
type Log interface {
	// Changes returns the file.changed events of a path, oldest first.
	Changes(path string) ([]event.Event, error)
	// Paths lists the changed paths with a given start and end.
	Paths(prefix, suffix string) ([]string, error)
	Read(task event.ID, fn func(event.Event) error) error
	Payload(task event.ID, hash string) ([]byte, error)
}

// blamer answers one request.
type blamer struct {
	ctx       context.Context
	log       Log
	env       config.Env // for git
	worktrees string
	tasks     map[event.ID]*taskHistory
	// changes holds every change that may have written a line. An origin is an index into it, plus one.
	changes []event.Event

	cache  map[string][]byte // payloads by hash
	cached int               // their bytes
}

// Lines blames the content of the file at a real path. Tasks' worktrees lie in the folder worktrees.
func Lines(ctx context.Context, log Log, env config.Env, worktrees, path string, text []byte) (wire.BlameResult, error) {
	b := &blamer{ctx: ctx, log: log, env: env, worktrees: worktrees, tasks: map[event.ID]*taskHistory{}, cache: map[string][]byte{}}
	file, err := b.follow(path, text, time.Time{}, maxRenames)
	if err != nil {
		return wire.BlameResult{}, err
	}
	return b.describe(file.origins)
}

const separator = string(filepath.Separator)

// follow traces a checkout's file up to a text. at is when the file held that text, and zero stands for now.
func (b *blamer) follow(path string, text []byte, at time.Time, renames int) (*trackedFile, error) {
	changes, err := b.log.Changes(path)
	if err != nil {
		return nil, err
	}
	offers, err := b.worktreeOffers(path)
	if err != nil {
		return nil, err
	}
	file, earliest := newTrackedFile(), text
	if len(changes) > 0 {
		at = changes[0].Time
		earliest, _, _ = b.texts(changes[0].Task, changes[0].Data.(*event.FileChanged))
	}
	if renames > 0 {
		source, err := b.personsRename(path, earliest, at)
		if source != nil {
			file, err = b.follow(source.path, source.text, source.first, renames-1)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := b.applyAll(file, changes, offers, nil, renames); err != nil {
		return nil, err
	}
	file.editedOutside(text)
	return file, nil
}

// maxRenames is how many renames a file is followed back through.
const maxRenames = 32

// replay applies the changes to a path. If stop is not nil, it ends just before that change.
func (b *blamer) replay(path string, stop *event.Event, renames int) (*trackedFile, error) {
	changes, err := b.log.Changes(path)
	if err != nil {
		return nil, err
	}
	file := newTrackedFile()
	return file, b.applyAll(file, changes, nil, stop, renames)
}

func (b *blamer) applyAll(file *trackedFile, changes []event.Event, offers []offer, stop *event.Event, renames int) error {
	for _, e := range changes {
		if stop != nil && e.Receipt == stop.Receipt {
			break
		}
		for len(offers) > 0 && offers[0].at.Before(e.Time) {
			file.offer(offers[0].file, offers[0].landed)
			offers = offers[1:]
		}
		if err := b.apply(file, e, renames); err != nil {
			return err
		}
	}
	for _, o := range offers {
		file.offer(o.file, o.landed)
	}
	return nil
}

func (b *blamer) apply(file *trackedFile, e event.Event, renames int) error {
	change := e.Data.(*event.FileChanged)
	if change.Landing {
		return b.ctx.Err() // The worktree's own changes say which step wrote each line.
	}
	before, after, readable := b.texts(e.Task, change)
	if !readable || !change.Doubt.Likely() {
		return b.ctx.Err() // The next comparison takes it for someone else's edit.
	}
	file.editedOutside(before)
	if !change.Revert.IsZero() {
		file.reverted(after)
		return b.ctx.Err()
	}
	if change.Before == nil && change.After != nil && renames > 0 {
		task, err := b.task(e.Task)
		if err != nil {
			return err
		}
		if removal := task.renamedFrom(e); removal != nil {
			source, err := b.replay(removal.Data.(*event.FileChanged).Path, removal, renames-1)
			if err != nil {
				return err
			}
			source.editedOutside(after)
			file.become(source.lines, source.origins, event.Hash(after))
			return nil
		}
	}
	b.changes = append(b.changes, e)
	file.written(after, origin(len(b.changes)))
	return b.ctx.Err()
}

// texts returns both sides of a change, if they are text that the log shows.
func (b *blamer) texts(task event.ID, change *event.FileChanged) (before, after []byte, readable bool) {
	var sides [2][]byte
	for i, version := range []*event.FileVersion{change.Before, change.After} {
		if version == nil || version.Mode.Type() != event.RegularFile {
			continue
		}
		data, err := content.Shown(taskPayloads{b, task}, version)
		if err != nil || change.Private || content.IsBinary(data) {
			return nil, nil, false
		}
		sides[i] = data
	}
	return sides[0], sides[1], true
}

// taskPayloads reads one task's payloads through the request's cache.
type taskPayloads struct {
	*blamer
	task event.ID
}

// maxCached bounds the cache of payloads, in bytes.
const maxCached = 2 * wire.MaxBlameBytes

// Payload caches what it reads, because one version of a file shares most of its pieces with the next.
func (p taskPayloads) Payload(hash string) ([]byte, error) {
	if data, cached := p.cache[hash]; cached {
		return data, nil
	}
	data, err := p.log.Payload(p.task, hash)
	if err != nil {
		return nil, err
	}
	if p.cached > maxCached {
		clear(p.cache)
		p.cached = 0
	}
	p.cache[hash] = data
	p.cached += len(data)
	return data, nil
}

// offer is a worktree's copy of the file. No event records how its lines reach
// the checkout, so they are recognised when they turn up there.
type offer struct {
	file   *trackedFile
	at     time.Time // of its first change
	landed bool
}

// worktreeOffers finds the copies of a checkout's file that tasks changed in their worktrees, oldest first.
func (b *blamer) worktreeOffers(path string) ([]offer, error) {
	copies, err := b.log.Paths(b.worktrees+separator, separator+filepath.Base(path))
	if err != nil {
		return nil, err
	}
	var offers []offer
	for _, copied := range copies {
		checkout, same := strings.CutSuffix(path, separator+b.nameInWorktree(copied))
		if !same || copied == path {
			continue
		}
		o, err := b.offerOf(copied, checkout)
		if err != nil {
			return nil, err
		} else if o.file != nil {
			offers = append(offers, o)
		}
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return a.at.Compare(b.at) })
	return offers, nil
}

// offerOf returns an offer without a file if the worktree is of another checkout, or was discarded.
func (b *blamer) offerOf(path, checkout string) (offer, error) {
	changes, err := b.log.Changes(path)
	if err != nil || len(changes) == 0 {
		return offer{}, err
	}
	owner, err := b.task(changes[0].Task)
	if err == nil && !owner.parent.IsZero() {
		owner, err = b.task(owner.parent)
	}
	if err != nil {
		return offer{}, err
	}
	if !files.Holds(checkout, owner.repository) || !changes[len(changes)-1].Time.After(owner.discarded) {
		return offer{}, nil
	}
	file, err := b.replay(path, nil, maxRenames)
	return offer{file, changes[0].Time, owner.landed}, err
}

// describe returns the origin of each line. It reads only the tasks that wrote one of them.
func (b *blamer) describe(origins []origin) (wire.BlameResult, error) {
	result := wire.BlameResult{Lines: make([]int, len(origins)), Origins: []wire.Origin{}}
	numbers := map[origin]int{nobody: 0}
	for i, o := range origins {
		if _, known := numbers[o]; !known {
			change := b.changes[o-1]
			task, err := b.task(change.Task)
			if err != nil {
				return wire.BlameResult{}, err
			}
			result.Origins = append(result.Origins, task.describe(change))
			numbers[o] = len(result.Origins)
		}
		result.Lines[i] = numbers[o]
	}
	return result, nil
}
