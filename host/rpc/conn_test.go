package rpc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// pair connects two ends, and returns the first with a function that cuts the link.
func pair(t *testing.T, near, far func(*Request)) (*Conn, func()) {
	a, b := net.Pipe()
	conn := NewConn(a, a)
	var both sync.WaitGroup
	both.Go(func() { _ = conn.Serve(near) })
	both.Go(func() { _ = NewConn(b, b).Serve(far) })
	cut := func() { b.Close(); a.Close(); both.Wait() }
	t.Cleanup(cut)
	return conn, cut
}

func TestABurstArrivesInOrderBeforeItsAnswer(t *testing.T) {
	const burst = 20_000
	seen := 0
	conn, _ := pair(t, func(r *Request) {
		var n int
		if r.Decode(&n) == nil && n == seen {
			seen++
		}
	}, func(r *Request) {
		b := r.conn.Batch()
		for n := range burst {
			b.Notify("n", n)
		}
		b.Reply(r, "done", nil)
		_ = b.Flush()
	})
	var result string
	if err := conn.Call(t.Context(), "go", nil, &result); err != nil || result != "done" || seen != burst {
		t.Errorf("got %q, %v after %d in order", result, err, seen)
	}
}

func TestACallEndsWithItsContextOrItsConnection(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	got := make(chan string, 3)
	conn, cut := pair(t, nil, func(r *Request) {
		cancel()
		got <- r.Method + string(r.Params)
	})
	if err := conn.Call(ctx, "ask", nil, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if first := <-got; first != "ask{}" {
		t.Errorf("the peer got %s", first)
	}
	failed := make(chan error)
	go func() { failed <- conn.Call(t.Context(), "wait", nil, nil) }()
	<-got
	cut()
	if err, later := <-failed, conn.Call(t.Context(), "late", nil, nil); !errors.Is(err, ErrClosed) || !errors.Is(later, ErrClosed) {
		t.Errorf("got %v and %v", err, later)
	}
}

func TestAnswersAreReadInAnyLayout(t *testing.T) {
	for line, want := range map[string]string{
		`{"jsonrpc":"2.0","id":1,"result":"yes"}`:                                  "yes",
		`{"jsonrpc":"2.0","id":1,"result":"yes","error":null}`:                     "yes",
		`{ "result": "yes", "id": "1" }`:                                           "yes",
		`{"jsonrpc":"2.0","id":1,"result":null,"error":{"code":1,"message":"no"}}`: "no",
		`{"jsonrpc":"2.0","id":1,"result":"cut`:                                    "answer to ask: ",
	} {
		near, far := net.Pipe()
		conn := NewConn(near, io.Discard)
		var got string
		_, err := conn.Start("ask", nil, func(result json.RawMessage, err error) {
			if err == nil {
				err = Unmarshal(result, &got)
			}
			if err != nil {
				got = err.Error()
			}
		})
		go func() { _, _ = io.WriteString(far, line+"\n"); far.Close() }()
		if err := errors.Join(err, conn.Serve(nil)); err != nil || !strings.HasPrefix(got, want) {
			t.Errorf("%s gave %q, %v", line, got, err)
		}
	}
}

func serve(input io.Reader) []byte {
	var out bytes.Buffer
	_ = NewConn(input, &out).Serve(func(r *Request) { _ = r.Reply(len(r.Params), nil) })
	return out.Bytes()
}

func TestBadLinesAreRefusedAndTheConnectionLives(t *testing.T) {
	long := `"` + strings.Repeat("x", 16<<20) + `"`
	lines := []string{
		"banner", "[1]", "{}", "", strings.Repeat("[", 1<<20), strings.Repeat("x", MaxLine+1),
		`{"id":9,"result":1}`, "\ufeff" + `{"id":"a","method":"m","params":` + long + "}\r", `{"id":0,"method":"m"}`,
		`{"jsonrpc":"2.0","method":"n","params":{}}`, `{"jsonrpc":"2.0","method":"m","params":{},"id":{}}`,
	}
	var got []string
	for line := range bytes.Lines(serve(strings.NewReader(strings.Join(lines, "\n")))) {
		var m struct {
			message
			Result json.RawMessage
		}
		if err := json.Unmarshal(line, &m); err != nil {
			t.Fatal(err)
		}
		if m.Error != nil {
			m.Result, _ = json.Marshal(m.Error.Code)
		}
		got = append(got, string(m.ID)+"="+string(m.Result))
	}
	if want := `null=-32700 null=-32600 null=-32600 null=-32700 null=-32600 "a"=16777218 0=0 {}=2`; strings.Join(got, " ") != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func FuzzServe(f *testing.F) {
	f.Add([]byte("{\"id\":{\"a\": 1},\"method\":\"m\"}\n{\"id\":\"\xff\",\"error\":{}}"))
	f.Fuzz(func(t *testing.T, input []byte) {
		for line := range bytes.Lines(serve(bytes.NewReader(input))) {
			if !json.Valid(line) {
				t.Fatalf("answered %q", line)
			}
		}
	})
}
