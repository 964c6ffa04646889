package server

import (
	"slices"

	"taskhost/host"
	"taskhost/host/wire"
)

// givenToDevices lists the only methods that a device may call, unless it was
// paired with --full. Package host limits what it may ask of them.
var givenToDevices = []string{
	wire.Status.Name,
	wire.Follow.Name,
	wire.Watch.Name,
	wire.Resolve.Name,
	wire.List.Name,
	wire.GetSnapshot.Name,
	wire.GetRows.Name,
	wire.GetEvents.Name,
	wire.GetPayload.Name,
	wire.GetRequest.Name,
	wire.GetTrace.Name,
	wire.GetComparison.Name,
	wire.Search.Name,
	wire.Prompts.Name,
	wire.Lookup.Name,
	wire.Settings.Name,
	wire.Commands.Name,
	wire.Diff.Name,
	wire.InspectFolder.Name,
	wire.FindFiles.Name,

	wire.Send.Name,
	wire.Retry.Name,
	wire.Answer.Name,
	wire.Cancel.Name,
	wire.Change.Name,
	wire.PreviewLanding.Name,
	wire.Land.Name,
}

// checkDevice fails if the connection presented a device's credential, and that device may not call a method.
func (c *connection) checkDevice(method string) error {
	hello, client := c.hello.Load(), c.client.Load()
	switch {
	case hello == nil || hello.Device == "":
		return nil
	case client == nil:
		// Other clients may still stop the host after a refused hello.
		return wire.Errorf(wire.Forbidden, "%s needs an accepted hello first", method)
	case client.IsLimited() && !slices.Contains(givenToDevices, method):
		return host.RefuseDevice("call " + method)
	}
	return client.Revoked()
}
