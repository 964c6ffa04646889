package host_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host"
	"taskhost/host/client"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/ipc"
	"taskhost/host/server"
	"taskhost/host/wire"
	"taskhost/projections"
)

// world is a profile with real SQLite, a host that can come and go, and clients
// on in-memory streams. It lives in a synctest bubble, whose clock is fake.
type world struct {
	host.Agents // the rest of it, which no test here reaches

	t       *testing.T
	profile ipc.Profile
	build   string

	mu      sync.Mutex
	host    *host.Host
	server  *server.Server
	exited  chan struct{}
	starts  int
	streams []*stream
	prompts []string // of every run that reached the engine
	script  map[string]func(context.Context, engine.Task, *engine.Turn) error
	closed  atomic.Int32 // workers
	hang    bool         // the provider never answers a key check
}

func scenario(t *testing.T, name string, fn func(*world)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			home := t.TempDir()
			w := &world{t: t, script: map[string]func(context.Context, engine.Task, *engine.Turn) error{}}
			w.profile = must(ipc.FindProfile(config.Env{"TASKHOST_HOME=" + home}.Get))
			t.Cleanup(w.stop)
			fn(w)
		})
	})
}

// must is for steps that have no reason to fail.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (w *world) equal(what string, got, want any) {
	w.t.Helper()
	if got != want {
		w.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (w *world) refused(err, want error) {
	w.t.Helper()
	if !errors.Is(err, want) {
		w.t.Fatalf("got the error %v, want %v", err, want)
	}
}

// pass moves the clock, and lets everything that is due happen.
func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// start runs a host, unless one is running, until it decides to stop.
func (w *world) start(onDemand bool) {
	w.mu.Lock()
	running, exited := w.host, w.exited
	w.mu.Unlock()
	if running != nil {
		select {
		case <-running.Stopping():
			<-exited
		default:
			return
		}
	}
	h := must(host.New(context.Background(), host.Options{
		Profile: w.profile, Build: w.build, OnDemand: onDemand, Builtin: w, Shell: w, External: w, Models: w,
	}))
	exited = make(chan struct{})
	w.mu.Lock()
	s := server.New(h, slog.New(slog.DiscardHandler))
	w.host, w.server, w.exited, w.starts = h, s, exited, w.starts+1
	w.mu.Unlock()
	go func() {
		defer close(exited)
		<-h.Stopping()
		if err := s.Close(); err != nil {
			w.t.Error(err)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.host = nil
	}()
}

func (w *world) running() bool {
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.host != nil
}

func (w *world) stop() {
	if _, err := client.Stop(context.Background(), w.options()); err == nil {
		<-w.exited
	}
}

// stream is a client's end of a connection.
type stream struct {
	net.Conn
	deaf atomic.Bool // the next answer is lost, and the connection with it
	mute atomic.Bool // the next request is
	read atomic.Int64
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.read.Add(int64(n))
	if s.deaf.Load() {
		return 0, errors.Join(io.EOF, s.Close())
	}
	return n, err
}

func (s *stream) Write(p []byte) (int, error) {
	if s.mute.Load() {
		return len(p), s.Close()
	}
	return s.Conn.Write(p)
}

func (w *world) dial(_ context.Context, start bool) (io.ReadWriteCloser, error) {
	if start {
		w.start(true)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.host == nil {
		return nil, ipc.ErrNoHost
	}
	near, far := net.Pipe()
	go w.server.Serve(far, 0)
	w.streams = append(w.streams, &stream{Conn: near})
	return w.streams[len(w.streams)-1], nil
}

func (w *world) newest() *stream {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.streams[len(w.streams)-1]
}

func (w *world) options(env ...string) client.Options {
	return client.Options{
		Name: "test", Start: true, Dial: w.dial, Folder: w.profile.Data, Scopes: []wire.Scope{wire.Observe, wire.Drive, wire.Administer},
		Env: append([]string{"TASKHOST_HOME=" + w.profile.Data, "OPENAI_API_KEY=k"}, env...),
	}
}

// person is a client, with the requests that most tests make.
type person struct {
	*client.Client
	w *world
}

func (w *world) join(env ...string) person { return w.joinWith(w.options(env...)) }

func (w *world) joinWith(opts client.Options) person {
	c := must(client.Connect(w.t.Context(), opts))
	w.t.Cleanup(c.Close)
	return person{c, w}
}

func call[P, R any](p person, m wire.Method[P, R], params P) (R, error) {
	return client.Call(p.w.t.Context(), p.Client, m, params)
}

func (p person) admit(r wire.SendRequest) (wire.Admission, error) {
	return client.Admit(p.w.t.Context(), p.Client, wire.Send, r)
}

// send admits a prompt, creating a task if there is none, and lets the engine get as far as it can.
func (p person) send(task event.ID, text string) wire.Admission {
	defer synctest.Wait()
	return must(p.admit(wire.SendRequest{Task: task, Blocks: event.Text(text)}))
}

func (p person) create(text string) wire.Admission { return p.send(event.ID{}, text) }

func (p person) timeline(task event.ID) *projections.Timeline {
	synctest.Wait()
	return must(call(p, wire.GetSnapshot, wire.SnapshotRequest{Task: task, Rows: 1000})).Timeline()
}

// story tells a timeline in a line.
func story(t *projections.Timeline) string {
	var parts []string
	for _, row := range t.Rows {
		switch {
		case row.Message != nil:
			parts = append(parts, ">"+event.PlainText(row.Message.Blocks))
		case row.Tool != nil:
			parts = append(parts, row.Tool.Call+":"+string(row.Tool.Status))
		case row.End != nil:
			parts = append(parts, "["+string(row.End.Outcome)+"]")
		case row.Type == projections.RowText:
			parts = append(parts, row.Text)
		}
	}
	for _, m := range t.Queue {
		parts = append(parts, map[bool]string{true: "held:", false: "queued:"}[m.Held]+event.PlainText(m.Blocks))
	}
	return strings.Join(parts, " ")
}

func (p person) sees(task event.ID, want string) {
	p.w.t.Helper()
	p.w.equal("the task", story(p.timeline(task)), want)
}

// follow keeps a timeline up to date, and returns a function that reads it once all is quiet.
func (p person) follow(task event.ID) func() *projections.Timeline {
	sub := must(p.Follow(p.w.t.Context(), wire.FollowRequest{Task: task, Rows: 1000}))
	timeline := new(projections.Timeline)
	return func() *projections.Timeline {
		for synctest.Wait(); sub.Ready(); synctest.Wait() {
			u := must(sub.Next(p.w.t.Context()))
			if u.Snapshot != nil {
				timeline = u.Snapshot.Timeline()
			}
			for _, e := range u.Events {
				p.w.equal("the next revision", e.Start(), timeline.Cursor.Revision+1)
				timeline.Apply(e, nil)
			}
		}
		return timeline
	}
}

// The world is also every engine, and the catalog of models.

type worker struct {
	w    *world
	task engine.Task
}

func (w *world) Open(task engine.Task) engine.Worker { return worker{w, task} }

func (k worker) Close() { k.w.closed.Add(1) }

// Run follows the script for its prompt. Without one, "wait" runs until it is
// cancelled, "fail" fails, and anything else is answered in capitals.
func (k worker) Run(ctx context.Context, turn *engine.Turn) error {
	prompt := event.PlainText(turn.Message.Blocks)
	k.w.mu.Lock()
	k.w.prompts = append(k.w.prompts, prompt)
	script := k.w.script[prompt]
	k.w.mu.Unlock()
	switch {
	case script != nil:
		return script(ctx, k.task, turn)
	case prompt == "wait":
		<-ctx.Done()
		return ctx.Err()
	case prompt == "fail":
		return errors.New("it broke")
	}
	return k.task.Emit(&event.TextDelta{Text: strings.ToUpper(prompt) + turn.Env.Get("WHO")})
}

// gated makes a prompt say "a", wait for the returned function, and say "b".
func (w *world) gated(prompt string) (open func()) {
	gate := make(chan struct{})
	w.script[prompt] = func(ctx context.Context, task engine.Task, _ *engine.Turn) error {
		must(task.Commit(&event.TextDelta{Text: "a"}))
		select {
		case <-gate:
			return task.Emit(&event.TextDelta{Text: "b"})
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return func() { close(gate); synctest.Wait() }
}

func (w *world) ran() string {
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Join(w.prompts, " ")
}

func (*world) Names(config.Caller) []string                 { return nil }
func (*world) Profile(config.Caller, string, string) string { return "" }
func (*world) Cached(config.Endpoint) []string              { return nil }

func (*world) Fetch(context.Context, config.Env, config.Endpoint) ([]string, error) { return nil, nil }

func (w *world) Check(ctx context.Context, _ config.Env, e config.Endpoint) error {
	if w.hang {
		<-ctx.Done()
		return ctx.Err()
	} else if e.Key == "wrong" {
		return errors.New("401")
	}
	return nil
}
