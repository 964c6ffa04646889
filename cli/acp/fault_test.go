package acp_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"taskhost/cli/acp"
	"taskhost/eventlog/event"
	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
	"taskhost/host/client"
	"taskhost/host/ipc"
)

func TestRestoredLogIsExplainedAndWorkGoesOn(t *testing.T) {
	p, _ := start(t, scripted.Say("kept "), scripted.Say("lost "), scripted.Say("new"))
	e := p.Editor(bare)
	session := e.New()
	e.Result(prompt(e, session, "one"))
	p.Must("stop")
	database := filepath.Join(p.Home, "taskhost.db")
	backup, err := os.ReadFile(database)
	if err != nil {
		t.Fatal(err)
	}
	e.Result(prompt(e, session, "two"))
	p.Must("stop")
	if err := os.WriteFile(database, backup, 0o600); err != nil {
		t.Fatal(err)
	}
	stops(t, e, prompt(e, session, "three"), "end_turn")
	e.Await(update, `"text":"new"`)
	holds(t, "messages", e.Text("agent_message"), "kept lost ", "Load the session again")
}

func TestStopIsExplained(t *testing.T) {
	p, _ := start(t, scripted.Reply{scripted.Text("working"), scripted.Stall()})
	e := p.Editor(capable)
	id := prompt(e, e.New(), "go")
	e.Await(update, "working")
	p.Must("stop")
	stops(t, e, id, "cancelled")
	holds(t, "notice", e.Updates("notice")[0].Raw, "host was stopped")
}

// inProcess is an adapter in this process, on the profile's real host, through a filter on what the host sends.
type inProcess struct {
	t     *testing.T
	in    *io.PipeWriter
	lines *bufio.Scanner
}

func serveInProcess(t *testing.T, p *rig.Profile, filter func(line string) string) *inProcess {
	t.Helper()
	before := goleak.IgnoreCurrent()
	host := rig.Start(t, p.Command("serve"))
	rig.Eventually(t, "a host", func() bool { return p.HostPID() != 0 })
	dial := func(ctx context.Context, _ bool) (io.ReadWriteCloser, error) {
		profile, err := ipc.FindProfile(func(name string) string { return map[string]string{"TASKHOST_HOME": p.Home}[name] })
		if err != nil {
			return nil, err
		}
		socket, err := ipc.Dial(ctx, profile)
		if err != nil {
			return nil, err
		}
		ours, theirs := net.Pipe()
		go func() { _, _ = io.Copy(socket, theirs); socket.Close() }()
		go func() {
			defer theirs.Close()
			for lines := bufio.NewScanner(socket); lines.Scan(); {
				fmt.Fprintln(theirs, filter(lines.Text()))
			}
		}()
		return ours, nil
	}
	theirIn, in := io.Pipe()
	out, theirOut := io.Pipe()
	done := make(chan error)
	go func() {
		done <- acp.Serve(context.Background(), theirIn, theirOut, acp.Config{Client: client.Options{Env: p.Env, Folder: p.Dir, Dial: dial}})
	}()
	t.Cleanup(func() {
		in.Close()
		out.Close()
		equal(t, "result of Serve", <-done, nil)
		host.Kill()
		goleak.VerifyNone(t, before, goleak.IgnoreAnyFunction("net/http.(*conn).serve"))
	})
	return &inProcess{t, in, bufio.NewScanner(out)}
}

func (e *inProcess) call(method string, params any) gjson.Result {
	e.t.Helper()
	err := json.NewEncoder(e.in).Encode(object{"id": method, "method": method, "params": params})
	for err == nil && e.lines.Scan() {
		if frame := gjson.Parse(e.lines.Text()); frame.Get("id").Str == method {
			return frame
		}
	}
	e.t.Fatalf("no answer to %s: %v", method, err)
	return gjson.Result{}
}

// A disk cannot be filled without privileges, so this puts the host's words for it on the wire.
func TestFullDiskAnswersAndLeavesNothingRunning(t *testing.T) {
	model := scripted.Start(t, scripted.Reply{scripted.Text("no room after this"), scripted.Stall()})
	p, receipt := rig.New(t, model.Env()...), event.NewID().String()
	e := serveInProcess(t, p, func(line string) string {
		switch frame := gjson.Parse(line); {
		case strings.Contains(line, "no room after this"):
			return `{"method":"notice","params":{"code":"storage","message":"the disk is full"}}`
		case frame.Get("result.receipt").Str == receipt:
			return `{"id":` + frame.Get("id").Raw + `,"error":{"code":-32000,"message":"the disk is full","data":{"code":"storage"}}}`
		}
		return line
	})
	session := e.call("session/new", object{"cwd": p.Dir}).Get("result.sessionId").Str
	equal(t, "prompt", e.call("session/prompt", rig.Prompt(session, "go")).Get("error.[message,data.code]").Raw, `["the disk is full","storage"]`)
	steer := e.call("_session/steering", marked(rig.Prompt(session, "left"), "receipt", receipt))
	equal(t, "steer", steer.Get("result").Raw, `{"outcome":"failed","reason":"the disk is full"}`)
}
