package host

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/sahilm/fuzzy"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/secret"
	"taskhost/host/tools/search"
	"taskhost/host/wire"
	"taskhost/host/workspace/files"
	"taskhost/host/workspace/ignore"
	"taskhost/projections"
)

// stateAt returns the state of the task at a place, and the caller. For a mere folder, the state holds only that folder.
func (c *Client) stateAt(place wire.Place) (*projections.State, config.Caller, error) {
	caller, err := c.sender.callerNow()
	if err != nil {
		return nil, caller, err
	}
	if !place.Task.IsZero() {
		state, err := c.stateOf(place.Task)
		if err == nil && state.Worktree != nil && state.Worktree.Pending {
			// Until the worktree is made, the checkout shows what it will hold.
			checkout := *state
			checkout.Folder, state = state.Worktree.Repository, &checkout
		}
		return state, caller, err
	}
	folder := cmp.Or(place.Folder, c.folder)
	return &projections.State{Folder: folder}, caller, cmp.Or(c.checkDeviceFolder(folder), checkFolders(folder))
}

// FindFiles matches a few letters against the paths of a folder's files.
func (c Files) FindFiles(ctx context.Context, r wire.FindFilesRequest) (wire.FindFilesResult, error) {
	result := wire.FindFilesResult{Paths: []string{}}
	if len(r.Query) > wire.MaxQueryBytes {
		return result, wire.Errorf(wire.TooLarge, "the query is %d bytes; the limit is %d", len(r.Query), wire.MaxQueryBytes)
	}
	state, caller, err := c.stateAt(r.Place)
	if err != nil {
		return result, err
	}
	root := files.RealPath(state.Folder)
	tree := search.Tree{Sources: ignore.Sources{Root: root, Env: caller.Env}, Skip: files.RealPaths(caller.DataDir, caller.ConfigDir)}
	entries, err := search.Files(ctx, tree)
	if err != nil {
		return result, err
	}
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = entry.Name
	}
	matches := fuzzy.FindNoSort(r.Query, paths)
	if r.Query == "" {
		// With nothing typed yet, the files at the top are the likeliest.
		for _, path := range paths {
			matches = append(matches, fuzzy.Match{Str: path, Score: -strings.Count(path, "/")})
		}
	}
	slices.SortFunc(matches, func(a, b fuzzy.Match) int { return cmp.Or(b.Score-a.Score, strings.Compare(a.Str, b.Str)) })
	for _, match := range matches[:min(len(matches), cmp.Or(pageSize(r.Limit), defaultPage))] {
		result.Paths = append(result.Paths, match.Str)
	}
	return result, nil
}

// Commands lists the slash commands of the engine that would run a prompt.
func (c Tasks) Commands(_ context.Context, r wire.CommandsRequest) (wire.CommandsResult, error) {
	result := wire.CommandsResult{Commands: []event.Command{}}
	state, caller, err := c.stateAt(r.Place)
	if err != nil {
		return result, err
	}
	// An engine that cannot run is reported by Settings and by the send.
	o, _ := c.host.resolve(caller, state.OptionsWith(r.Options), event.MessagePrompt)
	if builtin, ok := c.host.opts.Builtin.(engine.Commander); ok && o.Engine == event.EngineBuiltin {
		result.Commands = builtin.Commands(caller, state.Folder)
	}
	for _, logged := range state.Commands {
		listed := slices.ContainsFunc(result.Commands, func(c event.Command) bool { return c.Name == logged.Name })
		if !listed && o.Engine == state.Options.Engine {
			result.Commands = append(result.Commands, logged)
		}
	}
	return result, nil
}

