package provider

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"taskhost/host/config"
	"taskhost/host/netenv"
)

const (
	connectTime  = 30 * time.Second
	maxRedirects = 5
	// maxRoutes bounds the pool. Past it the pool starts afresh.
	maxRoutes = 32
)

// pool keeps a set of connections for each route.
type pool struct {
	mu      sync.Mutex
	clients map[netenv.Route]*http.Client
}

// HTTP returns the pooled client with env's proxy and certificate settings.
// It follows a redirect only within one origin.
func (c *Client) HTTP(env config.Env) (*http.Client, error) {
	return c.pool.client(netenv.Of(env))
}

func (p *pool) client(r netenv.Route) (*http.Client, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if client := p.clients[r]; client != nil {
		return client, nil
	}
	roots, err := r.Roots()
	if err != nil {
		return nil, err
	}
	if p.clients == nil || len(p.clients) == maxRoutes {
		p.drop()
	}
	proxy := r.ProxyFunc()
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
	p.clients = map[netenv.Route]*http.Client{}
}

func withinOrigin(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > maxRedirects || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}
