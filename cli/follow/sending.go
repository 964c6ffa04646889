package follow

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// submit acts on what the editor holds.
func (c *conversation) submit(steer bool) {
	mentions := projections.Mentions(c.editor.Text()) // Text leaves out long pastes, so an @ in one attaches nothing.
	c.enter(c.editor.Take(), mentions, steer)
}

// enter runs a command of the terminal's own, or sends a message.
func (c *conversation) enter(typed string, mentions []string, steer bool) {
	if link, _ := c.Client.Link(); link.State != client.Connected {
		c.after(func() error { return c.Client.Reopen(c.ctx) })
	}
	name, argument := projections.SplitCommand(typed)
	for _, own := range commands() {
		if own.Name == name && own.run != nil {
			own.run(c, argument)
			return
		}
	}
	var req wire.SendRequest
	if steer {
		req.Type = event.MessageSteer
	}
	if typ, _ := projections.ParseTyped(typed); typ == event.MessagePrompt {
		req.SetTyped(typed, c.attachments)
		req.Mentions, c.attachments = mentions, nil
	} else {
		req.SetTyped(typed, nil) // The attachments wait for the next prompt.
	}
	c.send(req)
}

// send admits a message. If that fails, it goes back into the editor.
func (c *conversation) send(req wire.SendRequest) {
	if len(req.Blocks) == 0 && req.Type != event.MessageCompact {
		return
	}
	req.Receipt = event.NewID()
	message := projections.Message{Type: req.Type, Blocks: req.Blocks}
	c.mine[req.Receipt], c.unsent = true, append(c.unsent, message)
	if c.current().IsZero() {
		c.starting = req.Receipt
	}
	request(c.display, func() func() (wire.Admission, error) {
		req.Task = c.state.Task
		if req.Task.IsZero() {
			req.New, req.Options = c.next, c.chosen
		}
		return func() (wire.Admission, error) { return c.deliver(req) }
	}, func(admitted wire.Admission, err error) {
		c.unsent = c.unsent[1:]
		switch {
		case err != nil:
			c.starting = event.ID{}
			c.editor.Restore(message.Typed())
			c.attachments = slices.Concat(attachmentsOf(message), c.attachments)
			c.complain(err)
		case req.Task.IsZero():
			c.chosen, c.next.Title = event.Options{}, ""
			c.subscribe(wire.FollowRequest{Task: admitted.Task, From: &event.Cursor{}})
		}
	})
}

// deliver admits a message even if the host dies under it. The person has just
// asked for something, so another host is started, and the receipt makes it safe to ask again.
func (c *conversation) deliver(req wire.SendRequest) (wire.Admission, error) {
	link, _ := c.Client.Link()
	defer context.AfterFunc(link.Up, func() { _ = c.Client.Reopen(c.ctx) })() // if that fails, so does the admission
	admitted, err := client.Admit(c.ctx, c.Client, wire.Send, req)
	if errors.Is(err, client.ErrNotAdmitted) {
		return client.Admit(c.ctx, c.Client, wire.Send, req)
	}
	return admitted, err
}

// attachmentsOf returns the blocks that the person attached to a message.
func attachmentsOf(m projections.Message) []event.Block {
	return slices.DeleteFunc(slices.Clone(m.Blocks), func(b event.Block) bool { return b.Type == event.BlockText || b.Mentioned })
}

// takeBack puts a message of the task into the editor, with its attachments.
func (c *conversation) takeBack(task event.ID, m projections.Message) {
	c.editor.Restore(m.Typed())
	for _, block := range attachmentsOf(m) {
		if block.Payload == nil {
			c.attachments = append(c.attachments, block)
			continue
		}
		call(c.display, wire.GetPayload, wire.PayloadRequest{Task: task, Hash: block.Payload.Hash}, func(payload event.Payload) {
			block.Payload = &payload
			c.attachments = append(c.attachments, block)
		})
	}
}

// change alters the task, or the one that the first message will create.
func (c *conversation) change(req wire.ChangeRequest) {
	request(c.display, func() func() (projections.State, error) {
		req.Task = c.state.Task
		if req.Task.IsZero() {
			c.chosen, c.next.Title = c.chosen.With(req.Options), cmp.Or(req.Title, c.next.Title)
		}
		return func() (projections.State, error) {
			if req.Task.IsZero() || req.IsEmpty() {
				return projections.State{}, nil
			}
			return client.Call(c.ctx, c.Client, wire.Change, req)
		}
	}, orComplain[projections.State](c.display, nil))
	c.loadSettings(false, func(problem string) {
		if problem != "" {
			c.transcript.Say(c.screen.Yellow, problem)
		}
		c.loadCommands()
	})
}
