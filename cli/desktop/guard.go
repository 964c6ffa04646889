package desktop

import (
	"crypto/subtle"
	"net/http"
	"strings"
)

// policy lets the page run its own scripts and reach its own server, and nothing else.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; manifest-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types markup"

// guard passes on only the page's own requests, without the secret in their path.
func (d *Desktop) guard(next http.Handler) http.Handler {
	own, prefix := d.listener.Addr().String(), "/"+d.secret
	next = http.StripPrefix(prefix, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		setSafetyHeaders(w)
		secret, rest, within := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case r.Method == http.MethodPost && r.URL.Path == rescuePath:
			d.rescue(w, r) // it has a key of its own
		case r.Host != own || isForeign(r, d.Origin(), rest == ""):
			refuseForeign(w)
		case subtle.ConstantTimeCompare([]byte(secret), []byte(d.secret)) != 1 || !within:
			http.Error(w, "Open the address that `taskhost desktop` printed. It changes with each launch.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func setSafetyHeaders(w http.ResponseWriter) {
	for _, header := range [][2]string{
		{"Content-Security-Policy", policy},
		{"Cache-Control", "no-store"},
		{"Referrer-Policy", "same-origin"},
		{"X-Content-Type-Options", "nosniff"},
		{"Cross-Origin-Opener-Policy", "same-origin"},
		{"Cross-Origin-Resource-Policy", "same-origin"},
	} {
		w.Header().Set(header[0], header[1])
	}
}

// isForeign reports whether a request was made by anything but the page at an origin. The page
// itself may be opened from another site, as by the launcher or a link in a notification.
func isForeign(r *http.Request, own string, forThePage bool) bool {
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	opensThePage := forThePage && r.Header.Get("Sec-Fetch-Dest") == "document"
	return origin != "" && origin != own || site != "" && site != "none" && site != "same-origin" && !opensThePage
}

func refuseForeign(w http.ResponseWriter) {
	http.Error(w, "taskhost serves only its own page.", http.StatusForbidden)
}
