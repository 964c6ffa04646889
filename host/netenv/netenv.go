// Package netenv reads the part of a sender's environment that decides how
// servers are reached: its proxies and its certificate authorities.
package netenv

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"taskhost/host/config"
	"taskhost/host/safefile"
)

// Route holds those settings. It can be the key of a map.
type Route struct {
	proxy             httpproxy.Config
	certFile, certDir string
}

// Of returns an environment's route.
func Of(env config.Env) Route {
	get := func(name string) string { return cmp.Or(env.Get(name), env.Get(strings.ToLower(name))) }
	return Route{
		proxy: httpproxy.Config{
			HTTPProxy:  cmp.Or(get("HTTP_PROXY"), get("ALL_PROXY")),
			HTTPSProxy: cmp.Or(get("HTTPS_PROXY"), get("ALL_PROXY")),
			NoProxy:    get("NO_PROXY"),
		},
		certFile: env.Get("SSL_CERT_FILE"),
		certDir:  env.Get("SSL_CERT_DIR"),
	}
}

// ProxyFunc returns a function that gives the proxy for a URL, or nil for none.
func (r Route) ProxyFunc() func(*url.URL) (*url.URL, error) { return r.proxy.ProxyFunc() }

// Roots returns the system's certificate authorities with the environment's, or nil for the system's alone.
func (r Route) Roots() (*x509.CertPool, error) {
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
