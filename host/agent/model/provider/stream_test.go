package provider_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	"taskhost/fixtures/scripted"
	"taskhost/host/agent/model"
	"taskhost/host/agent/model/provider"
	"taskhost/host/config"
	"taskhost/projections"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// outcome is all that one request gave.
type outcome struct {
	*model.Reply
	text, thought string
	err           error
}

func (o *outcome) emit(d model.Delta) error {
	if d.Thought {
		o.thought += d.Text
	} else {
		o.text += d.Text
	}
	return nil
}

// entry returns the reply with a result for each call.
func (o *outcome) entry() *projections.Entry {
	e := &projections.Entry{Text: o.text, Carry: o.Carry}
	for _, call := range o.Calls {
		e.Calls = append(e.Calls, projections.Call{ID: call.ID, Name: call.Name, Input: call.Arguments, Output: "ok"})
	}
	return e
}

func (o *outcome) failure(t *testing.T, fault model.Fault, words string) model.Error {
	t.Helper()
	failure, ok := errors.AsType[*model.Error](o.err)
	if !ok || o.Reply != nil || failure.Fault != fault || !strings.Contains(failure.Message, words) {
		t.Fatalf("got %+v and %#v, want fault %d with %q", o.Reply, o.err, fault, words)
	}
	return *failure
}

func user(text string) *projections.Entry {
	return &projections.Entry{Pieces: []projections.Piece{{Text: text}}}
}

var picture = projections.Piece{MIME: "image/png", Image: &event.Payload{Hash: "picture"}}

// load gives each image its hash for bytes.
func load(hash string) ([]byte, error) { return []byte(hash), nil }

// talk is all that a request is made of.
type talk struct {
	model.Request
	entries []*projections.Entry
}

func request(entries ...*projections.Entry) *talk {
	tools := []model.Tool{{Name: "bash", Description: "Run <it>.", Schema: []byte(`{"type": "object"}`)}}
	return &talk{model.Request{Model: "test/scripted", System: "Be brief.", Tools: tools}, entries}
}

func (r *talk) into(t rapid.TB, body *model.Body, format config.Format) *model.Body {
	t.Helper()
	if err := body.Encode(formatOf(t, format), r.Request, r.entries, load); err != nil {
		t.Fatal(err)
	}
	return body
}

func (r *talk) body(t rapid.TB, format config.Format) *model.Body {
	return r.into(t, new(model.Body), format)
}

func formatOf(t rapid.TB, name config.Format) model.Format {
	format, err := provider.Format(name)
	if err != nil {
		t.Fatal(err)
	}
	return format
}