// Prompts returns what people last sent to a project's tasks.
func (c Reader) Prompts(ctx context.Context, r wire.PromptsRequest) (wire.PromptsResult, error) {
	const longest = 10000 // a longer one was not typed
	result, limit := wire.PromptsResult{Prompts: []string{}}, cmp.Or(pageSize(r.Limit), defaultPage)
	tasks, _, err := c.host.log.List(eventlog.Filter{Account: c.epoch.account, Project: project(r.Project), Limit: limit})
	if err != nil {
		return result, err
	}
	seen := map[string]bool{}
	for _, t := range tasks {
		if !t.Parent.IsZero() || ctx.Err() != nil || len(result.Prompts) == limit {
			continue
		}
		messages, _ := c.host.log.LatestMessages(t.Task, limit) // a task that is damaged or just deleted has none
		for _, m := range messages {
			typed := projections.Message{Type: m.Type, Blocks: m.Blocks}.Typed()
			if typed != "" && len(typed) <= longest && !seen[typed] && len(result.Prompts) < limit {
				seen[typed], result.Prompts = true, append(result.Prompts, typed)
			}
		}
	}
	return result, ctx.Err()
}

// compose finishes a prompt that is about to be admitted. It refuses an unknown
// slash command, and attaches the files that the prompt mentions.
func (c Messages) compose(ctx context.Context, r wire.SendRequest, m *event.MessageAdmitted) error {
	if m.Type != event.MessagePrompt && m.Type != event.MessageSteer {
		return nil
	}
	place := wire.Place{Task: r.Task, Folder: r.New.Folder}
	if name := engine.CommandName(projections.Message{Type: m.Type, Blocks: m.Blocks}); name != "" {
		offered, err := Tasks(c).Commands(ctx, wire.CommandsRequest{Place: place, Options: m.Options})
		if err := cmp.Or(err, engine.CheckCommand(name, offered.Commands)); err != nil {
			return err
		}
	}
	if len(r.Mentions) == 0 {
		return nil
	}
	state, caller, err := c.stateAt(place)
	if err != nil {
		return err
	}
	if r.Task.IsZero() {
		state.Folders = r.New.Folders
	}
	m.Blocks = unmentioned(m.Blocks) // A message that was taken back to be edited may still have its old attachments.
	mask := secret.Known(caller, state)
	for _, path := range r.Mentions[:min(len(r.Mentions), wire.MaxBlocks)] {
		block, found := mentioned(state, caller, path)
		block.Text, block.Mentioned = mask.Text(block.Text), true
		if found && !slices.ContainsFunc(m.Blocks, func(b event.Block) bool { return b.Name == block.Name && b.URI == block.URI }) {
			m.Blocks = append(m.Blocks, block)
		}
	}
	return checkMessage(m)
}

// The largest files whose content a mention attaches.
const maxMentionedText, maxMentionedImage = 256 << 10, 8 << 20

// mentioned returns the block for an @path, if there is such a file. Only a
// text or an image in the task's folders is attached whole. Anything else is
// only named, so the engine reads it under the usual permissions.
func mentioned(state *projections.State, caller config.Caller, path string) (event.Block, bool) {
	// The mention may end a sentence.
	for _, path := range []string{path, strings.TrimRight(path, ".,;:!?)'")} {
		f, err := files.Locate(state, caller, path)
		if err != nil {
			continue
		}
		file, info, err := f.Open()
		if err != nil {
			continue
		}
		block := wire.Link(f.Path)
		if !f.Outside && !info.IsDir() {
			data, err := io.ReadAll(io.LimitReader(file, maxMentionedImage+1))
			whole := wire.Attachment(f.Path, data)
			text, image := whole.Text != "" && len(data) <= maxMentionedText, whole.Type == event.BlockImage && len(data) <= maxMentionedImage
			if err == nil && (text || image) {
				block = whole
			}
		}
		_ = file.Close() // it was only read
		block.Name = f.Name
		return block, true
	}
	return event.Block{}, false
}

// unmentioned leaves out the blocks that the host attached, whose files may have changed since.
func unmentioned(blocks []event.Block) []event.Block {
	return slices.DeleteFunc(slices.Clone(blocks), func(b event.Block) bool { return b.Mentioned })
}
