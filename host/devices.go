package host

import (
	"context"

	"taskhost/host/wire"
)

// SetAddress records where devices reach the desktop.
func (c Devices) SetAddress(_ context.Context, r wire.AddressRequest) error {
	return c.host.devices.SetAddress(r.Address)
}

// Invite makes a link that pairs one device with the client's account.
func (c Devices) Invite(_ context.Context, r wire.InviteRequest) (wire.Invitation, error) {
	return c.host.devices.Invite(r, c.epoch.account)
}

// Pair spends an invitation.
func (c Devices) Pair(_ context.Context, r wire.PairRequest) (wire.Pairing, error) {
	credential, err := c.host.devices.Pair(r.Code)
	return wire.Pairing{Credential: credential}, err
}

// List lists the paired devices.
func (c Devices) List(context.Context, wire.None) (wire.DeviceList, error) {
	return c.host.devices.List()
}

// Revoke removes devices, and dismisses their clients.
func (c Devices) Revoke(_ context.Context, r wire.RevokeDevicesRequest) (wire.DeviceList, error) {
	return c.host.devices.Revoke(r)
}

// actFor makes the client act for the paired device that has a credential.
func (c *Client) actFor(credential string) error {
	device, access, err := c.host.devices.Admit(credential)
	if err != nil {
		return err
	}
	if device.Account != c.epoch.account {
		return wire.Errorf(wire.AccountChanged, "this device was paired with the account %q, which is not the active one", device.Account)
	}
	c.device, c.access = &device, access
	c.sender.by.Client = wire.ByDevice + device.Name
	return nil
}
