package desktop

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"io/fs"
	"net/http"
	"path"
	"reflect"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/client"
	"taskhost/host/wire"
)

//go:embed page/*.html page/*.css page/*.js page/*.svg page/icon.png page/manifest.json
var page embed.FS

func (d *Desktop) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", asset)
	mux.HandleFunc("GET /{file}", asset)
	mux.Handle("GET /home", d.feed(d.home))
	mux.Handle("GET /task/{task}", d.about(followTask))
	mux.Handle("GET /glance/{task}", d.about(followGlance))
	mux.Handle("GET /outline/{task}", d.about(followOutline))
	mux.Handle("GET /payload/{task}/{hash}", d.download(d.image))
	mux.Handle("GET /export/{file}", d.download(export))

	mux.Handle("POST /attachments", reply(d.upload))
	for _, r := range d.requests() {
		mux.Handle("POST /"+r.path, r.reply)
	}
	return mux
}

func asset(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(r.PathValue("file"), "index.html")
	content, err := fs.ReadFile(page, "page/"+name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	// The system's MIME table can give .js a type that browsers refuse for a module.
	types := map[string]string{
		".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8",
		".svg": "image/svg+xml", ".png": "image/png", ".json": "application/manifest+json",
	}
	w.Header().Set("Content-Type", types[path.Ext(name)])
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

// refuse answers with an error, but with status 200. A refusal is part of
// ordinary use, and browsers log every other status as a failure.
func refuse(w http.ResponseWriter, err error) {
	notice := wire.Notice{Code: wire.CodeOf(err), Message: err.Error()}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		notice = wire.Notice{Code: wire.TooLarge, Message: "that is larger than a message may be"}
	} else if disconnected(err) || errors.Is(err, client.ErrClosed) {
		notice.Code = "disconnected"
	}
	w.Header().Set("Content-Type", "application/json")
	_ = encode(w, map[string]any{"error": notice})
}

// request is something that the page posts as JSON.
type request struct {
	path         string
	takes, gives reflect.Type
	reply        reply
}

// local is a request that the desktop answers without the host.
func local[P, R any](path string, answer func(context.Context, P) (R, error)) request {
	return request{path, reflect.TypeFor[P](), reflect.TypeFor[R](), func(w http.ResponseWriter, r *http.Request) (any, error) {
		var params P
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 2*wire.MaxMessageBytes)).Decode(&params); err != nil {
			return nil, err
		}
		return answer(context.WithValue(r.Context(), machineKey{}, r.URL.Query().Get("machine")), params)
	}}
}

// ask is a request that the desktop answers with the host's help.
func ask[P, R any](d *Desktop, path string, answer func(context.Context, *client.Client, P) (R, error)) request {
	return local(path, func(ctx context.Context, params P) (result R, err error) {
		c, err := d.clientFor(ctx, params)
		if err != nil {
			return result, err
		}
		if _, once := any(&params).(wire.Once); once {
			// What a person sent is delivered even if the window closes at once.
			ctx = context.WithoutCancel(ctx)
		}
		return answer(ctx, c, params)
	})
}

// call is a request that the host answers.
func call[P, R any](d *Desktop, m wire.Method[P, R]) request {
	return ask(d, "call/"+m.Name, func(ctx context.Context, c *client.Client, params P) (R, error) {
		return client.Call(ctx, c, m, params)
	})
}

// download handles a request for bytes. A failure breaks the response, so half a file never passes for a whole one.
func (d *Desktop) download(serve func(http.ResponseWriter, *http.Request, *client.Client, event.ID) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// An export's file is named after its task. A new task's draft has none.
		id, _, _ := strings.Cut(cmp.Or(r.PathValue("task"), r.PathValue("file")), ".")
		task, _ := event.ParseID(id)
		c, err := d.clientFor(r.Context(), wire.TaskRequest{Task: task})
		if err != nil || serve(w, r, c, task) != nil {
			panic(http.ErrAbortHandler)
		}
	}
}

// export serves TASK.md as Markdown, and TASK with any other ending as an archive.
func export(w http.ResponseWriter, r *http.Request, c *client.Client, task event.ID) error {
	w.Header().Set("Content-Type", "application/octet-stream")
	if path.Ext(r.PathValue("file")) == ".md" {
		return client.ExportMarkdown(r.Context(), c, task, w)
	}
	return client.Export(r.Context(), c, task, w)
}

func (d *Desktop) reopen(ctx context.Context, none wire.None) (wire.None, error) {
	if name, _ := ctx.Value(machineKey{}).(string); d.machines.byName[name] != nil {
		return none, d.machines.byName[name].reopen(ctx)
	}
	return none, d.host.reopen(ctx)
}

// replace stops an incompatible host and starts this build's.
func (d *Desktop) replace(ctx context.Context, none wire.None) (wire.None, error) {
	if err := d.host.stop(ctx); err != nil {
		return none, err
	}
	return d.reopen(ctx, none)
}

type quitRequest struct {
	Stop bool `json:"stop"` // the host too
}

func (d *Desktop) leave(ctx context.Context, request quitRequest) (none wire.None, err error) {
	if request.Stop {
		err = d.host.stop(ctx)
	}
	if err == nil {
		d.quit()
	}
	return none, err
}
