package desktop

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"taskhost/eventlog/event"
	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
	"taskhost/host/wire"
)

const frontName = "desk.example"

// browser makes requests as they come out of a front, and keeps its cookie.
type browser struct {
	served
	cookie string
}

func serveBehindFront(t *testing.T, p *rig.Profile) served {
	return serveWith(t, p, Options{Front: "https://" + frontName})
}

func (b *browser) header() http.Header {
	return http.Header{"Origin": {"https://" + frontName}, "Cookie": {b.cookie}}
}

func (b *browser) request(method, path string, body any, changes http.Header) (status int, reply gjson.Result) {
	b.t.Helper()
	text, _ := json.Marshal(body)
	request, err := http.NewRequestWithContext(b.t.Context(), method, b.Origin()+path, bytes.NewReader(text))
	if err != nil {
		b.t.Fatal(err)
	}
	request.Header, request.Host, request.Close = b.header(), frontName, true
	maps.Copy(request.Header, changes)
	response, err := (&http.Transport{}).RoundTrip(request)
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	for _, c := range response.Cookies() {
		if !c.Secure || !c.HttpOnly || c.SameSite != http.SameSiteStrictMode {
			b.t.Errorf("the cookie is not guarded: %v", c)
		}
		b.cookie = c.Name + "=" + c.Value
	}
	text, _ = io.ReadAll(response.Body)
	return response.StatusCode, gjson.ParseBytes(text)
}

func (b *browser) post(path string, body any) gjson.Result {
	b.t.Helper()
	_, reply := b.request(http.MethodPost, "/"+path, body, nil)
	return reply
}

func (b *browser) gets(want int, method, path string, body any, changes http.Header) {
	b.t.Helper()
	if got, reply := b.request(method, path, body, changes); got != want {
		b.t.Errorf("%s %s with %v: status %d, want %d: %s", method, path, changes, got, want, reply.Raw)
	}
}

func newCode(p *rig.Profile, args ...string) string {
	_, code, _ := strings.Cut(strings.TrimSpace(p.Must(append([]string{"pair"}, args...)...)), "#pair=")
	return code
}

func (s served) pair(p *rig.Profile, args ...string) *browser {
	b := &browser{served: s}
	b.gets(http.StatusOK, "POST", "/device", greeting{Code: newCode(p, args...)}, nil)
	return b
}

func TestTheFrontServesOnlyPairedDevices(t *testing.T) {
	p := rig.New(t)
	s := serveBehindFront(t, p)
	stranger, phone, code := &browser{served: s}, &browser{served: s}, newCode(p)
	phone.gets(403, "POST", "/device", greeting{Code: code}, http.Header{"Origin": {"https://other.example"}})
	phone.gets(200, "POST", "/device", greeting{Code: code}, nil)
	stranger.gets(401, "POST", "/device", greeting{Code: code}, nil)
	stranger.gets(200, "GET", "/", nil, http.Header{"Origin": nil, "Sec-Fetch-Site": {"cross-site"}, "Sec-Fetch-Dest": {"document"}})
	stranger.gets(200, "GET", "/manifest.json", nil, nil)
	stranger.gets(401, "GET", "/home", nil, nil)
	stranger.gets(401, "POST", "/call/task.list", nil, nil)
	stranger.gets(401, "POST", "/"+s.secret+"/call/task.list", nil, nil)
	stranger.gets(401, "POST", rescuePath, nil, nil)

	phone.gets(200, "POST", "/call/task.list", nil, nil)
	for _, origin := range [][]string{nil, {"null"}, {"http://" + frontName}, {"https://" + frontName + ":8443"}, {s.Origin()}} {
		phone.gets(403, "POST", "/call/task.list", nil, http.Header{"Origin": origin})
		phone.gets(403, "GET", "/home", nil, http.Header{"Origin": origin, "Upgrade": {"websocket"}})
	}
	phone.gets(403, "GET", "/export/x.md", nil, http.Header{"Origin": nil, "Sec-Fetch-Site": {"same-site"}, "Sec-Fetch-Dest": {"document"}})
	if status, _ := s.do("POST", s.Origin()+"/call/task.list", nil, http.Header{"Cookie": {phone.cookie}}); status != 403 {
		t.Errorf("the cookie got the status %d at the desktop's own address", status)
	}

	// Guessing uses up the limit, which does not apply to a device that is known.
	stranger.cookie = cookieName + "=wrong"
	rig.Eventually(t, "a refusal of guesses", func() bool {
		status, _ := stranger.request("POST", "/call/task.list", nil, nil)
		return status == http.StatusTooManyRequests
	})
	p.Must("stop")
	rig.Eventually(t, "the loss of the host", func() bool { return phone.post("device", greeting{}).Get("error.code").Str == "disconnected" })
	phone.gets(200, "POST", "/device", greeting{Start: true}, nil)

	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	socket, _, err := websocket.Dial(ctx, s.Origin()+"/home", &websocket.DialOptions{Host: frontName, HTTPHeader: phone.header()}) //nolint:bodyclose // Dial closes it
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = socket.CloseNow() }()
	p.Must("devices", "revoke", "phone")
	for err == nil {
		_, _, err = socket.Read(ctx)
	}
	if ctx.Err() != nil {
		t.Error("the revoked device's stream stayed open")
	}
	rig.Eventually(t, "a refusal of the device", func() bool {
		return phone.post("draft/kept", draftRequest{Key: "task"}).Get("error.code").Str == "unpaired"
	})
}

