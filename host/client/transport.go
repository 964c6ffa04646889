package client

import (
	"cmp"
	"slices"

	"taskhost/host/bundle"
	"taskhost/host/config"
	"taskhost/host/wire"
)

// transportVariable names the transport that a client requires of external agents.
const transportVariable = "TASKHOST_TRANSPORT"

// withBundle gives a client that runs from the macOS bundle its defaults, which env may override.
func withBundle(env []string) []string {
	bridge := bundle.Bridge()
	if bridge == "" {
		return env
	}
	return slices.Concat([]string{transportVariable + "=" + wire.TransportNSXPC, bundle.BridgeVariable + "=" + bridge}, env)
}

// requireTransport puts the client's transport in a request that names none.
func (c *Client) requireTransport(request any) {
	if c.machine != nil {
		return // What this machine requires says nothing about that one.
	}
	var field *string
	switch r := request.(type) {
	case *wire.SendRequest:
		field = &r.Transport
	case *wire.RetryRequest:
		field = &r.Transport
	case *wire.PrepareRequest:
		field = &r.Transport
	case *wire.WakeRequest:
		field = &r.Transport
	default:
		return
	}
	*field = cmp.Or(*field, config.Env(c.opts.Env).Get(transportVariable))
}
