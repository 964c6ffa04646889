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

// Client sends model requests over pooled connections. The zero value is ready, and safe for concurrent use.
type Client struct {
	mu     sync.Mutex
	routes map[netenv.Route]*http.Client
}

// HTTP returns the pooled client with env's proxy and certificate settings.
// It follows a redirect only within one origin.
func (c *Client) HTTP(env config.Env) (*http.Client, error) {
	r := netenv.Of(env)
	c.mu.Lock()
	defer c.mu.Unlock()
	if client := c.routes[r]; client != nil {
		return client, nil
	}
	roots, err := r.Roots()
	if err != nil {
		return nil, err
	}
	if c.routes == nil || len(c.routes) == maxRoutes {
		c.drop()
	}
	proxy := r.ProxyFunc()
	c.routes[r] = &http.Client{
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
	return c.routes[r], nil
}

// Close drops the idle connections.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop()
}

func (c *Client) drop() {
	for _, client := range c.routes {
		client.CloseIdleConnections()
	}
	c.routes = map[netenv.Route]*http.Client{}
}

func withinOrigin(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > maxRedirects || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}
