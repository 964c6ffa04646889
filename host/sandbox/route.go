package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"syscall"
	"time"

	socks "golang.org/x/net/proxy"

	"taskhost/host/config"
	"taskhost/host/netenv"
)

const dialTimeout = 30 * time.Second

var errThisMachine = errors.New("its name leads to this machine or its link, and only the address itself can be allowed")

// route is the way from the proxy to one allowed address.
type route struct {
	address  string
	upstream *url.URL // the sender's own proxy, or nil
}

func newRoute(env config.Env, tunnel bool, address string) (route, error) {
	target := &url.URL{Scheme: "http", Host: address}
	if tunnel {
		target.Scheme = "https"
	}
	upstream, err := netenv.Of(env).ProxyFunc()(target)
	return route{address, upstream}, err
}

func isLoopbackName(name string) bool {
	ip, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && ip.IsLoopback()
}

// dialer checks where a name leads at the moment of connecting. A person who allows
// a name does not mean to allow this machine's own services, or a cloud's metadata.
func (r route) dialer() *net.Dialer {
	dialer := &net.Dialer{Timeout: dialTimeout}
	name, _, _ := net.SplitHostPort(r.address)
	if _, err := netip.ParseAddr(name); err == nil || name == "localhost" || r.upstream != nil {
		return dialer
	}
	dialer.Control = func(_, address string, _ syscall.RawConn) error {
		if resolved, err := netip.ParseAddrPort(address); err != nil || isThisMachine(resolved.Addr()) {
			return errThisMachine
		}
		return nil
	}
	return dialer
}

func isThisMachine(ip netip.Addr) bool {
	ip = ip.Unmap()
	if !ip.IsGlobalUnicast() { // loopback, link-local, multicast or unspecified
		return true
	}
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(address net.Addr) bool {
		network, ok := address.(*net.IPNet)
		return ok && network.IP.Equal(ip.AsSlice())
	})
}

// transport carries one plain HTTP request.
func (r route) transport() *http.Transport {
	return &http.Transport{Proxy: http.ProxyURL(r.upstream), DialContext: r.dialer().DialContext, DisableKeepAlives: true, DisableCompression: true}
}

// TransportTo returns the host of a URL in the form that grants use, and a
// transport for one request to it. The transport takes the same way as the proxy.
func TransportTo(env config.Env, u *url.URL) (host string, transport http.RoundTripper, err error) {
	host, address, err := Destination(u)
	if err != nil {
		return "", nil, err
	}
	r, err := newRoute(env, u.Scheme == "https", address)
	if err != nil {
		return "", nil, err
	}
	roots, err := netenv.Of(env).Roots()
	t := r.transport()
	t.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	t.DisableCompression = false
	return host, t, err
}

// tunnel opens a connection to the address.
func (r route) tunnel(ctx context.Context) (net.Conn, error) {
	if r.upstream == nil {
		return r.dialer().DialContext(ctx, "tcp", r.address)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	var dialer socks.ContextDialer = r.dialer()
	port := "80"
	switch r.upstream.Scheme {
	case "https":
		dialer, port = &tls.Dialer{NetDialer: r.dialer()}, "443"
	case "socks5", "socks5h":
		through, err := socks.FromURL(r.upstream, r.dialer())
		if err != nil {
			return nil, err
		}
		return through.(socks.ContextDialer).DialContext(ctx, "tcp", r.address)
	}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(r.upstream.Hostname(), cmp.Or(r.upstream.Port(), port)))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := r.askUpstream(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// askUpstream asks the sender's own proxy for the tunnel.
func (r route) askUpstream(conn net.Conn) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: r.address}, Host: r.address, Header: http.Header{}}
	if user := r.upstream.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
		request.Header = http.Header{"Proxy-Authorization": request.Header["Authorization"]}
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	answer, err := http.ReadResponse(bufio.NewReader(byteByByte{conn}), request) //nolint:bodyclose // its body is the tunnel
	if err == nil && answer.StatusCode != http.StatusOK {
		return fmt.Errorf("the proxy at %s answered %.80q", r.upstream.Host, answer.Status)
	}
	return err
}

// byteByByte keeps a buffer from reading past an answer, into the tunnel that follows it.
type byteByByte struct{ io.Reader }

func (b byteByByte) Read(p []byte) (int, error) { return b.Reader.Read(p[:min(1, len(p))]) }

// splice copies both ways until both have ended, or ctx has. fromInside reads what inside sends.
func splice(ctx context.Context, inside net.Conn, fromInside io.Reader, outside net.Conn) {
	closeBoth := func() { _, _ = inside.Close(), outside.Close() }
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	pass := func(to net.Conn, from io.Reader) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			closeBoth()
		}
	}
	var sending sync.WaitGroup
	sending.Go(func() { pass(outside, fromInside) })
	pass(inside, outside)
	sending.Wait()
}
