package tools

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/host/permission"
	"taskhost/host/workspace/files"
)

func TestFetchAsksAboutEachHost(t *testing.T) {
	var reached atomic.Int32
	far := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reached.Add(1)
		io.WriteString(w, "<html><h1>Far</h1>")
	}))
	defer far.Close()
	near := httptest.NewServer(http.RedirectHandler(far.URL, http.StatusFound))
	defer near.Close()

	r := newRig(t, event.ModeEdit)
	grant := permission.Grant{Project: files.RealPath(r.state.Project()), Kind: permission.GrantHost, Rule: near.Listener.Addr().String()}
	r.check(r.box.grants().Add(grant))
	r.choose(permission.ChoiceReject)
	r.ends(event.ToolDenied, "rejected", "fetch", args{"url": near.URL})
	r.equal(reached.Load(), int32(0))
	r.choose(permission.ChoiceAllow)
	r.equal(r.must("fetch", args{"url": near.URL}), "[Redirected to "+far.URL+"]\n# Far")
	for _, q := range logged[*event.QuestionAsked](r) {
		if !strings.Contains(q.Text, far.Listener.Addr().String()) {
			t.Errorf("the person was asked %q", q.Text)
		}
	}
}

func TestOutputThatIsCutIsKeptInAFile(t *testing.T) {
	needsUnix(t)
	r := newRig(t, event.ModeAuto)
	said := r.must("bash", args{"command": "seq 100000"})
	kept := regexp.MustCompile(`All of it is in (\S+)\. `).FindStringSubmatch(said)
	if kept == nil || strings.Contains(said, "\n50000\n") {
		t.Fatalf("the result ends with %q", said[len(said)-200:])
	}
	defer os.Remove(kept[1])
	r.mode = event.ModeAsk
	r.equal(r.must("grep", args{"pattern": "^(1|50000|100000)$", "path": kept[1]}),
		kept[1]+":1:1\n"+kept[1]+":50000:50000\n"+kept[1]+":100000:100000")
	r.equal(len(logged[*event.QuestionAsked](r)), 0)
}

func TestTheModelGetsPlainText(t *testing.T) {
	needsUnix(t)
	r := newRig(t, event.ModeAuto)
	r.equal(r.must("bash", args{"command": `printf '\033[31mred\033[0m\r\n1%%\r50%%\r100%%\r\na\033[2K\033[1Gb\n\033]8;;cut\nnext\n'`}),
		"red\n100%\nb\n\nnext\n")
}
