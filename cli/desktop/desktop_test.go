package desktop

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"taskhost/eventlog/event"
	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
	"taskhost/host/client"
	"taskhost/host/config"
	"taskhost/host/ipc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// served is a desktop in this process, on a real host.
type served struct {
	*Desktop
	t    *testing.T
	done chan struct{}
}

func serve(t *testing.T, p *rig.Profile, linger time.Duration) served {
	return serveWith(t, p, Options{Linger: linger})
}

func serveWith(t *testing.T, p *rig.Profile, opts Options) served {
	spawner := ipc.SpawnProgram(rig.Binary(t), config.Env(p.Env).Get)
	opts.Client = client.Options{Env: p.Env, Folder: p.Dir, Spawner: spawner}
	d, err := Listen(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	s := served{d, t, make(chan struct{})}
	go func() {
		defer close(s.done)
		if err := d.Serve(t.Context()); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { <-s.done })
	return s
}

func (s served) hasEnded() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (s served) do(method, address string, body []byte, header http.Header) (status int, reply gjson.Result) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, address, bytes.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header, request.Host, request.Close = header, header.Get("Host"), true
	response, err := (&http.Transport{}).RoundTrip(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	if response.Header.Get("Content-Security-Policy") != policy || response.Header.Get("Set-Cookie") != "" {
		s.t.Errorf("%s was answered with the headers %v", address, response.Header)
	}
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, gjson.ParseBytes(text)
}

func (s served) post(path string, request any) gjson.Result {
	s.t.Helper()
	body, raw := request.([]byte)
	if !raw {
		body, _ = json.Marshal(request)
	}
	_, reply := s.do(http.MethodPost, s.URL()+path, body, http.Header{})
	return reply
}

// read returns a feed's frames up to the first that holds text, as a JSON array.
func (s served) read(path, text string) gjson.Result {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), rig.Patience)
	defer cancel()
	socket, _, err := websocket.Dial(ctx, s.URL()+path, nil) //nolint:bodyclose // Dial closes it
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = socket.CloseNow() }()
	socket.SetReadLimit(-1)
	var frames []string
	for len(frames) == 0 || !strings.Contains(frames[len(frames)-1], text) {
		_, frame, err := socket.Read(ctx)
		if err != nil {
			s.t.Fatalf("%s: no frame holds %q: %v, after %s", path, text, err, frames)
		}
		frames = append(frames, string(frame))
	}
	return gjson.Parse("[" + strings.Join(frames, ",") + "]")
}

func TestOnlyThePageIsServed(t *testing.T) {
	s := serve(t, rig.New(t), 0)
	own := "http://" + s.listener.Addr().String()
	socket := http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Sec-Websocket-Version": {"13"}, "Sec-Websocket-Key": {"AAAAAAAAAAAAAAAAAAAAAA=="}}
	for _, c := range []struct {
		method, address string
		header          http.Header
		want            int
	}{
		{"GET", s.URL(), http.Header{}, 200},
		{"GET", s.URL(), http.Header{"Sec-Fetch-Site": {"cross-site"}, "Sec-Fetch-Dest": {"document"}}, 200},
		{"GET", s.URL() + "main.js", http.Header{"Origin": {own}, "Sec-Fetch-Site": {"same-origin"}}, 200},
		{"GET", s.URL() + "types.d.ts", http.Header{}, 404},
		{"POST", s.URL() + "call/host.stop", http.Header{}, 404},
		{"GET", own + "/", http.Header{}, 403},
		{"GET", own + "/main.js", http.Header{}, 403},
		{"GET", own + "/home", socket, 403},
		{"GET", own + "/" + s.secret[1:] + "/home", socket, 403},
		{"POST", own + "/quit", http.Header{}, 403},
		{"GET", s.URL(), http.Header{"Host": {"example.com"}}, 403},
		{"POST", s.URL() + "quit", http.Header{"Origin": {"http://127.0.0.1:1"}}, 403},
		{"POST", s.URL() + "quit", http.Header{"Origin": {"null"}}, 403},
		{"GET", s.URL() + "main.js", http.Header{"Sec-Fetch-Site": {"same-site"}}, 403},
		{"GET", s.URL(), http.Header{"Sec-Fetch-Site": {"same-site"}, "Sec-Fetch-Dest": {"iframe"}}, 403},
	} {
		if got, _ := s.do(c.method, c.address, nil, c.header); got != c.want {
			t.Errorf("%s %s with %v: status %d, want %d", c.method, c.address, c.header, got, c.want)
		}
	}
}

