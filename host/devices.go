package host

import (
	"context"

	"taskhost/host/wire"
)

// SetAddress records where devices reach the desktop.
func (c Devices) SetAddress(_ context.Context, r wire.AddressRequest) (wire.None, error) {
	return wire.None{}, c.host.devices.SetAddress(r.Address)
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

// pairedDevice is the device that a client acts for.
type pairedDevice struct {
	wire.Device
	access context.Context // ends when the device is revoked

	dismissed context.Context // see [Client.Dismissed]
	leave     func()
}

// admitDevice returns nil for a client that presents no credential. The caller of any other result calls its leave.
func (h *Host) admitDevice(credential string, epoch *accountEpoch) (*pairedDevice, error) {
	if credential == "" {
		return nil, nil
	}
	found, access, err := h.devices.Admit(credential)
	if err != nil {
		return nil, err
	}
	if found.Account != epoch.account {
		return nil, wire.Errorf(wire.AccountChanged, "this device was paired with the account %q, which is not the active one", found.Account)
	}
	dismissed, dismiss := context.WithCancel(context.Background())
	unwatchEpoch, unwatchAccess := context.AfterFunc(epoch.dismissed, dismiss), context.AfterFunc(access, dismiss)
	leave := func() {
		unwatchEpoch()
		unwatchAccess()
	}
	return &pairedDevice{Device: found, access: access, dismissed: dismissed, leave: leave}, nil
}
