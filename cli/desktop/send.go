package desktop

import (
	"context"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// sendRequest is what a composer holds: typed text, and in Blocks the attachments, named by hash.
type sendRequest struct {
	wire.SendRequest
	Typed string `json:"typed"`
}

func (d *Desktop) send(ctx context.Context, c *client.Client, request sendRequest) (wire.Admission, error) {
	if err := d.attach(ctx, c, request.Task, request.Blocks); err != nil {
		return wire.Admission{}, err
	}
	request.SetTyped(request.Typed, request.Blocks)
	return client.Call(ctx, c, wire.Send, request.SendRequest)
}

// compareRequest is [sendRequest] for a comparison.
type compareRequest struct {
	wire.CompareRequest
	Typed string `json:"typed"`
}

func (d *Desktop) compare(ctx context.Context, c *client.Client, request compareRequest) (wire.Admission, error) {
	compare := request.CompareRequest
	if err := d.attach(ctx, c, event.ID{}, compare.Blocks); err != nil {
		return wire.Admission{}, err
	}
	if typ, _ := projections.ParseTyped(request.Typed); typ != event.MessagePrompt {
		return wire.Admission{}, wire.Errorf(wire.Invalid, "Compare takes a prompt, not a command")
	}
	compare.Blocks = event.WithText(compare.Blocks, request.Typed)
	compare.Mentions = projections.Mentions(request.Typed)
	return client.Call(ctx, c, wire.Compare, compare)
}

// attach puts the bytes into blocks that name their payloads by hash.
func (d *Desktop) attach(ctx context.Context, c *client.Client, task event.ID, blocks []event.Block) error {
	for i, block := range blocks {
		if block.Payload == nil {
			continue
		}
		payload, err := d.payload(ctx, c, task, block.Payload.Hash)
		if err != nil {
			return err
		}
		blocks[i].Payload = payload
	}
	return nil
}
