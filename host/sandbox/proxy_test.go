//go:build unix

package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"
)

func greeter(t *testing.T) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "hello from ", r.Host) }))
	t.Cleanup(server.Close)
	return server
}

func TestTheProxyAsksAboutEachHost(t *testing.T) {
	r, server := fullRig(t), greeter(t)
	host := server.Listener.Addr().String()
	r.equal(r.works(`"$PLAY" play get `+server.URL), "hello from "+host)

	began := time.Now()
	r.answer = errors.New("the person said no")
	r.contains(r.works(`"$PLAY" play get `+server.URL), "refused the connection to "+host+": the person said no")
	r.fails(`"$PLAY" play get https://Packages.Test./`)
	r.equal(r.asked, []string{host, host, "packages.test"})
	r.equal(r.Explain(&r.policy, "", began),
		"The connection to "+host+" was refused: the person said no. The connection to packages.test was refused: the person said no.")
	r.equal(r.Explain(&r.policy, "", time.Now()), "")
}

func TestAnAgentReachesItsProviderWithoutAQuestion(t *testing.T) {
	r, provider, other := fullRig(t), greeter(t), greeter(t)
	r.policy.Agent.Hosts = []string{provider.Listener.Addr().String()}
	r.works(`"$PLAY" play dial tcp ` + provider.Listener.Addr().String())
	r.fails(`"$PLAY" play dial tcp ` + other.Listener.Addr().String())
	r.contains(r.works(`"$PLAY" play get `+provider.URL), "hello")
	r.equal(r.asked, "[]")
}

// exchange writes a request to a proxy that has no sandbox around it, and returns all of the answer.
func exchange(t *testing.T, policy Policy, request string) string {
	life, end := context.WithCancel(t.Context())
	p := newProxy(life, func(context.Context, string) error { return nil })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer p.work.Wait()
	defer p.stopListening()
	defer end()
	if _, password, found := strings.Cut(p.serve(listener), "taskhost:"); found {
		login := http.Request{Header: http.Header{}}
		login.SetBasicAuth("taskhost", strings.Split(password, "@")[0])
		request = strings.Replace(request, "\r\n", "\r\nProxy-Authorization: "+login.Header.Get("Authorization")+"\r\n", 1)
	}
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err := errors.Join(err, p.admit(&policy, nil)); err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, request)
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

const plainGet = "GET / HTTP/1.0\r\nHost: inner\r\n\r\n"

func TestATunnelCarriesWhatFollowsItsRequest(t *testing.T) {
	request := "CONNECT " + greeter(t).Listener.Addr().String() + " HTTP/1.0\r\n\r\n" + plainGet
	if got := exchange(t, Policy{}, request); !strings.HasSuffix(got, "hello from inner") {
		t.Errorf("got %q", got)
	}
}

func TestTheSendersOwnProxyIsUsed(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\n\r\n%s %s %s", r.Method, r.Host, r.Header.Get("Proxy-Authorization"))
	}))
	defer upstream.Close()
	policy := Policy{Env: []string{"all_proxy=http://a:b@" + upstream.Listener.Addr().String()}}
	for request, want := range map[string]string{
		"CONNECT packages.test:443 HTTP/1.0\r\n\r\n": "CONNECT packages.test:443 Basic YTpi",
		"GET http://packages.test/ HTTP/1.0\r\n\r\n": "GET packages.test Basic YTpi",
	} {
		if got := exchange(t, policy, request); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestANameThatLeadsToThisMachineIsRefused(t *testing.T) {
	address := greeter(t).Listener.Addr().String()
	if _, err := (route{address: "allowed.test:80"}).dialer().Dial("tcp", address); !errors.Is(err, errThisMachine) {
		t.Errorf("got %v", err)
	}
	for ip, want := range map[string]bool{"::1": true, "::ffff:127.0.0.2": true, "0.0.0.0": true, "169.254.7.7": true, "198.51.100.7": false} {
		if got := isThisMachine(netip.MustParseAddr(ip)); got != want {
			t.Errorf("%s: got %v", ip, got)
		}
	}
}

func FuzzDestination(f *testing.F) {
	for _, seed := range []string{"CONNECT a.test:443", "GET http://A.test.:080/", "GET /", "CONNECT [::1]:1", "GET http://a\u202eb/", "GET ftp://a/"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		request, err := http.ReadRequest(bufio.NewReader(strings.NewReader(line + " HTTP/1.0\r\n\r\n")))
		if err != nil {
			return
		}
		if host, _, err := Destination(request.URL); err == nil && strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789_.:-[]") != "" {
			t.Errorf("a person would be asked about %q", host)
		}
	})
}
