package client

import (
	"bufio"
	"cmp"
	"context"
	"io"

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
	if err != nil {
		return err
	}
	for at, head := int64(0), now.State.Cursor.Revision; at < head; {
		page, err := Call(ctx, c, wire.GetEvents, wire.EventsRequest{Task: task, After: at, Limit: int(min(head-at, wire.MaxPage))})
		if err != nil || len(page.Events) == 0 {
			return cmp.Or(err, io.ErrUnexpectedEOF)
		}
		for _, e := range page.Events {
			if err := out.Add(e); err != nil {
				return err
			}
			at = e.Revision
		}
	}
	return out.Close()
}

// ExportMarkdown writes a task, as it stands now, as a document for people.
func ExportMarkdown(ctx context.Context, c *Client, task event.ID, w io.Writer) error {
	now, err := Call(ctx, c, wire.GetSnapshot, wire.SnapshotRequest{Task: task})
	if err != nil {
		return err
	}
	doc, out := projections.NewMarkdown(&now.State), bufio.NewWriter(w)
	write := func(text string) { _, _ = out.WriteString(text) } // Flush reports a failure.
	write(doc.Heading())
	open := now.State.Open
	for after, more := int64(0), true; more; {
		page, err := Call(ctx, c, wire.GetRows, wire.RowsRequest{Task: task, After: after, Limit: 1000})
		if err != nil {
			return err
		}
		more = page.More
		for _, row := range page.Rows {
			if row.ID > now.State.Cursor.Revision {
				more = false
				break
			}
			// The open rows go between the settled ones. One that has settled since is written only as it is now.
			for ; len(open) > 0 && open[0].ID <= row.ID; open = open[1:] {
				if open[0].ID < row.ID {
					write(doc.Row(open[0]))
				}
			}
			write(doc.Row(row))
			after = row.ID
		}
	}
	for _, row := range open {
		write(doc.Row(row))
	}
	return out.Flush()
}
