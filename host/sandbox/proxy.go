package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"taskhost/host/config"
	"taskhost/host/fault"
)

// maxRefusals is how many refused connections are remembered for [Sandbox.Explain].
const maxRefusals = 32

// proxy is a task's only way to the network. It runs in the host, and listens on the sandbox's loopback.
type proxy struct {
	life   context.Context
	allow  func(ctx context.Context, host string) error
	asking singleflight.Group
	work   sync.WaitGroup

	mu        sync.Mutex
	env       config.Env        // the latest sender's, for its own proxy settings
	agent     []string          // the hosts that need no question
	listeners map[int]io.Closer // by the port that was asked for
	refusals  []refusal
}

type refusal struct {
	at     time.Time
	host   string
	reason error
}

func newProxy(life context.Context, allow func(context.Context, string) error) *proxy {
	return &proxy{life: life, allow: allow, listeners: map[int]io.Closer{}}
}

// serve starts to answer on a listener, and returns the proxy's URL there.
func (p *proxy) serve(listener net.Listener) string {
	address := url.URL{Scheme: "http", Host: listener.Addr().String()}
	password := ""
	if sharedLoopback { // other programs could reach the listener, and use this task's grants
		password = rand.Text()
		address.User = url.UserPassword("taskhost", password)
	}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			login := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
			if _, given, _ := login.BasicAuth(); password != "" && given != password {
				w.Header().Set("Proxy-Authenticate", `Basic realm="taskhost"`)
				w.WriteHeader(http.StatusProxyAuthRequired)
				return
			}
			p.handle(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return p.life },
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listeners[0] = server
	p.work.Go(func() { _ = server.Serve(listener) }) // it ends when it is closed
	return address.String()
}

// admit applies a policy: it allows an agent's hosts, and forwards those of them that are on this machine's loopback.
func (p *proxy) admit(policy *Policy, c cell) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.env = policy.Env
	for _, host := range policy.Agent.Hosts {
		if !slices.Contains(p.agent, host) {
			p.agent = append(p.agent, host)
		}
		name, portText, _ := net.SplitHostPort(host)
		port, _ := strconv.Atoi(portText)
		if !isLoopbackName(name) || port == 0 || p.listeners[port] != nil {
			continue
		}
		listener, err := c.listen(port)
		if err != nil {
			return err
		}
		if listener != nil {
			p.listeners[port] = listener
			p.work.Go(fault.Contain(func() { p.forward(listener, host) }, nil))
		}
	}
	return nil
}

// forward joins each connection on the sandbox's loopback to an address on this machine's.
func (p *proxy) forward(listener net.Listener, address string) {
	for {
		inside, err := listener.Accept()
		if err != nil {
			return
		}
		p.work.Go(func() {
			defer inside.Close()
			if outside, err := new(net.Dialer).DialContext(p.life, "tcp", address); err == nil {
				splice(p.life, inside, inside, outside)
			}
		})
	}
}

func (p *proxy) handle(w http.ResponseWriter, r *http.Request) {
	tunnel := r.Method == http.MethodConnect
	host, address, err := Destination(r.URL)
	if !tunnel && r.URL.Scheme != "http" {
		err = errors.New("it takes CONNECT, or a request for an http:// URL")
	}
	if err != nil {
		http.Error(w, "taskhost's proxy: "+err.Error(), http.StatusBadRequest)
		return
	}
	if err := p.permit(r.Context(), host); err != nil {
		p.refuse(w, host, err)
		return
	}
	p.mu.Lock()
	env := p.env
	p.mu.Unlock()
	route, err := newRoute(env, tunnel, address)
	failed := func(w http.ResponseWriter, _ *http.Request, err error) {
		if errors.Is(err, errThisMachine) {
			p.refuse(w, host, errThisMachine)
		} else {
			http.Error(w, fmt.Sprintf("taskhost's proxy cannot reach %s: %v", host, err), http.StatusBadGateway)
		}
	}
	if err != nil {
		failed(w, r, err)
		return
	}
	if !tunnel {
		relay := httputil.ReverseProxy{
			Rewrite: func(*httputil.ProxyRequest) {}, Transport: route.transport(), FlushInterval: -1,
			ErrorHandler: failed, ErrorLog: log.New(io.Discard, "", 0),
		}
		relay.ServeHTTP(w, r)
		return
	}
	outside, err := route.tunnel(r.Context())
	if err != nil {
		failed(w, r, err)
		return
	}
	defer outside.Close()
	inside, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer inside.Close()
	if _, err := io.WriteString(inside, "HTTP/1.1 200 Connection established\r\n\r\n"); err == nil {
		splice(p.life, inside, io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), inside), outside)
	}
}

// plainName matches a host name or an IP address that is safe to show in a question.
var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9_:][a-z0-9_.:-]{0,252}$`) })

// Destination returns where a URL leads. host is its name in questions and grants: in lower case, without
// a final dot, and with a port only if that is unusual or on the loopback. address always has the port.
func Destination(u *url.URL) (host, address string, err error) {
	usualPort := "80"
	if u.Scheme == "https" {
		usualPort = "443"
	}
	name := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	port, err := strconv.ParseUint(cmp.Or(u.Port(), usualPort), 10, 16)
	if err != nil || !plainName().MatchString(name) {
		return "", "", fmt.Errorf("%.80q is not a host", u.Host)
	}
	address = net.JoinHostPort(name, strconv.FormatUint(port, 10))
	if (port == 80 || port == 443) && !isLoopbackName(name) {
		return name, address, nil
	}
	return address, address, nil
}

// permit waits for the decision on a host. If the command gives up, the question
// stays open, so that the command's next attempt finds the answer.
func (p *proxy) permit(ctx context.Context, host string) error {
	p.mu.Lock()
	own := slices.ContainsFunc(p.agent, func(pattern string) bool {
		ending, wild := strings.CutPrefix(pattern, "*")
		return host == pattern || wild && strings.HasSuffix(host, ending)
	})
	p.mu.Unlock()
	if own {
		return nil
	}
	answer := p.asking.DoChan(host, func() (any, error) {
		return nil, fault.Catch(func() error { return p.allow(p.life, host) })
	})
	select {
	case a := <-answer:
		return a.Err
	case <-ctx.Done():
		return errors.New("nobody answered the question in time")
	}
}

func (p *proxy) refuse(w http.ResponseWriter, host string, reason error) {
	p.mu.Lock()
	p.refusals = append(p.refusals[max(0, len(p.refusals)+1-maxRefusals):], refusal{time.Now(), host, reason})
	p.mu.Unlock()
	http.Error(w, fmt.Sprintf("taskhost's sandbox refused the connection to %s: %v", host, reason), http.StatusForbidden)
}

// refusedSince returns a sentence for each host that has been refused since a time.
func (p *proxy) refusedSince(since time.Time) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var sentences []string
	for _, r := range p.refusals {
		sentence := fmt.Sprintf("The connection to %s was refused: %s.", r.host, strings.TrimSuffix(r.reason.Error(), "."))
		if !r.at.Before(since) && !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	return sentences
}

func (p *proxy) stopListening() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, listener := range p.listeners {
		_ = listener.Close()
	}
	clear(p.listeners)
}
