package client

import (
	"context"
	"io"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/host/wire/archive"
	"taskhost/projections"
)

// Export writes a task, as it stands now, as an archive that [wire.Import] restores.
func Export(ctx context.Context, c *Client, task event.ID, w io.Writer) error {
	now, err := Call(ctx, c, wire.GetSnapshot, wire.SnapshotRequest{Task: task})
	if err != nil {
		return err
	}
	out, err := archive.NewWriter(w, task, func(hash string) ([]byte, error) {
		p, err := Call(ctx, c, wire.GetPayload, wire.PayloadRequest{Task: task, Hash: hash})
		return p.Data, err
	})
	for at, head := int64(0), now.State.Cursor.Revision; err == nil && at < head; {
		var page wire.EventsResult
		page, err = Call(ctx, c, wire.GetEvents, wire.EventsRequest{Task: task, After: at, Limit: int(min(head-at, wire.MaxPage))})
		if err == nil && len(page.Events) == 0 {
			err = io.ErrUnexpectedEOF
		}
		for i := 0; i < len(page.Events) && err == nil; i++ {
			at, err = page.Events[i].Revision, out.Add(page.Events[i])
		}
	}
	if err != nil {
		return err
	}
	return out.Close()
}

// ExportMarkdown writes a task, as it stands now, as a document for people.
func ExportMarkdown(ctx context.Context, c *Client, task event.ID, w io.Writer) error {
	now, err := Call(ctx, c, wire.GetSnapshot, wire.SnapshotRequest{Task: task})
	if err != nil {
		return err
	}
	state := &now.State
	doc := projections.NewMarkdown(state)
	text, open := doc.Heading(), state.Open
	for after, more := int64(0), true; more; text = "" {
		page, err := Call(ctx, c, wire.GetRows, wire.RowsRequest{Task: task, After: after, Limit: 1000})
		if err != nil {
			return err
		}
		parts := []string{text}
		for _, row := range page.Rows {
			after = row.ID
			if row.ID > state.Cursor.Revision {
				page.More = false
				break
			}
			for ; len(open) > 0 && open[0].ID <= row.ID; open = open[1:] {
				if open[0].ID < row.ID {
					parts = append(parts, doc.Row(open[0]))
				}
			}
			parts = append(parts, doc.Row(row))
		}
		for more = page.More; !more && len(open) > 0; open = open[1:] {
			parts = append(parts, doc.Row(open[0]))
		}
		if _, err := io.WriteString(w, strings.Join(parts, "")); err != nil {
			return err
		}
	}
	return nil
}
