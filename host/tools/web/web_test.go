package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestFetch(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a refused host was reached") }))
	defer other.Close()
	pages := map[string][2]string{
		"/docs/a": {"text/html", `<meta charset=utf-8><nav>Menu</nav><h1>Café</h1><script>x()</script><a href="b">next</a><img src="data:image/png;base64,AAAA">
			<table><tr><th>k</th></tr><tr><td>v</td></tr></table><pre><code>a &lt; b</code></pre>`},
		"/latin": {"text/plain; charset=iso-8859-1", "caf\xe9"},
		"/json":  {"application/json", `{"a":"` + strings.Repeat(" ", 2000) + `é"}`},
		"/zip":   {"application/zip", "PK\x00"},
		"/huge":  {"text/plain", strings.Repeat("x", MaxBytes+1)},
		"/deep":  {"text/html", strings.Repeat("<div>", 100_000)},
	}
	redirects := map[string]string{"/moved": "/docs/a", "/away": other.URL, "/loop": "/loop", "/file": "file:///notes.txt"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := redirects[r.URL.Path]; to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		} else if page, ok := pages[r.URL.Path]; ok {
			w.Header().Set("Content-Type", page[0])
			io.WriteString(w, page[1])
		} else {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	connect := func(_ context.Context, u *url.URL) (http.RoundTripper, error) {
		if "http://"+u.Host != server.URL {
			return nil, errors.New("not allowed")
		}
		return server.Client().Transport, nil
	}
	for path, want := range map[string]string{
		"/moved":   "# Café\n\n[next](" + server.URL + "/docs/b)\n\n| k |\n|---|\n| v |\n\n```\na < b\n```",
		"/latin":   "café",
		"/json":    pages["/json"][1],
		"/missing": "404 page not found\n",
	} {
		u, _ := Parse(server.URL + path)
		page, err := Fetch(t.Context(), u, connect)
		if page.Text != want || err != nil || (page.Err != nil) != (path == "/missing") {
			t.Errorf("%s gave %q, %v", path, page.Text, errors.Join(err, page.Err))
		}
	}
	for path, want := range map[string]string{
		"/away": "not allowed", "/loop": "10 redirects", "/file": "not an http", "/zip": "not text", "/huge": "over 5 MiB", "/deep": "512 nodes",
	} {
		u, _ := Parse(server.URL + path)
		if _, err := Fetch(t.Context(), u, connect); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave the error %v", path, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"example.com/a?b=c#d", "HTTP://example.com:80", "https://user:word@example.com", "file:///etc/passwd", "example.com/?to=http://a", "http://[::1]/%2f"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		u, err := Parse(text)
		if err != nil {
			return
		}
		// Permission is asked for u's host, and the request is made from its text.
		again, err := url.Parse(u.String())
		if err != nil || again.Host != u.Host || again.User != nil || again.Hostname() == "" || again.Scheme != "http" && again.Scheme != "https" {
			t.Errorf("%q is requested as %v, %v", u, again, err)
		}
	})
}

func TestAURLWithNoSchemeMayHoldAnother(t *testing.T) {
	if u, err := Parse("example.com/go?to=http://a"); err != nil || u.String() != "https://example.com/go?to=http://a" {
		t.Errorf("got %v, %v", u, err)
	}
}
