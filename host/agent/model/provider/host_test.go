package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
	"taskhost/host/config"
)

func TestReasoningIsHandedBackAfterARestart(t *testing.T) {
	eachFormat(t, func(t *testing.T, format config.Format) {
		server := scripted.Start(t, scripted.Reply{scripted.Thought("<hm> é"), scripted.Text("Yes.")})
		p := rig.New(t)
		p.Configure(server.Config(format))
		p.Must("run", "--model", "test/", "Go.")
		p.Must("stop")
		p.Must("run", "--continue", "Again.")
		if got := server.Await(t, 2); got.Model != scripted.Model || got.Messages[1].Thought != "<hm> é" {
			t.Errorf("the second request was for %q, with %+v", got.Model, got.Messages)
		}
	})
}

func TestTheHostsOwnCertificatesServeNoClient(t *testing.T) {
	e, file := serveTLS(t, sayHello)
	p := rig.New(t)
	p.Configure(fmt.Sprintf("model = \"test/m\"\nproviders.test.url = %q\n", e.URL))
	serve := p.Command("serve")
	serve.Env = config.Env(p.Env).With(map[string]string{"SSL_CERT_FILE": file})
	rig.Start(t, serve).Stderr.Await("Serving")
	if r := p.Run("run", "Go."); r.Code != 1 || !strings.Contains(r.Stderr, "certificate") {
		t.Errorf("a client that does not trust the server: %+v", r)
	}
	p.Env = serve.Env
	if got := p.Must("run", "Go."); got != "hello\n" {
		t.Errorf("a client that does: %q", got)
	}
}