func readAll(t rapid.TB, r io.Reader) []byte {
	text, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func encode(t rapid.TB, format config.Format, r *talk) []byte {
	return readAll(t, r.body(t, format).Reader())
}

func ask(t *testing.T, env config.Env, e config.Endpoint, r *talk) *outcome {
	t.Helper()
	var client provider.Client
	defer client.Close()
	var o outcome
	o.Reply, o.err = client.Stream(t.Context(), env, e, r.body(t, e.Format), o.emit)
	return &o
}

func eachFormat(t *testing.T, test func(*testing.T, config.Format)) {
	for _, format := range scripted.Formats {
		t.Run(string(format), func(t *testing.T) { test(t, format) })
	}
}

func TestToolTurn(t *testing.T) {
	eachFormat(t, func(t *testing.T, format config.Format) {
		server := scripted.Options{Key: scripted.Key}.Start(t, scripted.Reply{
			scripted.Thought("Look "), scripted.Thought("<first>."), scripted.Text("On it ✓"),
			scripted.Bash("ls"), scripted.Call("bash", nil), {Input: 70, Output: 9},
		}, scripted.Say("Done."))
		e, r := server.Endpoint(format), request(user("Go."))
		o := ask(t, nil, e, r)
		if o.err != nil || o.text != "On it ✓" || o.thought != "Look <first>." || o.Finish != model.FinishCalls ||
			len(o.Calls) != 2 || o.Calls[0].Arguments != `{"command":"ls"}` || o.Usage.Input != 70 || o.Usage.Output != 9 {
			t.Fatalf("got %+v, %+v", o, o.Reply)
		}
		reply := o.entry()
		reply.Calls[0].Images, reply.Calls[1].Failed = []projections.Piece{picture}, true
		r.entries = append(r.entries, reply)
		o = ask(t, nil, e, r)
		if o.err != nil || o.Finish != model.FinishStop || o.Carry != nil {
			t.Fatalf("got %+v, %+v", o, o.Reply)
		}
		got, images := server.Await(t, 2), 0
		for _, m := range got.Messages {
			images += m.Images
		}
		if got.Messages[1].Thought != "Look <first>." || got.System != "Be brief." || images != 1 {
			t.Errorf("the second request was %s", got.Body)
		}

		r.Model = "test/other"
		ask(t, nil, e, r)
		if server.Await(t, 3).Messages[1].Thought != "" {
			t.Error("reasoning went to another model")
		}
	})
}

func TestEndings(t *testing.T) {
	half := scripted.Step{Call: "bash", Args: `{"command":"rm -r build"}`, Half: true}
	eachFormat(t, func(t *testing.T, format config.Format) {
		server := scripted.Start(t)
		try := func(steps ...scripted.Step) *outcome {
			server.Add(steps)
			return ask(t, nil, server.Endpoint(format), request(user("Go.")))
		}
		for want, o := range map[model.Finish]*outcome{
			model.FinishStop:    try(),
			model.FinishLength:  try(half, scripted.Step{Finish: "length"}),
			model.FinishRefusal: try(scripted.Step{Finish: "refusal"}),
		} {
			if o.err != nil || o.Finish != want || len(o.Calls) > 0 {
				t.Errorf("want %s: got %+v, %v", want, o.Reply, o.err)
			}
		}
		o := try(scripted.Text("Partial"), half, scripted.Cut())
		o.failure(t, model.Broken, "cut off")
		if o.text != "Partial" {
			t.Errorf("kept %q", o.text)
		}
		try(scripted.Cut()).failure(t, model.Refused, "no reply")
		try(scripted.Text("Partial"), scripted.Fail(529, "Overloaded")).failure(t, model.Broken, "Overloaded")
		try(half, scripted.Fail(529, "Overloaded")).failure(t, model.Broken, "Overloaded")
		try(scripted.Fail(401, "Bad key "+scripted.Key)).failure(t, model.Auth, "Bad key [key]; check the key")
		try(scripted.Fail(400, "Could not process image")).failure(t, model.Failed, "image")
		if got := try(scripted.Overflow(4096)).failure(t, model.Overflow, "test/scripted at http"); got.Window != 4096 {
			t.Errorf("window %d", got.Window)
		}
		if got := try(scripted.Step{Status: 429, RetryAfter: "7"}).failure(t, model.Refused, "429"); got.RetryAfter != 7*time.Second {
			t.Errorf("retry after %v", got.RetryAfter)
		}
		if n := len(server.Requests()); n != 11 {
			t.Errorf("%d requests for 11 tries", n)
		}
	})
}

func TestRejectedImage(t *testing.T) {
	server := scripted.Start(t, scripted.Reply{scripted.Fail(500, "image input is not supported - hint: provide the mmproj")})
	r := request(&projections.Entry{Pieces: []projections.Piece{picture}})
	ask(t, nil, server.Endpoint(config.Chat), r).failure(t, model.Attachment, "not supported")
}

func TestClosedPortIsARefusal(t *testing.T) {
	server := scripted.Start(t)
	if err := server.Close(); err != nil {
		t.Fatal(err)
	}
	ask(t, nil, server.Endpoint(config.Chat), request(user("Go."))).failure(t, model.Refused, "cannot connect")
}

func TestStall(t *testing.T) {
	for fault, reply := range map[model.Fault]scripted.Reply{model.Refused: {scripted.Stall()}, model.Broken: {scripted.Text("Partial"), scripted.Stall()}} {
		e := scripted.Start(t, reply).Endpoint(config.Chat)
		e.Stall = 100 * time.Millisecond
		ask(t, nil, e, request(user("Go."))).failure(t, fault, "stalled")
	}
}

func TestCallerEndsTheStream(t *testing.T) {
	full := errors.New("disk full")
	for _, want := range []error{context.Canceled, full} {
		server := scripted.Start(t, scripted.Reply{scripted.Text("a"), scripted.Stall()})
		ctx, cancel := context.WithCancel(t.Context())
		var client provider.Client
		r := request(user("Go."))
		_, err := client.Stream(ctx, nil, server.Endpoint(config.Chat), r.body(t, config.Chat), func(model.Delta) error {
			if errors.Is(want, full) {
				return full
			}
			cancel()
			return nil
		})
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
		<-server.Await(t, 1).Done()
		cancel()
	}
}
