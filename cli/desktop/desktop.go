package desktop

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"taskhost/host/client"
	"taskhost/host/wake"
	"taskhost/host/wire"
)

// Options configure a desktop.
type Options struct {
	// Client says how to find the host. The desktop fills in who it is.
	Client client.Options
	// Machines names the other machines whose tasks are shown too.
	Machines []string
	// Port is the port on loopback, or 0 for a free one.
	Port int
	// Front, if not empty, is the origin at which paired devices reach the port, as [wire.ParseAddress] gives it.
	Front string
	// Linger, if not zero, ends the desktop that long after its last page has gone.
	Linger time.Duration
}

// Desktop serves the page.
type Desktop struct {
	opts     Options
	listener net.Listener
	secret   string
	host     *link
	machines machines
	images   attachments

	drafting         sync.Mutex // held while a draft's files are used
	draftsChanged    wake.Signal
	launch, previous launch

	quit     context.CancelFunc
	handlers sync.WaitGroup

	mu    sync.Mutex
	pages int
	empty *time.Timer // runs while there is no page, once there has been one
}

// Listen joins the host, starting one if there is none, and takes a port. An
// incompatible host is not an error here, because the page explains it. Call [Desktop.Serve] next.
func Listen(ctx context.Context, opts Options) (*Desktop, error) {
	listener, err := listenOnLoopback(ctx, opts.Port)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the desktop: %w", err)
	}
	d := &Desktop{opts: opts, listener: listener, secret: rand.Text(), host: newLink(opts.Client)}
	if err := d.host.reopen(ctx); err != nil && !errors.Is(err, wire.Incompatible) {
		return nil, errors.Join(err, listener.Close())
	}
	d.machines.byName = map[string]*machine{}
	for _, name := range opts.Machines {
		far := opts.Client
		far.Host, far.Folder = name, ""
		d.machines.byName[name] = &machine{newLink(far), name, make(chan struct{})}
	}
	if opts.Front != "" {
		// This port belongs to the front, so it is not left for the next launch to take over.
		if err := d.announceFront(ctx); err != nil {
			d.host.close()
			return nil, errors.Join(err, listener.Close())
		}
		return d, nil
	}
	// If this fails, as on a full disk, the desktop still works, but the next one cannot take over its windows.
	_ = d.recordLaunch()
	return d, nil
}

func listenOnLoopback(ctx context.Context, port int) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
}

// Origin returns where the desktop listens.
func (d *Desktop) Origin() string { return "http://" + d.listener.Addr().String() }

// URL returns the page's address. Whoever has it can do all that its owner can.
func (d *Desktop) URL() string { return d.Origin() + "/" + d.secret + "/" }

// Serve runs until ctx ends or the person quits, and then detaches from the host.
func (d *Desktop) Serve(ctx context.Context) error {
	ctx, d.quit = context.WithCancel(ctx)
	for _, far := range d.machines.byName {
		d.handlers.Go(func() { far.stay(ctx) })
	}
	server := &http.Server{
		Handler:           d.withFront(ctx, d.guard(d.routes())),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
	}
	// If the previous launch's port is taken, that desktop is still running or this one has the port.
	if d.previous.Port != 0 {
		if old, err := listenOnLoopback(ctx, d.previous.Port); err == nil {
			d.handlers.Go(func() { _ = server.Serve(old) }) // it ends with the server
		}
	}
	d.handlers.Go(func() {
		<-ctx.Done()
		// This lets the reply to Quit out. Connections that a browser opened in advance are not waited for.
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 200*time.Millisecond)
		defer cancel()
		_ = server.Shutdown(grace)
		_ = server.Close()
	})
	err := server.Serve(d.listener)
	d.quit()
	d.host.close()
	d.handlers.Wait()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// countPages notes that a page came or went.
func (d *Desktop) countPages(change int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.empty != nil {
		d.empty.Stop()
	}
	d.pages += change
	if d.pages == 0 && d.opts.Linger > 0 {
		d.empty = time.AfterFunc(d.opts.Linger, d.quit)
	}
}