func TestAFeedGoesOnFromAValidCursorAndResetsOtherwise(t *testing.T) {
	m := scripted.Start(t, scripted.Reply{scripted.Text("**one** "), scripted.Gate("cut"), scripted.Text("two")})
	s := serve(t, rig.New(t, m.Env()...), 0)
	send := map[string]any{"receipt": event.NewID(), "blocks": event.Text("Count")}
	admission := s.post("task.send", send).Get("result")
	feed := "task/" + admission.Get("task").Str
	cursor := s.read(feed, "<strong>one</strong>").Get("@reverse.0.cursor").Str
	m.Open("cut")

	const whole = "<p><strong>one</strong> two</p>\n"
	resumed := s.read(feed+"?from="+cursor, `"type":"end"`)
	if resumed.Get("#(reset==true)").Exists() || strings.Contains(resumed.Raw, `"type":"message"`) {
		t.Errorf("a valid cursor gave %s", resumed)
	}
	revision, _, _ := strings.Cut(cursor, ":")
	for _, from := range []string{revision + ":" + event.NewID().String(), "9999:" + event.NewID().String(), "nonsense"} {
		first := s.read(feed+"?from="+from, `"rows"`).Get("@reverse.0")
		if !first.Get("reset").Bool() || first.Get(`rows.#(type=="text").body.html`).Str != whole {
			t.Errorf("the cursor %s gave %s", from, first)
		}
	}
	if settled := s.post("call/receipt.lookup", send).Get("result.admission"); settled.Raw != admission.Raw {
		t.Errorf("the receipt settled as %s, not %s", settled, admission)
	}
	if end := s.read("task/"+event.NewID().String(), `"end"`).Get("0.end.code").Str; end != "not_found" {
		t.Errorf("an unknown task ended as %q", end)
	}
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	p := rig.New(t)
	s := serve(t, p, 0)
	lost := []event.Block{{Type: event.BlockImage, MIME: "image/png", Payload: &event.Payload{Hash: "gone"}}}
	for _, c := range []struct {
		path    string
		request any
		want    string
	}{
		{"attachments", []byte("<svg></svg>"), "not a PNG"},
		{"draft/keep", draftRequest{Key: ".."}, "not a ULID"},
		{"folder", folderRequest{Path: p.Path("missing")}, "there is no folder at"},
		{"task.send", map[string]any{"receipt": event.NewID(), "blocks": lost}, "attach it again"},
		{"task.send", map[string]any{"receipt": "short"}, "not a ULID"},
	} {
		if got := s.post(c.path, c.request).Get("error.message").Str; !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.path, got, c.want)
		}
	}
	p.Write("café menu/x", "")
	if got := s.post("folder", folderRequest{Path: p.Path("caf"), Complete: true}).Get("result.folders.0").Str; got != p.Path("café menu") {
		t.Errorf("completed to %q", got)
	}
}

func TestTheDesktopEndsAfterItsLastPage(t *testing.T) {
	s := serve(t, rig.New(t), time.Millisecond)
	s.read("home", `"live":true`)
	rig.Eventually(t, "the desktop ends", s.hasEnded)
}

func TestTheBrowserIsGivenAPrivateFileAndNotTheSecret(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the browser is a shell script")
	}
	folder := t.TempDir()
	t.Setenv("PATH", folder)
	t.Setenv("HOME", folder)
	if err := os.WriteFile(filepath.Join(folder, "google-chrome"), []byte("#!/bin/sh\necho \"$1\" >\"$HOME/first\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	const address = "http://127.0.0.1:1/SECRET/"
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- OpenWindow(ctx, address) }()
	var argument []byte
	rig.Eventually(t, "the browser starts", func() bool {
		argument, _ = os.ReadFile(filepath.Join(folder, "first"))
		return len(argument) > 0
	})
	file, err := url.Parse(strings.TrimSpace(strings.TrimPrefix(string(argument), "--app=")))
	if err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(file.Path)
	if info, err := os.Stat(file.Path); err != nil || info.Mode().Perm() != 0o600 || !bytes.Contains(content, []byte(address)) || bytes.Contains(argument, []byte("SECRET")) {
		t.Errorf("the browser got %s, which holds %s (%v, %v)", argument, content, info, err)
	}
	cancel()
	if err := <-done; err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(file.Path); err == nil {
		t.Error("the file was left behind")
	}
}
