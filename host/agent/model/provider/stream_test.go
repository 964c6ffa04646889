package provider_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"taskhost/fixtures/scripted"
	"taskhost/host/agent/model"
	"taskhost/host/agent/model/provider"
	"taskhost/host/config"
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

func (o *outcome) message() model.Message {
	return model.Message{Role: model.Assistant, Parts: []model.Part{{Text: o.text}}, Calls: o.Calls, Carry: o.Carry}
}

func (o *outcome) failure(t *testing.T, fault model.Fault, words string) model.Error {
	t.Helper()
	failure, ok := errors.AsType[*model.Error](o.err)
	if !ok || o.Reply != nil || failure.Fault != fault || !strings.Contains(failure.Message, words) {
		t.Fatalf("got %+v and %#v, want fault %d with %q", o.Reply, o.err, fault, words)
	}
	return *failure
}

func user(text string) model.Message {
	return model.Message{Role: model.User, Parts: []model.Part{{Text: text}}}
}

func request(messages ...model.Message) *model.Request {
	return &model.Request{
		Model: "test/scripted", System: "Be brief.", Messages: messages,
		Tools: []model.Tool{{Name: "bash", Description: "Run <it>.", Schema: []byte(`{"type": "object"}`)}},
	}
}

func encode(t testing.TB, format config.Format, r *model.Request) []byte {
	t.Helper()
	body, err := provider.Encode(format, r)
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func ask(t *testing.T, env config.Env, e config.Endpoint, r *model.Request) *outcome {
	t.Helper()
	var client provider.Client
	defer client.Close()
	var o outcome
	o.Reply, o.err = client.Stream(t.Context(), env, e, r, encode(t, e.Format, r), o.emit)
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
		r.Messages = append(r.Messages, o.message(),
			model.Message{Role: model.Result, Call: o.Calls[0].ID, Parts: []model.Part{{MIME: "image/png", Data: []byte{1}}}},
			model.Message{Role: model.Result, Call: o.Calls[1].ID, Failed: true})
		if o = ask(t, nil, e, r); o.err != nil || o.Finish != model.FinishStop || o.Carry != nil {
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
		if ask(t, nil, e, r); server.Await(t, 3).Messages[1].Thought != "" {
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
		if o.failure(t, model.Failed, "cut off"); o.text != "Partial" {
			t.Errorf("kept %q", o.text)
		}
		try(scripted.Cut()).failure(t, model.Failed, "no reply")
		try(scripted.Text("Partial"), scripted.Fail(529, "Overloaded")).failure(t, model.Failed, "Overloaded")
		try(half, scripted.Fail(529, "Overloaded")).failure(t, model.Failed, "Overloaded")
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
	r := request(model.Message{Role: model.User, Parts: []model.Part{{MIME: "image/png", Data: []byte{1}}}})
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
	for _, reply := range []scripted.Reply{{scripted.Stall()}, {scripted.Text("Partial"), scripted.Stall()}} {
		e := scripted.Start(t, reply).Endpoint(config.Chat)
		e.Stall = 100 * time.Millisecond
		ask(t, nil, e, request(user("Go."))).failure(t, model.Failed, "stalled")
	}
}

func TestCallerEndsTheStream(t *testing.T) {
	full := errors.New("disk full")
	for _, want := range []error{context.Canceled, full} {
		server := scripted.Start(t, scripted.Reply{scripted.Text("a"), scripted.Stall()})
		ctx, cancel := context.WithCancel(t.Context())
		var client provider.Client
		r := request(user("Go."))
		_, err := client.Stream(ctx, nil, server.Endpoint(config.Chat), r, encode(t, config.Chat, r), func(model.Delta) error {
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
