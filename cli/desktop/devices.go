package desktop

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
)

// devices gives each paired device a desktop of its own, whose only link to a
// host presents that device's credential. So the host judges all that a device
// asks, and nothing of the owner's is within its reach.
type devices struct {
	ctx   context.Context
	owner *Desktop

	codes, credentials guessLimit

	joining sync.Mutex // held while a device's link is made

	mu sync.Mutex
	// byHash holds each credential that a host has accepted, by its hash. Its device is nil while it has no link.
	byHash map[string]*pairedDevice
}

type pairedDevice struct {
	wire.Device
	routes http.Handler
	// connected ends with the link, as at a revocation. The next request has to present the credential again.
	connected context.Context
}

func newDevices(ctx context.Context, owner *Desktop) *devices {
	return &devices{
		ctx: ctx, owner: owner, byHash: map[string]*pairedDevice{},
		codes: newGuessLimit(), credentials: newGuessLimit(),
	}
}

// pair spends a link's code, and returns the new credential.
func (all *devices) pair(ctx context.Context, code string) (string, error) {
	opts := all.owner.opts.Client
	opts.Name, opts.Start, opts.Scopes = "desktop", true, []wire.Scope{wire.Administer}
	var pairing wire.Pairing
	err := all.codes.try(func() error {
		c, err := client.Connect(ctx, opts)
		if err != nil {
			return err
		}
		defer c.Close()
		pairing, err = client.Call(ctx, c, wire.Pair, wire.PairRequest{Code: code})
		return err
	})
	if err == nil {
		all.remember(pairing.Credential, nil)
	}
	return pairing.Credential, err
}

// find returns the device that has a credential, and connects it to the host if it has no link.
func (all *devices) find(ctx context.Context, credential string, start bool) (*pairedDevice, error) {
	if credential == "" {
		return nil, wire.Errorf(wire.Unpaired, "this device is not paired")
	}
	paired, known := all.recall(credential)
	if paired != nil {
		return paired, nil
	}
	join := func() (err error) {
		paired, err = all.join(ctx, credential, start)
		return err
	}
	// A credential that was once accepted is no guess, so strangers cannot lock its device out.
	var err error
	if known {
		err = join()
	} else {
		err = all.credentials.try(join)
	}
	return paired, err
}

func (all *devices) recall(credential string) (paired *pairedDevice, known bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	paired, known = all.byHash[event.Hash([]byte(credential))]
	return paired, known
}

func (all *devices) remember(credential string, paired *pairedDevice) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.byHash[event.Hash([]byte(credential))] = paired
}

func (all *devices) join(ctx context.Context, credential string, start bool) (*pairedDevice, error) {
	all.joining.Lock()
	defer all.joining.Unlock()
	if paired, _ := all.recall(credential); paired != nil {
		return paired, nil
	}
	d := &Desktop{host: newLink(all.owner.opts.Client)}
	// A service has a bare PATH, with which few commands would be found.
	d.host.opts.Device, d.host.opts.Start, d.host.opts.LoginPath = credential, start, true
	if err := d.host.reopen(ctx); err != nil {
		return nil, err
	}
	c, _ := d.host.get()
	link, changed := c.Link()
	connected, disconnect := context.WithCancel(all.ctx)
	paired := &pairedDevice{Device: *link.Host.Device, routes: d.deviceRoutes(link.Host.Device.Full), connected: connected}
	all.remember(credential, paired)
	all.owner.handlers.Go(func() {
		if link.State == client.Connected {
			select {
			case <-changed:
			case <-connected.Done():
			}
		}
		all.remember(credential, nil)
		disconnect()
		d.host.close()
	})
	return paired, nil
}

// givenToDevices lists what a limited device may post, besides the calls that go straight to the host.
var givenToDevices = []string{"task.send", "rows", "moment", "request", "changes", "review/change", "review/send", "draft/keep", "draft/kept"}

// ownersOnly lists the requests about the desktop's own process, which no device may make.
var ownersOnly = []string{"reopen", "replace", "quit"}

// deviceRoutes is [Desktop.routes] without the requests that a device has not been given.
func (d *Desktop) deviceRoutes(full bool) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", d.routes())
	for _, r := range d.requests() {
		given := full || strings.HasPrefix(r.path, "call/") || slices.Contains(givenToDevices, r.path)
		switch {
		case r.path == "folder" && !full:
			mux.Handle("POST /"+r.path, ask(d, r.path, describeProject).reply)
		case !given || slices.Contains(ownersOnly, r.path):
			mux.HandleFunc("POST /"+r.path, func(w http.ResponseWriter, _ *http.Request) {
				refuse(w, wire.Errorf(wire.Forbidden, "this device cannot do that; use the computer itself"))
			})
		}
	}
	return mux
}

// describeProject is [describeFolder] for a limited device. It looks at no folder itself, so the host decides what is told.
func describeProject(ctx context.Context, c *client.Client, request folderRequest) (view folderView, err error) {
	if request.Complete {
		return view, nil
	}
	view.Path = expandHome(request.Path)
	view.FolderInfo, err = client.Call(ctx, c, wire.InspectFolder, wire.FolderRequest{Folder: view.Path})
	return view, err
}

// Wrong guesses are allowed in a burst of this many, and then one in each period.
// The limit is for all callers together, since a front hides who they are.
const (
	guessBurst  = 10
	guessPeriod = 6 * time.Second
)

var errTooManyGuesses = wire.Errorf(wire.Forbidden, "there have been too many wrong attempts; try again in a minute")

// guessLimit limits how fast secrets of one kind can be guessed.
type guessLimit struct {
	mu    sync.Mutex // held for each try, so that parallel guesses are all counted
	wrong *rate.Limiter
}

func newGuessLimit() guessLimit {
	return guessLimit{wrong: rate.NewLimiter(rate.Every(guessPeriod), guessBurst)}
}

// try calls check, which fails with [wire.Unpaired] for a wrong secret. Past the limit it does not call it at all.
func (g *guessLimit) try(check func() error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.wrong.Tokens() < 1 {
		return errTooManyGuesses
	}
	err := check()
	if errors.Is(err, wire.Unpaired) {
		g.wrong.Allow()
	}
	return err
}
