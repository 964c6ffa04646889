package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/projections"
)

// checkMessage refuses a malformed or oversized message, and gives its attachments their hashes.
func checkMessage(m *event.MessageAdmitted) error {
	types := []event.MessageType{event.MessagePrompt, event.MessageSteer, event.MessageShell, event.MessageCompact}
	if !slices.Contains(types, m.Type) {
		return wire.Errorf(wire.Invalid, "the message's type is %.40q; use one of %q", m.Type, types)
	}
	if len(m.Blocks) > wire.MaxBlocks {
		return wire.Errorf(wire.TooLarge, "the message has %d blocks; the limit is %d", len(m.Blocks), wire.MaxBlocks)
	}
	text, empty := textBytes(m.Blocks), m.Type != event.MessageCompact
	total := text
	for i, b := range m.Blocks {
		if err := checkBlock(i+1, b); err != nil {
			return err
		}
		if b.Type != event.BlockText && m.Type == event.MessageShell {
			return wire.Errorf(wire.Invalid, "a shell command cannot have attachments")
		}
		if b.Payload != nil {
			m.Blocks[i].Payload = event.NewPayload(b.Payload.Data)
			total += len(b.Payload.Data)
		}
		empty = empty && b.Type == event.BlockText && strings.TrimSpace(b.Text) == ""
	}
	switch {
	case empty:
		return wire.Errorf(wire.Invalid, "the message is empty")
	case text > wire.MaxTextBytes:
		return wire.Errorf(wire.TooLarge, "the message has %d bytes of text; the limit is %d MiB", text, wire.MaxTextBytes>>20)
	case total > wire.MaxMessageBytes:
		return wire.Errorf(wire.TooLarge, "the message is %d bytes with its attachments; the limit is %d MiB", total, wire.MaxMessageBytes>>20)
	}
	return checkOptions(m.Options)
}

func checkBlock(n int, b event.Block) error {
	problem := ""
	switch b.Type {
	case event.BlockText:
	case event.BlockImage:
		if b.Payload == nil || len(b.Payload.Data) == 0 || !strings.HasPrefix(b.MIME, "image/") {
			problem = "needs its bytes and an image/ MIME type"
		}
	case event.BlockLink, event.BlockResource:
		if b.URI == "" {
			problem = "needs a URI"
		}
	default:
		problem = "is of an unknown type"
	}
	if problem != "" {
		return wire.Errorf(wire.Invalid, "block %d of the message (%.40q) %s", n, b.Type, problem)
	}
	return nil
}

func textBytes(blocks []event.Block) (size int) {
	for _, b := range blocks {
		size += len(b.Text) + len(b.URI) + len(b.Name) + len(b.MIME)
	}
	return size
}

// checkQueue keeps a task's state small enough to send.
func checkQueue(queue []projections.Message, blocks []event.Block) error {
	text := textBytes(blocks)
	for _, m := range queue {
		text += textBytes(m.Blocks)
	}
	if len(queue) >= wire.MaxQueue || text > wire.MaxQueueBytes {
		return wire.Errorf(wire.TooLarge, "the queue is full (%d messages or %d MiB of text); `taskhost queue` lists and removes them", wire.MaxQueue, wire.MaxQueueBytes>>20)
	}
	return nil
}

// maxOptionBytes bounds all of a request's options together.
const maxOptionBytes = 16 << 10

const maxInstructionBytes, maxTimeoutMS = 128 << 10, 366 * 24 * 60 * 60 * 1000

func checkOptions(o event.Options) error {
	size := len(o.Engine) + len(o.Model) + len(o.Reasoning)
	for id, value := range o.Agent {
		size += len(id) + len(value)
	}
	if o.Check != nil {
		size += len(*o.Check)
	}
	switch {
	case o.Check != nil && *o.Check != "" && (strings.TrimSpace(*o.Check) == "" || strings.ContainsRune(*o.Check, 0)):
		return wire.Errorf(wire.Invalid, "the check %.40q is not a command", *o.Check)
	case o.CheckRetries != nil && (*o.CheckRetries < 0 || *o.CheckRetries > maxCheckRetries):
		return wire.Errorf(wire.Invalid, "a check can be retried 0 to %d times, not %d", maxCheckRetries, *o.CheckRetries)
	case size > maxOptionBytes:
		return wire.Errorf(wire.TooLarge, "the options are %d bytes; the limit is %d", size, maxOptionBytes)
	case o.Mode != "" && !slices.Contains(event.Modes, o.Mode):
		return wire.Errorf(wire.Invalid, "the mode is %.40q; use one of %q", o.Mode, event.Modes)
	case len(o.Instructions) > maxInstructionBytes:
		return wire.Errorf(wire.TooLarge, "the instructions are %d bytes; the limit is %d", len(o.Instructions), maxInstructionBytes)
	case o.TimeoutMS < 0 || o.TimeoutMS > maxTimeoutMS:
		return wire.Errorf(wire.Invalid, "a timeout must be positive, and at most a year")
	case o.Engine == event.EngineShell:
		return wire.Errorf(wire.Invalid, "the shell is not an agent; send '!command' to run one command")
	}
	return nil
}

func checkTitle(title string) error {
	if len(title) > wire.MaxTitleBytes {
		return wire.Errorf(wire.TooLarge, "the title is %d bytes; the limit is %d", len(title), wire.MaxTitleBytes)
	}
	return nil
}

const maxFolders = 64

func checkFolders(folders ...string) error {
	if len(folders) > maxFolders {
		return wire.Errorf(wire.TooLarge, "a task has at most %d folders", maxFolders)
	}
	for _, folder := range folders {
		if !filepath.IsAbs(folder) {
			return wire.Errorf(wire.Invalid, "a task's folder must be an absolute path, and %q is not", folder)
		}
		if info, err := os.Stat(folder); err != nil {
			return wire.Errorf(wire.Invalid, "cannot use the folder: %v", err)
		} else if !info.IsDir() {
			return wire.Errorf(wire.Invalid, "%s is not a folder", folder)
		}
	}
	return nil
}

func checkTaskFolder(state *projections.State) error {
	if state.Worktree != nil && state.Worktree.Pending {
		return nil // The run makes it.
	}
	if checkFolders(state.Folder) != nil {
		return wire.Errorf(wire.Invalid, "the task's folder %s has gone; point the task elsewhere with `taskhost set %s --cwd FOLDER`", state.Folder, state.Task)
	}
	return nil
}
