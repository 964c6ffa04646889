package follow

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// editLast takes the last message back into the editor: out of the queue, or by a rewind.
func (c *conversation) editLast() {
	if len(c.state.Queue) > 0 {
		c.drop("")
	} else {
		c.offerRewind(wire.RewindTarget{Task: c.state.Task})
	}
}

// rewind offers the task's messages to go back to. "/rewind undo" takes the latest rewind back.
func (c *conversation) rewind(argument string) {
	state := c.state
	if argument == "undo" {
		c.offerRewind(wire.RewindTarget{Task: state.Task, Undo: true})
		return
	}
	queue(c.display, func() ([]projections.Row, error) { return latestMessages(c.ctx, c.Client, &state) }, orComplain(c.display, func(rows []projections.Row) {
		var items []term.Item
		for _, row := range rows {
			text := term.Message(row.Message)
			cells := []term.Cell{{Text: term.Ago(row.Time), Paint: c.screen.Dim}, {Text: term.Truncate(term.Line(text[:min(len(text), 2000)]), 300)}}
			items = append(items, term.Item{Value: strconv.FormatInt(row.ID, 10), Cells: cells})
		}
		c.pick("Go back to before which message?", "chooses", items, func(value string) {
			to, _ := strconv.ParseInt(value, 10, 64)
			c.offerRewind(wire.RewindTarget{Task: state.Task, To: to})
		})
	}))
}

// latestMessages returns the rows of the messages that began the task's latest turns, newest first.
func latestMessages(ctx context.Context, c *client.Client, state *projections.State) (messages []projections.Row, err error) {
	const enough, pages = 100, 20 // `taskhost rewind --to` reaches further
	req := wire.RowsRequest{Task: state.Task, Before: state.Cursor.Revision + 1, Limit: 500}
	for range pages {
		page, err := client.Call(ctx, c, wire.GetRows, req)
		if err != nil {
			return nil, err
		}
		for _, row := range slices.Backward(page.Rows) {
			if row.Message != nil && row.Message.ID == row.Run && !state.TakenBack(row.ID) {
				messages = append(messages, row)
			}
			req.Before = row.ID
		}
		if !page.More || len(messages) >= enough {
			break
		}
	}
	return messages, nil
}

// offerRewind says which files a rewind would change, and asks what to take back. If it would change none, it goes ahead.
func (c *conversation) offerRewind(target wire.RewindTarget) {
	queue(c.display, calling(c.display, wire.PreviewRewind, target), func(preview wire.RewindPreview, err error) {
		if err != nil {
			c.complain(err)
			if errors.Is(err, wire.Conflict) && !target.Conversation && !target.Undo {
				target.Conversation = true
				c.confirm("Rewind only the conversation?", "and keep the files", func() { c.offerRewind(target) })
			}
			return
		}
		c.sayPlan(preview.Files, preview.Gaps)
		req := wire.RewindRequest{RewindTarget: target, Plan: preview.Plan}
		switch {
		case len(preview.Files) == 0:
			c.doRewind(req, preview)
		case target.Undo:
			c.confirm("Undo the latest rewind?", "go ahead", func() { c.doRewind(req, preview) })
		default:
			items := []term.Item{choice("both", "The files and the conversation"), choice("conversation", "Only the conversation"), choice("files", "Only the files")}
			c.pick("Rewind to before: "+term.Truncate(term.Line(preview.Text), 60), "takes it back", items, func(value string) {
				if value != "both" { // the plan is for both
					req.Plan, req.Files, req.Conversation = "", value == "files", value == "conversation"
				}
				c.doRewind(req, preview)
			})
		}
	})
}

func (c *conversation) doRewind(req wire.RewindRequest, preview wire.RewindPreview) {
	admit(c.display, wire.Rewind, req, func(wire.Admission) {
		if req.Undo {
			return
		}
		c.sayf("/rewind undo takes that back.")
		if !req.Files {
			typ, text := projections.ParseTyped(preview.Text)
			c.takeBack(req.Task, projections.Message{Type: typ, Blocks: event.WithText(preview.Blocks, text)})
		}
	})
}
