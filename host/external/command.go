package external

import (
	"context"
	"slices"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/rpc/acpv1"
	"taskhost/projections"
)

// checkCommand refuses a slash command that the agent does not have. An agent
// lists its commands just after it has made a session, so a new one is given a moment.
func (s *session) checkCommand(ctx context.Context, m projections.Message) error {
	const patience, interval = 2 * time.Second, 10 * time.Millisecond
	name := engine.CommandName(m)
	if name == "" && m.Type != event.MessageCompact {
		return nil
	}
	var offered []event.Command
	for waited := time.Duration(0); ctx.Err() == nil; waited += interval {
		s.locked(func() { offered = s.commands })
		if offered != nil || !s.fresh || waited > patience {
			break
		}
		time.Sleep(interval)
	}
	if _, err := s.task.Commit(); err != nil { // the task's state then has the commands too
		return err
	}
	return engine.CheckCommand(name, offered)
}

// instruct puts the task's instructions ahead of a prompt, unless the agent has had them.
// ACP has no system prompt to add them to.
func (s *session) instruct(prompt []acpv1.Content) []acpv1.Content {
	instructions := s.task.State().Options.Instructions
	if instructions == s.instructed {
		return prompt
	}
	s.instructed = instructions
	return slices.Insert(prompt, 0, acpv1.Text("Follow these instructions for the rest of this conversation:\n\n<instructions>\n"+instructions+"\n</instructions>\n\n"))
}
