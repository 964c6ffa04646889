package host_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/engine"
	"taskhost/host/rpc"
	"taskhost/host/wire"
)

// exitsAfter checks that the host runs for just so much longer.
func (w *world) exitsAfter(d time.Duration) {
	w.t.Helper()
	w.pass(d - time.Millisecond)
	w.equal("running just before", w.running(), true)
	w.pass(time.Millisecond)
	w.equal("running just after", w.running(), false)
}

// vanish ends a client as a crash would.
func (p person) vanish() {
	p.w.newest().mute.Store(true)
	p.Close()
}

func TestLifetime(t *testing.T) {
	scenario(t, "2 s after the last detach", func(w *world) {
		p := w.join()
		w.pass(time.Hour)
		p.Close()
		w.pass(time.Second)
		must(client.Status(w.t.Context(), w.options()))
		w.exitsAfter(time.Second)
	})
	scenario(t, "30 s after a loss, whoever else comes and goes", func(w *world) {
		w.join().vanish()
		w.join().Close()
		w.exitsAfter(30 * time.Second)
	})
	scenario(t, "with no client at all", func(w *world) {
		w.start(true)
		w.exitsAfter(10 * time.Second)
	})
	scenario(t, "after running and queued work, and a background job", func(w *world) {
		open, p := w.gated("go"), w.join()
		w.script["job"] = func(_ context.Context, task engine.Task, _ *engine.Turn) error {
			time.AfterFunc(time.Hour, task.Hold())
			return nil
		}
		task := p.create("go").Task
		p.send(task, "job")
		p.Close()
		w.pass(time.Hour)
		open()
		w.exitsAfter(time.Hour + 2*time.Second)
		w.join().sees(task, ">go ab [completed] >job [completed]")
	})
	scenario(t, "a foreground host stays, and lets idle workers go", func(w *world) {
		w.start(false)
		p := w.join()
		for range 40 {
			p.create("hi")
		}
		p.Close()
		w.equal("workers closed at once", w.closed.Load(), int32(8))
		w.pass(time.Hour)
		w.equal("running", w.running(), true)
		w.equal("workers closed in the end", w.closed.Load(), int32(40))
	})
	for grace, leave := range map[time.Duration]func(person){2 * time.Second: func(p person) { p.Close() }, 30 * time.Second: person.vanish} {
		scenario(t, "on_last_detach cancels after "+grace.String(), func(w *world) {
			w.equal("writing the config", os.WriteFile(w.profile.ConfigFile(), []byte(`on_last_detach = "cancel"`), 0o600), nil)
			p := w.join()
			task := p.create("wait").Task
			p.send(task, "next")
			leave(p)
			w.exitsAfter(grace + 2*time.Second)
			w.join().sees(task, ">wait [cancelled] held:next")
		})
	}
	scenario(t, "stop cancels, records and holds, and followers see it", func(w *world) {
		p := w.join()
		task := p.create("wait").Task
		p.send(task, "next")
		now := p.follow(task)
		w.stop()
		w.equal("what was shown", story(now()), ">wait [cancelled] held:next")
		w.join().sees(task, ">wait [cancelled] held:next")
	})
}

func TestReconnecting(t *testing.T) {
	scenario(t, "for 15 s, without starting a host", func(w *world) {
		p := w.join()
		task := p.create("a").Task
		now := p.follow(task)
		w.stop()
		start := time.Now()
		_, err := p.admit(wire.SendRequest{Task: task, Blocks: event.Text("b")})
		w.equal("the send failed", err != nil, true)
		_, err = call(p, wire.List, wire.ListRequest{})
		w.refused(err, client.ErrLost)
		w.equal("the wait", time.Since(start), client.ReconnectFor)
		w.equal("hosts started", w.starts, 1)
		w.equal("reopening", p.Reopen(w.t.Context()), nil)
		p.send(task, "c")
		w.equal("the task", story(now()), ">a A [completed] >c C [completed]")
	})
	scenario(t, "a send waits until the history is back", func(w *world) {
		p := w.join()
		task := p.create("a").Task
		now := p.follow(task)
		w.stop()
		w.pass(5 * time.Second)
		w.join().send(task, "b")
		p.send(task, "c")
		w.equal("the task", story(now()), ">a A [completed] >b B [completed] >c C [completed]")
	})
}

