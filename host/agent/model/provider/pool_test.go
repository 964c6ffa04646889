package provider_test

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"taskhost/fixtures/scripted"
	"taskhost/host/agent/model"
	"taskhost/host/agent/model/provider"
	"taskhost/host/config"
)

func sayHello(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, deltas(`{"content":"hello"}`))
}

func serve(t *testing.T, handler http.HandlerFunc) config.Endpoint {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return config.Endpoint{Provider: "test", Format: config.Chat, URL: server.URL + "/v1", Key: scripted.Key}
}

// serveTLS also returns a file that holds the server's certificate.
func serveTLS(t *testing.T, handler http.HandlerFunc) (config.Endpoint, string) {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	file := filepath.Join(t.TempDir(), "my authority.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Endpoint{Format: config.Chat, URL: server.URL}, file
}

func TestOnlyTLSConnectionsAreReused(t *testing.T) {
	from := make(chan string, 2)
	handler := func(w http.ResponseWriter, r *http.Request) {
		from <- r.RemoteAddr
		sayHello(w, r)
	}
	secure, file := serveTLS(t, handler)
	var client provider.Client
	defer client.Close()
	for want, e := range map[bool]config.Endpoint{true: secure, false: serve(t, handler)} {
		for range 2 {
			if _, err := client.Stream(t.Context(), config.Env{"SSL_CERT_FILE=" + file}, e, request().body(t, e.Format), new(outcome).emit); err != nil {
				t.Fatal(err)
			}
		}
		if first, second := <-from, <-from; (first == second) != want {
			t.Errorf("requests to %s came from %s and %s", e.URL, first, second)
		}
	}
}

func TestRedirects(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request reached another origin") })
	e := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/away/chat/completions":
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		case "/v1/chat/completions":
			http.Redirect(w, r, "/v2", http.StatusPermanentRedirect)
		default:
			sayHello(w, r)
		}
	})
	if o := ask(t, nil, e, request(user("Go."))); o.text != "hello" {
		t.Errorf("within the origin: %v", o.err)
	}
	e.URL += "/away"
	ask(t, nil, e, request(user("Go."))).failure(t, model.Failed, "redirected to "+other.URL)
}

func TestProxyIsTheCallers(t *testing.T) {
	proxy := strings.TrimSuffix(serve(t, sayHello).URL, "/v1")
	e := config.Endpoint{Format: config.Chat, URL: "http://model.invalid/v1"}
	if o := ask(t, config.Env{"http_proxy=" + proxy}, e, request(user("Go."))); o.text != "hello" {
		t.Errorf("through the proxy: %v", o.err)
	}
	t.Setenv("HTTP_PROXY", proxy)
	var client provider.Client
	for _, env := range []config.Env{nil, {"HTTP_PROXY=" + proxy, "NO_PROXY=.invalid"}} {
		direct, err := client.HTTP(env)
		if err != nil {
			t.Fatal(err)
		}
		if through, _ := direct.Transport.(*http.Transport).Proxy(httptest.NewRequest(http.MethodGet, e.URL, nil)); through != nil {
			t.Errorf("with %q a request would go through %s", env, through)
		}
	}
}

func TestCertificatesAreTheCallers(t *testing.T) {
	e, file := serveTLS(t, sayHello)
	r := request(user("Go."))
	for _, setting := range []string{"SSL_CERT_FILE=" + file, "SSL_CERT_DIR=" + filepath.Dir(file)} {
		if o := ask(t, config.Env{setting}, e, r); o.text != "hello" {
			t.Errorf("with %s: %v", setting, o.err)
		}
	}
	ask(t, nil, e, r).failure(t, model.Failed, "certificate")
	ask(t, config.Env{"SSL_CERT_FILE=" + file + "x"}, e, r).failure(t, model.Failed, "SSL_CERT_FILE")
}
