package desktop

import (
	"context"
	"errors"
	"net/http"
	"time"

	"taskhost/eventlog/json"
	"taskhost/host/client"
	"taskhost/host/wire"
)

// cookieName has the prefix with which a browser keeps a cookie to one name, and to HTTPS.
const cookieName = "__Host-taskhost"

// cookieLife is the longest that browsers allow. Each opening of the page starts it again.
const cookieLife = 400 * 24 * time.Hour

const maxGreetingBytes = 1024

// announceFront tells the host where devices reach this desktop.
func (d *Desktop) announceFront(ctx context.Context) error {
	c, err := d.host.get()
	if err == nil {
		_, err = client.Call(ctx, c, wire.SetAddress, wire.AddressRequest{Address: d.opts.Front})
	}
	return err
}

// withFront serves the requests that came through the HTTPS front, until ctx ends. It passes all others to own.
// The launch's secret is not accepted through the front. Only the page's files are served without a credential.
func (d *Desktop) withFront(ctx context.Context, own http.Handler) http.Handler {
	if d.opts.Front == "" {
		return own
	}
	all := newDevices(ctx, d)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", asset)
	mux.HandleFunc("GET /{file}", asset)
	mux.HandleFunc("POST /device", all.greet)
	mux.HandleFunc("GET /home", all.serve)
	mux.HandleFunc("/", all.serve)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if address, _ := wire.ParseAddress("https://" + r.Host); address != d.opts.Front {
			own.ServeHTTP(w, r)
			return
		}
		setSafetyHeaders(w)
		// The browser adds the cookie by itself, so whatever can act must show where it comes from.
		needsOrigin := r.Method != http.MethodGet || r.Header.Get("Upgrade") != ""
		if isForeign(r, d.opts.Front, r.URL.Path == "/") || needsOrigin && r.Header.Get("Origin") == "" {
			refuseForeign(w)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// greeting is a page's first request through the front.
type greeting struct {
	Code  string `json:"code,omitempty"`  // from a link, to pair with
	Start bool   `json:"start,omitempty"` // start a host if there is none
}

// greet pairs a browser if it brings a code, and tells it which device it is.
func (all *devices) greet(w http.ResponseWriter, r *http.Request) {
	var request greeting
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, maxGreetingBytes)).Decode(&request) != nil {
		http.Error(w, "That is not a greeting.", http.StatusBadRequest)
		return
	}
	credential := credentialOf(r)
	if request.Code != "" {
		var err error
		credential, err = all.pair(r.Context(), request.Code)
		if err != nil {
			turnAway(w, err)
			return
		}
	}
	paired, err := all.find(r.Context(), credential, request.Start)
	if err == nil || request.Code != "" {
		// A code works only once, so the browser gets its credential even if a later step failed.
		setCredential(w, credential, int(cookieLife.Seconds()))
	} else if credential != "" && errors.Is(err, wire.Unpaired) {
		setCredential(w, "", -1)
	}
	if err != nil {
		turnAway(w, err)
		return
	}
	reply(func(http.ResponseWriter, *http.Request) (any, error) { return paired.Device, nil }).ServeHTTP(w, r)
}

// serve passes a request to its device's desktop. It ends when that device's connection to the host does.
func (all *devices) serve(w http.ResponseWriter, r *http.Request) {
	// The server's Shutdown does not wait for WebSockets, so Serve does.
	all.owner.handlers.Add(1)
	defer all.owner.handlers.Done()
	paired, err := all.find(r.Context(), credentialOf(r), false)
	if err != nil {
		turnAway(w, err)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(paired.connected, cancel)()
	paired.routes.ServeHTTP(w, r.WithContext(ctx))
}

func credentialOf(r *http.Request) string {
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return ""
	}
	return cookie.Value
}

func setCredential(w http.ResponseWriter, credential string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: credential, Path: "/", MaxAge: seconds,
		Secure: true, HttpOnly: true, SameSite: http.SameSiteStrictMode,
	})
}

// turnAway answers a request whose device is not known, with an error that the page can read.
func turnAway(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	switch {
	case errors.Is(err, errTooManyGuesses):
		status = http.StatusTooManyRequests
	case errors.Is(err, wire.Unpaired):
		status = http.StatusUnauthorized
	case errors.Is(err, wire.AccountChanged):
		status, err = http.StatusForbidden, wire.Errorf(wire.Forbidden, "%v", err)
	default:
		// The cause may name paths and processes, and this may be anybody.
		err = client.ErrLost
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	refuse(w, err)
}
