package external

import (
	"fmt"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/wire"
	"taskhost/projections"
)

// maxDetail bounds a tool's input, output or diff, and an unknown update.
const maxDetail = 1 << 20

// update turns a session update into events.
func (s *session) update(params json.RawMessage) {
	id, update, err := acpv1.DecodeUpdate(params)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return // the task is no longer this session's
	}
	s.updated.Store(true)
	// Until session/new is answered, an update can only be about that session.
	if err != nil || id != s.id && s.id != "" && id != "" {
		s.keepUnknown(params)
		return
	}
	if !s.describeSession(update) && s.phase != replaying && !s.converse(update) {
		var whole acpv1.Notification[json.RawMessage]
		_ = rpc.Unmarshal(params, &whole) // it has just been decoded
		s.keepUnknown(whole.Update)
	}
}

// describeSession handles the updates that replace part of the session's state, and reports whether
// this was one. Every connection repeats them, so only a change is logged.
func (s *session) describeSession(update any) bool {
	switch u := update.(type) {
	case *acpv1.Commands:
		if d := u.Event(); !slices.Equal(d.Commands, s.commands) {
			s.commands = d.Commands
			s.emit(d)
		}
	case *acpv1.Usage:
		d := u.Event()
		if d.Currency == "" { // the cost so far stands until the agent gives another
			d.Cost, d.Currency = s.window.Cost, s.window.Currency
		}
		if *d != s.window {
			s.window = *d
			s.emit(d)
		}
	case *acpv1.Options:
		s.offered(acpv1.SetupResult{ConfigOptions: u.ConfigOptions})
		s.followAgent()
	case *acpv1.Mode:
		s.modeBecame(u.ModeID)
		s.followAgent()
	case *acpv1.Info:
		title := strings.Join(strings.Fields(s.tools.Mask().Text(u.Title)), " ")
		title = strings.ToValidUTF8(title[:min(len(title), wire.MaxTitleBytes)], "")
		// Agents name a session after its first prompt. After a handover, that is the transcript.
		if state := s.task.State(); title != "" && title != state.Title && !state.Named && !s.handedOver {
			s.emit(&event.TaskChanged{Title: title, By: event.Actor{Client: event.ByAgent}})
		}
		return title != ""
	default:
		return false
	}
	return true
}

// converse handles the updates that add to the conversation, and reports whether the log could take this one.
func (s *session) converse(update any) bool {
	chunk, isChunk := update.(*acpv1.Chunk)
	if isChunk && chunk.Update == acpv1.UserChunk {
		return s.userChunk(chunk)
	}
	s.endImportedMessage()
	switch u := update.(type) {
	case *acpv1.Chunk:
		return s.agentChunk(u)
	case *acpv1.ToolCall:
		return s.toolUpdate(u) != nil
	case *acpv1.Plan:
		plan := u.Event()
		for i, entry := range plan.Entries {
			plan.Entries[i].Text = s.tools.Mask().Text(entry.Text)
		}
		s.emit(plan)
	case *acpv1.Notice:
		text := s.tools.Mask().Text(strings.TrimSpace(u.Title + "\n" + u.Description))
		s.emit(&event.Notice{Warning: u.Severity == "warning" || u.Severity == "error", Text: projections.Clip(text, maxError)})
	default:
		return false
	}
	return true
}

func (s *session) agentChunk(c *acpv1.Chunk) bool {
	if c.MessageID != "" && c.MessageID != s.message {
		if s.message != "" {
			s.emit(&event.StepEnded{})
		}
		s.message = c.MessageID
	}
	block, err := c.Content.Block()
	switch {
	case err != nil || block.Type == event.BlockResource && block.Payload != nil:
		return false
	case block.Type == event.BlockImage:
		// A reply holds only text, so the image goes in a tool's row, where clients can show it.
		id := event.NewID().String()
		s.emit(&event.ToolCalled{Call: id, Name: "image", ToolDetail: event.ToolDetail{Title: "Image", Category: "other"}})
		s.emit(&event.ToolEnded{Call: id, Status: event.ToolCompleted, Images: []event.Block{block}})
	case block.Type == event.BlockLink:
		block.Text = block.URI
	}
	s.say(block.Text, c.Update == acpv1.ThoughtChunk)
	return true
}

// userChunk gathers a person's message from the history that is being imported. At any other time the chunk only echoes our prompt.
func (s *session) userChunk(c *acpv1.Chunk) bool {
	if s.phase != importing {
		return true
	}
	block, err := c.Content.Block()
	if err != nil {
		return false
	}
	if c.MessageID != s.message || s.importedSize >= maxDetail {
		s.endImportedMessage()
	}
	s.message, s.importedSize = c.MessageID, s.importedSize+len(block.Text)
	s.imported = append(s.imported, block)
	return true
}

func (s *session) endImportedMessage() {
	if s.imported == nil {
		return
	}
	// Chunks of text continue each other.
	var blocks []event.Block
	for rest := s.imported; len(rest) > 0; {
		block, n := rest[0], 1
		if block.Type == event.BlockText {
			var text strings.Builder
			for n = 0; n < len(rest) && rest[n].Type == event.BlockText; n++ {
				text.WriteString(rest[n].Text)
			}
			block.Text = text.String()
		}
		blocks, rest = append(blocks, block), rest[n:]
	}
	s.endCalls()
	s.emit(&event.MessageImported{Blocks: blocks})
	s.imported, s.importedSize, s.message = nil, 0, ""
}

// endImport leaves no row of the history open, since no run will close it.
func (s *session) endImport() {
	if s.phase == importing {
		s.endImportedMessage()
		s.endCalls()
		s.emit(&event.StepEnded{})
		s.phase = live
	}
}

// keepUnknown logs what has no event of its own.
func (s *session) keepUnknown(raw json.RawMessage) {
	switch {
	case s.phase == replaying || len(raw) == 0:
		return
	case len(raw) > maxDetail:
		raw = fmt.Appendf(nil, `{"omittedBytes":%d}`, len(raw))
	}
	s.emit(&event.AgentUpdated{Update: []byte(s.tools.Mask().Text(string(raw)))})
}
