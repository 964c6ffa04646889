package provider

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"taskhost/host/config"
	"taskhost/host/safefile"
)

const (
	connectTime  = 30 * time.Second
	maxRedirects = 5
	// maxRoutes bounds the pool. Past it the pool starts afresh.
	maxRoutes = 32
)

// route is the part of an environment that decides how servers are reached.
type route struct {
	proxy             httpproxy.Config
	certFile, certDir string
}

// pool keeps a set of connections for each route.
type pool struct {
	mu      sync.Mutex
	clients map[route]*http.Client
}

// HTTP returns the pooled client with env's proxy and certificate settings.
// It follows a redirect only within one origin.
func (c *Client) HTTP(env config.Env) (*http.Client, error) {
	get := func(name string) string { return cmp.Or(env.Get(name), env.Get(strings.ToLower(name))) }
	return c.pool.client(route{
		proxy: httpproxy.Config{
			HTTPProxy:  cmp.Or(get("HTTP_PROXY"), get("ALL_PROXY")),
			HTTPSProxy: cmp.Or(get("HTTPS_PROXY"), get("ALL_PROXY")),
			NoProxy:    get("NO_PROXY"),
		},
		certFile: env.Get("SSL_CERT_FILE"), certDir: env.Get("SSL_CERT_DIR"),
	})
}

func (p *pool) client(r route) (*http.Client, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if client := p.clients[r]; client != nil {
		return client, nil
	}
	roots, err := r.roots()
	if err != nil {
		return nil, err
	}
	if p.clients == nil || len(p.clients) == maxRoutes {
		p.drop()
	}
	proxy := r.proxy.ProxyFunc()
	p.clients[r] = &http.Client{
		CheckRedirect: withinOrigin,
		Transport: &http.Transport{
			Proxy:               func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
			DialContext:         (&net.Dialer{Timeout: connectTime}).DialContext,
			TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout: connectTime,
			ForceAttemptHTTP2:   true,
			// Without pings, a connection that died while the machine slept would take the next request with it.
			HTTP2:               &http.HTTP2Config{SendPingTimeout: connectTime},
			DisableCompression:  true, // a compressor holds deltas back
			MaxIdleConnsPerHost: 32,
			IdleConnTimeout:     90 * time.Second,
			ReadBufferSize:      32 << 10,
		},
	}
	return p.clients[r], nil
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop()
}

func (p *pool) drop() {
	for _, client := range p.clients {
		client.CloseIdleConnections()
	}
	p.clients = map[route]*http.Client{}
}

func withinOrigin(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > maxRedirects || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// roots returns the system's authorities and the route's, or nil for the system's alone.
func (r route) roots() (*x509.CertPool, error) {
	if r.certFile == "" && r.certDir == "" {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if r.certFile != "" {
		text, err := safefile.ReadFile(r.certFile)
		if err != nil {
			return nil, fmt.Errorf("SSL_CERT_FILE: %w", err)
		}
		if !roots.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("SSL_CERT_FILE: %s holds no PEM certificate", r.certFile)
		}
	}
	// As with OpenSSL, these folders may be missing and may hold other things.
	for _, dir := range filepath.SplitList(r.certDir) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			text, _ := safefile.ReadFile(filepath.Join(dir, entry.Name()))
			roots.AppendCertsFromPEM(text)
		}
	}
	return roots, nil
}