func TestTheHandshake(t *testing.T) {
	scenario(t, "a mismatch names both sides, and status and stop still work", func(w *world) {
		w.build = "v1.2.3"
		stream := must(w.dial(w.t.Context(), true))
		conn := rpc.NewConn(stream, stream)
		go func() { _ = conn.Serve(func(*rpc.Request) {}) }()
		hello := wire.HelloRequest{Protocol: 9, OldestProtocol: 8, Build: "v9.0.0", Scopes: []wire.Scope{wire.Administer}}
		refusal := conn.Call(w.t.Context(), wire.Hello.Name, hello, nil).Error()
		for _, part := range []string{"v9.0.0", "8 to 9", "v1.2.3", "1 to 2", "taskhost stop"} {
			w.equal("the refusal has "+part, strings.Contains(refusal, part), true)
		}
		w.equal("listing is refused", conn.Call(w.t.Context(), wire.List.Name, nil, nil) != nil, true)
		w.equal("status", conn.Call(w.t.Context(), wire.Status.Name, nil, nil), nil)
		w.equal("stop", conn.Call(w.t.Context(), wire.Stop.Name, nil, nil), nil)
		w.equal("running", w.running(), false)
	})
	scenario(t, "another profile is refused", func(w *world) {
		_, err := client.Connect(w.t.Context(), w.options("TASKHOST_HOME="+w.t.TempDir()))
		w.refused(err, wire.Incompatible)
	})
	scenario(t, "an older host is replaced only when nobody would notice", func(w *world) {
		w.build, client.Build = "v1.0.0", "v1.0.0"
		defer func() { client.Build = "" }()
		old := w.join()
		w.build, client.Build = "v1.1.0", "v1.1.0"
		w.join().Close()
		w.equal("hosts started beside a client", w.starts, 1)
		old.Close()
		w.pass(0)
		link, _ := w.join().Link()
		w.equal("the host's build", link.Host.Build, "v1.1.0")
	})
	scenario(t, "scopes come from the connection", func(w *world) {
		options := w.options()
		options.Scopes = []wire.Scope{wire.Observe}
		p := w.joinWith(options)
		_, err := p.admit(wire.SendRequest{Blocks: event.Text("hi")})
		w.refused(err, wire.Forbidden)
		_, err = call(p, wire.Stop, wire.StopRequest{})
		w.refused(err, wire.Forbidden)
		_, err = call(p, wire.Logout, wire.LogoutRequest{})
		w.refused(err, wire.Forbidden)
		_, err = call(p, wire.Hello, wire.HelloRequest{Protocol: wire.Protocol, Scopes: []wire.Scope{wire.Drive}})
		w.refused(err, wire.Invalid)
	})
}

func TestAccounts(t *testing.T) {
	scenario(t, "a switch ends the old account's work and hides its tasks", func(w *world) {
		p, admin := w.join(), w.join()
		run := p.create("wait")
		w.equal("a switch to the same", must(call(admin, wire.SwitchAccount, wire.SwitchRequest{Account: "default"})).Runs, 0)
		change := must(call(admin, wire.SwitchAccount, wire.SwitchRequest{Account: "work", Create: true}))
		w.equal("the change", change, wire.AccountChange{Account: "work", Runs: 1, Clients: 1})
		_, err := call(p, wire.List, wire.ListRequest{})
		w.refused(err, wire.AccountChanged)

		work := w.join()
		w.equal("its tasks", len(must(call(work, wire.List, wire.ListRequest{})).Tasks), 0)
		w.equal("its hits", len(must(call(work, wire.Search, wire.SearchRequest{Text: "wait"})).Hits), 0)
		w.equal("its receipts", must(call(work, wire.Lookup, wire.LookupRequest{Receipt: run.Receipt})), wire.LookupResult{})
		_, err = call(work, wire.GetSnapshot, wire.SnapshotRequest{Task: run.Task})
		w.refused(err, wire.NotFound)
		_, err = call(work, wire.Delete, wire.TaskRequest{Task: run.Task})
		w.refused(err, wire.NotFound)
		_, err = call(work, wire.Fork, wire.ForkRequest{Receipt: event.NewID(), Task: run.Task})
		w.refused(err, wire.NotFound)
		must(call(work, wire.SwitchAccount, wire.SwitchRequest{Account: "default"}))
		w.join().sees(run.Task, ">wait [cancelled]")
	})
	scenario(t, "a message sent while a logout's run is ending runs", func(w *world) {
		w.script["linger"] = func(ctx context.Context, _ engine.Task, _ *engine.Turn) error {
			<-ctx.Done()
			time.Sleep(time.Second)
			return ctx.Err()
		}
		p := w.join()
		task := p.create("linger").Task
		p.send(task, "old")
		go func() { _, _ = call(p, wire.Logout, wire.LogoutRequest{}) }()
		w.pass(time.Millisecond)
		next := w.join()
		next.send(task, "new")
		w.pass(time.Second)
		next.sees(task, ">linger [cancelled] >new NEW [completed] held:old")
	})
	scenario(t, "a client that was away during a logout is refused", func(w *world) {
		p := w.join()
		w.stop()
		w.pass(time.Second)
		must(call(w.join(), wire.Logout, wire.LogoutRequest{}))
		_, err := call(p, wire.List, wire.ListRequest{})
		w.refused(err, wire.AccountChanged)
	})
	scenario(t, "a key is checked, kept, and replaced only on request", func(w *world) {
		w.script["key"] = func(_ context.Context, task engine.Task, turn *engine.Turn) error {
			return task.Emit(&event.TextDelta{Text: turn.Endpoints()["anthropic"].Key})
		}
		p := w.join()
		_, err := call(p, wire.Login, wire.LoginRequest{Provider: "anthropic", Key: "wrong"})
		w.refused(err, wire.AuthRequired)
		must(call(p, wire.Login, wire.LoginRequest{Provider: "anthropic", Key: "one"}))
		_, err = call(p, wire.Login, wire.LoginRequest{Provider: "anthropic", Key: "two"})
		w.refused(err, wire.Conflict)
		must(call(p, wire.Login, wire.LoginRequest{Provider: "anthropic", Key: "two", Replace: true}))
		w.stop()
		p = w.join()
		p.sees(p.create("key").Task, ">key two [completed]")
	})
	scenario(t, "a hanging check blocks nothing", func(w *world) {
		w.hang = true
		p, failed, start := w.join(), make(chan error), time.Now()
		go func() {
			_, err := call(p, wire.Login, wire.LoginRequest{Provider: "openai", Key: "k"})
			failed <- err
		}()
		w.pass(0)
		p.sees(p.create("hi").Task, ">hi HI [completed]")
		w.equal("time taken", time.Since(start), time.Duration(0))
		w.refused(<-failed, wire.AuthRequired)
	})
}
