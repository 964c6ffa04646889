package wire

import (
	"net/url"
	"strings"
	"time"

	"taskhost/eventlog/event"
)

// The methods about paired devices, such as a phone.
var (
	// SetAddress records where devices reach the desktop. Links for pairing and for notify begin with it.
	SetAddress = Method[AddressRequest, None]{"device.set_address", Administer}
	Invite     = Method[InviteRequest, Invitation]{"device.invite", Administer}
	// Pair spends an invitation. One that is unknown, used or expired fails as [Unpaired].
	Pair    = Method[PairRequest, Pairing]{"device.pair", Administer}
	Devices = Method[None, DeviceList]{"device.list", Administer}
	// RevokeDevices ends the devices' connections, and answers with the devices that it removed.
	RevokeDevices = Method[RevokeDevicesRequest, DeviceList]{"device.revoke", Administer}
)

// ByDevice starts the [event.Actor.Client] of what a device did. The device's name follows.
const ByDevice = "device:"

// InvitationLife is how long a link for pairing works.
const InvitationLife = 5 * time.Minute

// Device is a browser that was paired.
type Device struct {
	ID   event.ID `json:"id"`
	Name string   `json:"name"`
	// Full says that it may do all that the profile's owner may.
	Full    bool      `json:"full,omitempty"`
	Account string    `json:"account"` // it works only while this one is active
	Paired  time.Time `json:"paired"`
}

// AddressRequest gives the origin of an HTTPS front.
type AddressRequest struct {
	Address string `json:"address"`
}

// InviteRequest asks for a link that pairs one device. It replaces an unused link for the same name.
type InviteRequest struct {
	Name string `json:"name,omitempty"` // the host picks one if it is empty
	Full bool   `json:"full,omitempty"`
}

// Invitation is a link that works once. Its fragment is "pair=" and the code.
type Invitation struct {
	Link    string    `json:"link"`
	Name    string    `json:"name"`
	Expires time.Time `json:"expires"`
}

// PairRequest holds the code of an [Invitation].
type PairRequest struct {
	Code string `json:"code"`
}

// Pairing holds a new device's credential, for [HelloRequest.Device]. The host keeps only its hash.
type Pairing struct {
	Credential string `json:"credential"`
}

// DeviceList holds devices, oldest first.
type DeviceList struct {
	Devices []Device `json:"devices"`
}

// RevokeDevicesRequest removes devices and unused links, by name or all. An
// unknown name is [NotFound], and then nothing is removed.
type RevokeDevicesRequest struct {
	Names []string `json:"names,omitempty"`
	All   bool     `json:"all,omitempty"`
}

// ParseAddress returns a front's address as a browser writes it in an Origin header.
func ParseAddress(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return "", Errorf(Invalid, "%.200q is not the address of a front: write https://NAME or https://NAME:PORT, with no path", text)
	}
	if strings.ContainsFunc(u.Host, func(r rune) bool { return r > '~' }) {
		return "", Errorf(Invalid, "write the name in %.200q in its ASCII form, which starts with xn--", text)
	}
	return "https://" + strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(u.Host), ":443"), ":"), nil
}
