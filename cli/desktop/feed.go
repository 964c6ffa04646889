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
		// The server forgets a connection once it is a socket.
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

// encode writes a value for the page, to which a missing list is an empty one.
func encode(w io.Writer, value any) error {
	return jsonv2.MarshalWrite(w, value, json.Options, jsonv2.FormatNilSliceAsNull(false), jsonv2.FormatNilMapAsNull(false))
}

// folder makes frames out of a subscription's updates.
type folder interface {
	// take folds an update in.
	take(context.Context, wire.Update) error
	// frame returns what has changed since the last one.
	frame(progress) any
}

// relay sends a subscription to a page until ctx or the subscription ends. It
// outlasts a lost link, and says when the page is behind because of one.
func relay(ctx context.Context, c *client.Client, sub *client.Subscription, f folder, send sender) error {
	defer sub.Close()
	live := false
	link, changed := c.Link()
	for {
		u, err := next(ctx, sub, changed)
		for more := true; more; {
			if closed(changed) {
				live = live && link.State != client.Connected
				link, changed = c.Link()
			}
			if err == nil {
				live, err = live || u.Live, f.take(ctx, u)
			}
			more = err == nil && sub.Ready()
			if more {
				u, err = sub.Next(ctx)
			}
		}
		if err != nil && !errors.Is(err, errLinkChanged) && !disconnected(err) {
			return err
		}
		if err := send(f.frame(progress{Live: live && link.State == client.Connected})); err != nil {
			return err
		}
		var again <-chan time.Time
		if link.State != client.Lost {
			again = time.After(pace)
		}
		select {
		case <-again:
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

var errLinkChanged = errors.New("the link changed")

// next waits for an update, but not past a change of the link.
func next(ctx context.Context, sub *client.Subscription, changed <-chan struct{}) (wire.Update, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-changed:
			cancel(errLinkChanged)
		case <-ctx.Done():
		}
	}()
	defer cancel(nil)
	u, err := sub.Next(ctx)
	if errors.Is(err, context.Canceled) {
		err = context.Cause(ctx)
	}
	return u, err
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// disconnected reports whether err comes from the state of the link, and not from the request.
func disconnected(err error) bool {
	_, unknown := errors.AsType[*client.UnknownError](err)
	return unknown || errors.Is(err, client.ErrLost) || errors.Is(err, client.ErrInterrupted) ||
		errors.Is(err, wire.Incompatible) || errors.Is(err, wire.AccountChanged) || errors.Is(err, wire.ShuttingDown)
}
