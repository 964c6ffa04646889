package desktop

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/coder/websocket"
	jsonv2 "github.com/go-json-experiment/json"

	"taskhost/eventlog/json"
	"taskhost/host/client"
	"taskhost/host/wake"
	"taskhost/host/wire"
)

// pace is the least time between two frames of a feed. What arrives meanwhile is merged.
const pace = 25 * time.Millisecond

// progress is part of every frame.
type progress struct {
	Live bool         `json:"live,omitempty"` // the page now has all that the host does
	End  *wire.Notice `json:"end,omitempty"`  // why nothing more will come
}

// sender writes a frame to a page. It is safe for concurrent use.
type sender func(frame any) error

// feed serves frames over a WebSocket, which unlike a streamed response does
// not count against a browser's six connections to a server.
func (d *Desktop) feed(serve func(context.Context, *http.Request, sender) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// The server's Shutdown does not wait for WebSockets, so Serve does.
		d.handlers.Add(1)
		defer d.handlers.Done()
		socket, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = socket.CloseNow() }()
		ctx := socket.CloseRead(r.Context())
		send := func(frame any) error {
			message, err := socket.Writer(ctx, websocket.MessageText)
			if err != nil {
				return err
			}
			return errors.Join(encode(message, frame), message.Close())
		}
		// After any other error the page opens the feed again.
		if refusal, ok := errors.AsType[*wire.Error](serve(ctx, r, send)); ok && !disconnected(refusal) {
			if send(progress{End: &wire.Notice{Code: refusal.Code, Message: refusal.Message}}) == nil {
				<-ctx.Done()
			}
		}
	}
}

// encode writes a value as JSON for the page. A nil slice or map is written as an empty one.
func encode(w io.Writer, value any) error {
	return jsonv2.MarshalWrite(w, value, json.Options, jsonv2.FormatNilSliceAsNull(false), jsonv2.FormatNilMapAsNull(false))
}

// framer turns a subscription's updates into frames.
type framer interface {
	// take adds an update to the next frame.
	take(context.Context, wire.Update) error
	// frame returns what has changed since the last one, or nil if there is nothing to send.
	frame(progress) any
}

// relayTask is [relay] for a subscription to one task.
func relayTask(ctx context.Context, c *client.Client, request wire.FollowRequest, f framer, send sender) error {
	sub, err := c.Follow(ctx, request)
	if err != nil {
		return err
	}
	return relay(ctx, sub, f, send)
}

// relay sends a subscription to a page until ctx or the subscription ends.
// While the host is away, the frames tell the page that it is behind.
func relay(ctx context.Context, sub *client.Subscription, f framer, send sender) error {
	defer sub.Close()
	for {
		step, err := sub.Advance(ctx)
		if err != nil {
			return err
		}
		if err := f.take(ctx, step.Update); err != nil && !disconnected(err) {
			return err
		}
		if sub.Ready() {
			continue
		}
		if frame := f.frame(progress{Live: step.Current}); frame != nil {
			if err := send(frame); err != nil {
				return err
			}
		}
		if err := wake.Sleep(ctx, pace); err != nil {
			return err
		}
	}
}

// disconnected reports whether err comes from the state of the link, and not from the request.
func disconnected(err error) bool {
	_, unknown := errors.AsType[*client.UnknownError](err)
	return unknown || errors.Is(err, client.ErrLost) || errors.Is(err, client.ErrInterrupted) ||
		errors.Is(err, wire.Incompatible) || errors.Is(err, wire.AccountChanged) || errors.Is(err, wire.ShuttingDown)
}
