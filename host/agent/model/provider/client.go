// Package provider reaches model servers: it sends requests in the right
// format and keeps each provider's list of models.
//
// Proxy and certificate settings come from the environment that is passed in,
// and a key goes to its endpoint's own origin only.
package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"taskhost/host/agent/model"
	"taskhost/host/agent/model/chat"
	"taskhost/host/agent/model/messages"
	"taskhost/host/agent/model/responses"
	"taskhost/host/config"
)

const (
	// defaultStall is long because a local model may read a prompt for minutes in silence.
	defaultStall = 10 * time.Minute
	// drainTime is how long the end of a body is awaited after its last event, to reuse the connection.
	drainTime = 50 * time.Millisecond
)

var errStalled = errors.New("the reply stalled")

// API is a format with the path that its requests go to.
type API struct {
	model.Format
	path string
}

// Format returns the API of that name.
func Format(name config.Format) (API, error) {
	switch name {
	case config.Chat:
		return API{chat.Format{}, "/chat/completions"}, nil
	case config.Responses:
		return API{responses.Format{}, "/responses"}, nil
	case config.Messages:
		return API{messages.Format{}, "/messages"}, nil
	}
	return API{}, fmt.Errorf("this build does not know the model format %q", name)
}

// Stream sends body once. It passes each delta to emit as it arrives.
// Its error is ctx's, emit's, or a [*model.Error].
func (c *Client) Stream(ctx context.Context, env config.Env, e config.Endpoint, body *model.Body, emit func(model.Delta) error) (*model.Reply, error) {
	var emitErr error
	reply, err := c.stream(ctx, env, e, body, func(d model.Delta) error {
		emitErr = emit(d)
		return emitErr
	})
	if err != nil {
		return nil, cmp.Or[error](emitErr, ctx.Err(), explain(err, e, body))
	}
	return reply, nil
}

func (c *Client) stream(ctx context.Context, env config.Env, e config.Endpoint, body *model.Body, emit func(model.Delta) error) (*model.Reply, error) {
	a, err := Format(e.Format)
	if err != nil {
		return nil, err
	}
	response, err := c.send(ctx, env, e, a.path, body)
	if err != nil {
		return nil, err
	}
	defer response.close()
	reply, err := a.Decode(body.Origin(), model.NewEvents(response), emit)
	if err == nil && response.reusable {
		response.stallLimit = drainTime
		_, _ = io.ReadFull(response, make([]byte, 512))
	}
	return reply, err
}

// response is a body that fails when the server is silent for too long.
// Only time spent waiting on the server counts, not time spent in emit.
type response struct {
	body       io.ReadCloser
	ctx        context.Context
	cancel     context.CancelCauseFunc
	watchdog   *time.Timer
	stallLimit time.Duration
	reusable   bool
}

func (r *response) Read(p []byte) (int, error) {
	r.watchdog.Reset(r.stallLimit)
	n, err := r.body.Read(p)
	r.watchdog.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = cmp.Or(context.Cause(r.ctx), fmt.Errorf("the reply was cut off before its end: %w", err))
	}
	return n, err
}

func (r *response) close() {
	r.watchdog.Stop()
	if r.body != nil {
		_ = r.body.Close()
	}
	r.cancel(nil)
}

// content is what a request posts.
type content interface {
	Len() int64
	Reader() io.Reader
}

// send posts body, or gets the path if there is none, and returns a successful response.
func (c *Client) send(ctx context.Context, env config.Env, e config.Endpoint, path string, body content) (*response, error) {
	if err := config.CheckURL(e.URL); err != nil {
		return nil, err
	}
	client, err := c.HTTP(env)
	if err != nil {
		return nil, err
	}
	stall := cmp.Or(e.Stall, defaultStall)
	r := &response{stallLimit: stall}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.watchdog = time.AfterFunc(stall, func() {
		r.cancel(fmt.Errorf("%w: nothing came for %v; a slow server needs a higher stall_seconds in the config", errStalled, stall))
	})
	if err := r.open(client, e, path, body); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *response) open(client *http.Client, e config.Endpoint, path string, body content) error {
	request, err := newRequest(r.ctx, e, path, body)
	if err != nil {
		return err
	}
	answer, err := client.Do(request) //nolint:bodyclose // close does
	if err != nil {
		return unreachable(cmp.Or(context.Cause(r.ctx), err))
	}
	r.body, r.reusable = answer.Body, !request.Close
	if answer.StatusCode/100 != 2 {
		r.stallLimit = min(r.stallLimit, 5*time.Second)
		return refusal(answer, r)
	}
	return nil
}

func newRequest(ctx context.Context, e config.Endpoint, path string, body content) (*http.Request, error) {
	base, query, hasQuery := strings.Cut(e.URL, "?")
	base = strings.TrimRight(base, "/")
	if e.Format == config.Messages {
		base = strings.TrimSuffix(base, "/v1") + "/v1"
	}
	if hasQuery && strings.Contains(path, "?") {
		path += "&" + query
	} else if hasQuery {
		path += "?" + query
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+path, nil)
	if err != nil {
		return nil, err
	}
	// Local servers close idle connections without notice; llama-server does so after every stream.
	// A request sent at that moment would be lost. Without TLS a new connection costs almost nothing.
	request.Close = request.URL.Scheme == "http"
	h := request.Header
	if body != nil {
		request.Method, request.ContentLength, request.Body = http.MethodPost, body.Len(), io.NopCloser(body.Reader())
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(body.Reader()), nil }
		h.Set("Content-Type", "application/json")
	}
	h.Set("User-Agent", "taskhost")
	if e.Format == config.Messages {
		h.Set("Anthropic-Version", "2023-06-01")
	}
	switch {
	case e.Key == "":
	case e.Format == config.Messages && !e.Bearer:
		h.Set("X-Api-Key", e.Key)
	default:
		h.Set("Authorization", "Bearer "+e.Key)
	}
	for name, value := range e.Headers {
		h.Set(name, value)
	}
	return request, nil
}