func TestADeviceGetsNothingOfTheOwners(t *testing.T) {
	p := rig.New(t, scripted.Start(t).Env()...)
	s := serveBehindFront(t, p)
	phone, full := s.pair(p), s.pair(p, "--full")
	task := s.post("task.send", map[string]any{"receipt": event.NewID(), "typed": "Hello"}).Get("result.task").Str
	refused := func(b *browser, path string, request any) {
		t.Helper()
		if reply := b.post(path, request); reply.Get("error.code").Str != "forbidden" {
			t.Errorf("%s was answered with %s", path, reply.Raw)
		}
	}
	for _, path := range ownersOnly {
		refused(phone, path, nil)
		refused(full, path, nil)
	}
	refused(phone, "comparison.start", nil)
	refused(phone, "call/account.login", nil)
	refused(phone, "folder", folderRequest{Path: p.Home})
	refused(phone, "task.send", map[string]any{"receipt": event.NewID(), "task": task, "typed": "!true"})
	if reply := phone.post("folder", folderRequest{Path: "/", Complete: true}); reply.Get("result.folders.#").Raw != "0" {
		t.Errorf("a limited device was told %s", reply.Raw)
	}
	for b, request := range map[*browser]map[string]any{
		phone: {"receipt": event.NewID(), "typed": "Again", "new": wire.NewTask{Folder: p.Dir}},
		full:  {"receipt": event.NewID(), "typed": "!true", "task": task},
	} {
		if reply := b.post("task.send", request); !reply.Get("result.task").Exists() {
			t.Errorf("%v was answered with %s", request, reply.Raw)
		}
	}

	keep := func(text string) draftRequest {
		return draftRequest{Key: task, Draft: &draft{writing: writing{Text: text}}, Version: draftVersion{Writer: text}}
	}
	phone.post("draft/keep", keep("!from the phone"))
	s.post("draft/keep", keep("at the desk"))
	own, phones := s.post("draft/kept", draftRequest{Key: task}), phone.post("draft/kept", draftRequest{Key: task})
	if own.Get("result.stored.text").Str != "at the desk" || phones.Get("result.stored.text").Str != "!from the phone" {
		t.Errorf("the drafts are %s and %s", own.Raw, phones.Raw)
	}
}

func TestPastTheLimitEvenARightGuessIsNotTried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit, tried := newGuessLimit(), 0
		guess := func(times int, outcome error) {
			for range times {
				_ = limit.try(func() error {
					tried++
					return outcome
				})
			}
		}
		guess(100, nil)
		guess(100, wire.Unpaired)
		guess(100, nil)
		time.Sleep(guessPeriod + time.Millisecond)
		guess(100, wire.Unpaired)
		if want := 100 + guessBurst + 1; tried != want {
			t.Errorf("%d guesses were tried, want %d", tried, want)
		}
	})
}
