package desktop

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"net/http"
	"path"

	"taskhost/eventlog/json"
	"taskhost/host/client"
	"taskhost/host/wire"
)

//go:embed page/*.html page/*.css page/*.js page/*.svg
var page embed.FS

func (d *Desktop) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", asset)
	mux.HandleFunc("GET /{file}", asset)
	mux.Handle("GET /home", d.feed(d.home))
	mux.Handle("GET /task/{task}", d.about(followTask))
	mux.Handle("GET /outline/{task}", d.about(followOutline))
	mux.Handle("GET /payload/{task}/{hash}", d.download(d.image))
	mux.Handle("GET /export/{file}", d.download(export))

	for name, handler := range map[string]reply{
		"admit/task.send":   ask(d, admit(d, wire.Send)),
		"admit/task.retry":  ask(d, admit(d, wire.Retry)),
		"admit/task.answer": ask(d, admit(d, wire.Answer)),
		"admit/task.fork":   ask(d, admit(d, wire.Fork)),
		"settle":            ask(d, d.settle),
		"rows":              ask(d, olderRows),
		"moment":            ask(d, moment),
		"request":           ask(d, modelRequest),
		"changes":           ask(d, changes),
		"folder":            ask(d, describeFolder),
		"draft/keep":        ask(d, d.keepDraft),
		"draft/kept":        ask(d, d.keptDraft),
		"attachments":       d.upload,
		"reopen":            d.reopen,
		"replace":           d.replace,
		"quit":              d.leave,
	} {
		mux.Handle("POST /"+name, handler)
	}
	// These are the only methods of the host that the page may call as they are.
	for _, pass := range []func(*Desktop, *http.ServeMux){
		method(wire.List), method(wire.Search), method(wire.Status), method(wire.Settings), method(wire.GetTrace),
		method(wire.Change), method(wire.Exclude), method(wire.Cancel), method(wire.ContinueQueue), method(wire.Delete),
		method(wire.Accounts), method(wire.Login), method(wire.Agents), method(wire.Prepare), method(wire.AgentSessions),
		method(wire.Authenticate), method(wire.Choose), method(wire.ClosePrepared),
	} {
		pass(d, mux)
	}
	return mux
}

func asset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	if name == "" {
		name = "index.html"
	}
	content, err := fs.ReadFile(page, "page/"+name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	// The system's table of types is not to be trusted with modules.
	types := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	w.Header().Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
	_, _ = w.Write(content)
}

// reply is a handler that answers with JSON.
type reply func(http.ResponseWriter, *http.Request) (any, error)

func (handle reply) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	result, err := handle(w, r)
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = encode(w, map[string]any{"result": result}) // if the page has gone there is nobody to tell
}

// refuse answers with an error. The status is not an error's, because a
// refusal is part of ordinary use and browsers log those.
func refuse(w http.ResponseWriter, err error) {
	notice := wire.Notice{Code: wire.CodeOf(err), Message: err.Error()}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		notice = wire.Notice{Code: wire.TooLarge, Message: "that is larger than a message may be"}
	} else if errors.Is(err, client.ErrNotAdmitted) {
		notice.Message = "That did not reach the host. Send it again."
	} else if disconnected(err) || errors.Is(err, client.ErrClosed) {
		notice.Code = "disconnected"
	}
	w.Header().Set("Content-Type", "application/json")
	_ = encode(w, map[string]any{"error": notice})
}

func decode[P any](w http.ResponseWriter, r *http.Request) (request P, err error) {
	err = json.NewDecoder(http.MaxBytesReader(w, r.Body, 2*wire.MaxMessageBytes)).Decode(&request)
	return request, err
}

// ask handles a request that needs the host.
func ask[P, R any](d *Desktop, answer func(context.Context, *client.Client, P) (R, error)) reply {
	return func(w http.ResponseWriter, r *http.Request) (any, error) {
		request, err := decode[P](w, r)
		if err != nil {
			return nil, err
		}
		c, err := d.host.get()
		if err != nil {
			return nil, err
		}
		return answer(r.Context(), c, request)
	}
}

func method[P, R any](m wire.Method[P, R]) func(*Desktop, *http.ServeMux) {
	return func(d *Desktop, mux *http.ServeMux) {
		mux.Handle("POST /call/"+m.Name, ask(d, func(ctx context.Context, c *client.Client, request P) (R, error) {
			return client.Call(ctx, c, m, request)
		}))
	}
}

// download handles a request for bytes. A failure breaks the response, so half a file never passes for a whole one.
func (d *Desktop) download(serve func(http.ResponseWriter, *http.Request, *client.Client) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c, err := d.host.get()
		if err != nil || serve(w, r, c) != nil {
			panic(http.ErrAbortHandler)
		}
	}
}

func (d *Desktop) reopen(_ http.ResponseWriter, r *http.Request) (any, error) {
	return wire.None{}, d.host.reopen(r.Context())
}

// replace stops an incompatible host and starts this build's.
func (d *Desktop) replace(w http.ResponseWriter, r *http.Request) (any, error) {
	if err := d.host.stop(r.Context()); err != nil {
		return nil, err
	}
	return d.reopen(w, r)
}

func (d *Desktop) leave(w http.ResponseWriter, r *http.Request) (any, error) {
	request, err := decode[struct {
		Stop bool `json:"stop"`
	}](w, r)
	if err == nil && request.Stop {
		err = d.host.stop(r.Context())
	}
	if err == nil {
		d.quit()
	}
	return wire.None{}, err
}
