package desktop

import (
	"net/http"
	"testing"

	"taskhost/fixtures/rig"
)

func TestADraftIsWrittenOnlyOverTheOneThatItsWindowSaw(t *testing.T) {
	s := serve(t, rig.New(t), 0)
	a, b := func(n int) draftVersion { return draftVersion{"a", n} }, func(n int) draftVersion { return draftVersion{"b", n} }
	for _, c := range []struct {
		why     string
		request draftRequest
		text    string
		want    string
	}{
		{"there is none", draftRequest{Version: a(1)}, "one", "one"},
		{"another window has not seen it", draftRequest{Version: b(1)}, "two", "one"},
		{"its own window missed the reply", draftRequest{Version: a(3)}, "one, three", "one, three"},
		{"an older request comes late", draftRequest{Version: a(2)}, "one, two", "one, three"},
		{"another window has seen it", draftRequest{Base: a(3), Version: b(2), SameStart: 3, SameEnd: 6}, " and", "one and three"},
		{"too much is left out", draftRequest{Version: b(3), SameStart: 14}, "", "one and three"},
		{"another account writes", draftRequest{Account: "Default", Version: b(4)}, "other", "one and three"},
	} {
		c.request.Key, c.request.Draft = "task", &draft{writing: writing{Text: c.text}}
		s.post("draft/keep", c.request)
		if got := s.post("draft/kept", draftRequest{Key: "task"}).Get("result.stored.text").Str; got != c.want {
			t.Errorf("%s: the draft is %q, want %q", c.why, got, c.want)
		}
	}
}

func TestARescueNeedsThePreviousLaunchsKey(t *testing.T) {
	p := rig.New(t)
	for range 2 {
		s := serve(t, p, 0)
		plain := []byte(`{"key":"task","draft":{"text":"planted by another program"}}`)
		if status, _ := s.do(http.MethodPost, "http://"+s.listener.Addr().String()+rescuePath, plain, http.Header{}); status != http.StatusForbidden {
			t.Errorf("a draft that is not encrypted got status %d", status)
		}
	}
}
