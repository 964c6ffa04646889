package provider_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
	"taskhost/host/agent/model"
	"taskhost/host/agent/model/provider"
	"taskhost/host/config"
)

func catalog(t *testing.T, dir string) *provider.Catalog {
	c := provider.NewCatalog(dir)
	t.Cleanup(c.Close)
	return c
}

func TestListSurvivesARestart(t *testing.T) {
	eachFormat(t, func(t *testing.T, format config.Format) {
		server := scripted.Options{Models: []string{"text-embedding-3", "a", "b"}, Window: 4096}.Start(t)
		dir, e := t.TempDir(), server.Endpoint(format)
		first := catalog(t, dir)
		if info, err := first.Resolve(t.Context(), nil, e, "b"); err != nil || info != (model.Info{Name: "b"}) {
			t.Fatalf("before any list: %+v, %v", info, err)
		}
		rig.Eventually(t, "the list", func() bool { return len(first.Cached(e)) > 0 })
		r := request(user("Go."))
		if _, err := first.Stream(t.Context(), nil, e, r.body(t, format), nil); err == nil || !strings.HasSuffix(err.Error(), "its models include a, b") {
			t.Errorf("an unknown model: %v", err)
		}
		if err := server.Close(); err != nil {
			t.Fatal(err)
		}
		second := catalog(t, dir)
		if info, err := second.Resolve(t.Context(), nil, e, ""); err != nil || info != (model.Info{Name: "a", Context: 4096}) || !slices.Equal(second.Cached(e), []string{"a", "b"}) {
			t.Errorf("offline: %+v, %v", info, err)
		}
		e.Key = "another"
		if second.Cached(e) != nil {
			t.Error("one key's list was given to another")
		}
	})
}

func TestDefaultModel(t *testing.T) {
	for _, c := range []struct {
		format config.Format
		list   string
		want   model.Info
	}{
		{config.Responses, `{"data":[{"id":"gpt-5","created":1},{"id":"gpt-6.2-sol","created":3},{"id":"gpt-7-mini","created":4},{"id":"sora-2","created":5}]}`, model.Info{Name: "gpt-6.2-sol", Context: 272_000, Traits: model.Traits{Off: model.OffAsLow, PrefersResponses: true, CompletionTokens: true}}},
		{config.Messages, `{"data":[{"id":"claude-opus-5"},{"id":"claude-sonnet-5","max_input_tokens":9,"max_tokens":8,"capabilities":{"thinking":` +
			`{"types":{"adaptive":{"supported":true},"disabled":{"supported":true}}}}}]}`, model.Info{Name: "claude-sonnet-5", Context: 9, Output: 8, Dialect: model.Adaptive}},
		{config.Chat, `{"data":[{"id":"tiny.gguf","meta":{"n_ctx":512,"n_ctx_train":32768}}]}`, model.Info{Name: "tiny.gguf", Context: 512}},
		{config.Chat, `[{"id":"m","max_model_len":7,"capabilities":["completion"]}]`, model.Info{Name: "m", Context: 7}},
		{config.Chat, `{"data":[{"created":"today","id":"m"}]}`, model.Info{Name: "m"}},
		{config.Chat, `{"data":null}`, model.Info{}},
	} {
		e := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, c.list) })
		e.Format = c.format
		if got, err := catalog(t, t.TempDir()).Resolve(t.Context(), nil, e, ""); got != c.want || (err != nil) != (c.want.Name == "") {
			t.Errorf("%s: got %+v, %v", c.list, got, err)
		}
	}
}

func TestKeyCheck(t *testing.T) {
	guarded := func(list int) config.Endpoint {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodGet:
				w.WriteHeader(list)
				_, _ = io.WriteString(w, `{"data":[]}`)
			case r.Header.Get("Authorization") == "Bearer "+scripted.Key:
				w.WriteHeader(http.StatusBadRequest)
			default:
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
	}
	server, c := scripted.Options{Key: scripted.Key}.Start(t), catalog(t, t.TempDir())
	for _, e := range []config.Endpoint{server.Endpoint(config.Chat), server.Endpoint(config.Messages), guarded(http.StatusOK), guarded(http.StatusNotFound)} {
		if err := c.Check(t.Context(), nil, e); err != nil {
			t.Errorf("the right key: %v", err)
		}
		e.Key = "wrong"
		(&outcome{err: c.Check(t.Context(), nil, e)}).failure(t, model.Auth, "401")
	}
	(&outcome{err: c.Check(t.Context(), nil, serve(t, http.NotFound))}).failure(t, model.Failed, "404")
	e := server.Endpoint(config.Chat)
	e.Key = "wrong"
	if _, err := c.Resolve(t.Context(), nil, e, ""); err == nil || !strings.Contains(err.Error(), "taskhost login test") {
		t.Errorf("picking a model with the wrong key: %v", err)
	}
	if n := len(server.Requests()); n > 0 {
		t.Errorf("%d inference requests", n)
	}
}
