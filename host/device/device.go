// Package device keeps a profile's paired devices, in a file that only the
// owner can read and that is no part of the log.
//
// Invariants:
//
//   - A code or a credential leaves the package once, when it is made. The file holds only its SHA-256.
//     Both are 128 random bits, so a slow hash would add nothing.
//   - A change is on disk before it is answered, so a crash revives neither a used link nor a revoked device.
package device

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/jsonfile"
	"taskhost/host/wire"
)

const fileName = "devices.json"

// ErrUnpaired refuses a credential that is unknown or was revoked.
var ErrUnpaired = wire.Errorf(wire.Unpaired, "this device is not paired, or was revoked")

// Store is the devices of one profile. It is safe for concurrent use, and reads nothing until it is used.
type Store struct {
	Folder string // the profile's data folder

	mu      sync.Mutex
	serving map[event.ID]access
}

// access ends when its device is revoked.
type access struct {
	ctx    context.Context
	revoke context.CancelCauseFunc
}

// book is the content of the file.
type book struct {
	Address string   `json:"address,omitempty"`
	Devices []record `json:"devices,omitempty"`
	// Invited holds the devices whose links are unused.
	Invited []record `json:"invited,omitempty"`
}

type record struct {
	wire.Device
	Hash    string    `json:"hash"`             // of the credential, or of an invitation's code
	Expires time.Time `json:"expires,omitzero"` // for an invitation
}

func named(name string) func(record) bool {
	return func(r record) bool { return r.Name == name }
}

// indexOf finds the record of a secret, or returns -1. Comparing hashes reveals nothing of a secret by its timing.
func indexOf(records []record, secret string) int {
	hash := event.Hash([]byte(secret))
	return slices.IndexFunc(records, func(r record) bool { return r.Hash == hash })
}

func (s *Store) path() string { return filepath.Join(s.Folder, fileName) }

// load reads the file, without the invitations that have expired.
func (s *Store) load() (book, error) {
	var b book
	if err := jsonfile.Load(s.path(), &b, "remove it and pair the devices again"); err != nil {
		return book{}, err
	}
	b.Invited = slices.DeleteFunc(b.Invited, func(r record) bool { return !time.Now().Before(r.Expires) })
	return b, nil
}

// update lets change alter the book, and stores that unless change fails. It then ends the access of each device that has gone.
func (s *Store) update(change func(*book) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	b, err := s.load()
	if err != nil {
		return err
	}
	if err := change(&b); err != nil {
		return err
	}
	if err := jsonfile.Save(s.path(), b); err != nil {
		return err
	}
	for id, served := range s.serving {
		if !slices.ContainsFunc(b.Devices, func(r record) bool { return r.ID == id }) {
			served.revoke(ErrUnpaired)
			delete(s.serving, id)
		}
	}
	return nil
}

// SetAddress records where devices reach the desktop.
func (s *Store) SetAddress(text string) error {
	address, err := wire.ParseAddress(text)
	if err != nil {
		return err
	}
	return s.update(func(b *book) error {
		b.Address = address
		return nil
	})
}

// TaskLink returns the address of a task's page, or "" if none is known. It holds no secret.
func (s *Store) TaskLink(task event.ID) string {
	b, err := s.load()
	if err != nil || b.Address == "" {
		return ""
	}
	return b.Address + "/#/task/" + task.String()
}

// Invite makes a link that pairs one device with an account.
func (s *Store) Invite(r wire.InviteRequest, account string) (invitation wire.Invitation, err error) {
	err = s.update(func(b *book) error {
		if b.Address == "" {
			return wire.Errorf(wire.Invalid, "no address is known for a device to reach; start `taskhost desktop --url https://NAME` first")
		}
		name, err := b.chooseName(r.Name)
		if err != nil {
			return err
		}
		code := rand.Text()
		invitation = wire.Invitation{Link: b.Address + "/#pair=" + code, Name: name, Expires: time.Now().UTC().Add(wire.InvitationLife)}
		b.Invited = append(slices.DeleteFunc(b.Invited, named(name)), record{
			Device:  wire.Device{ID: event.NewID(), Name: name, Full: r.Full, Account: account},
			Hash:    event.Hash([]byte(code)),
			Expires: invitation.Expires,
		})
		return nil
	})
	return invitation, err
}

// chooseName checks the name that a person wants, or else picks one that no device has.
func (b *book) chooseName(wanted string) (string, error) {
	taken := func(name string) bool { return slices.ContainsFunc(b.Devices, named(name)) }
	switch {
	case wanted == "":
		name := "phone"
		for n := 2; taken(name); n++ {
			name = fmt.Sprint("phone-", n)
		}
		return name, nil
	case !regexp.MustCompile(`^[\pL\pN][\pL\pN._-]{0,39}$`).MatchString(wanted):
		return "", wire.Errorf(wire.Invalid, "%.80q cannot name a device: use up to 40 letters, digits and -_.", wanted)
	case taken(wanted):
		return "", wire.Errorf(wire.Conflict, "a device called %s is paired already; choose another name, or run `taskhost devices revoke %[1]s`", wanted)
	}
	return wanted, nil
}

// Pair spends an invitation's code, and returns the new device's credential.
func (s *Store) Pair(code string) (credential string, err error) {
	credential = rand.Text()
	err = s.update(func(b *book) error {
		i := indexOf(b.Invited, code)
		if i < 0 {
			return wire.Errorf(wire.Unpaired, "this link has been used or has expired")
		}
		paired := record{Device: b.Invited[i].Device, Hash: event.Hash([]byte(credential))}
		paired.Paired = time.Now().UTC()
		b.Devices = append(b.Devices, paired)
		b.Invited = slices.Delete(b.Invited, i, i+1)
		return nil
	})
	if err != nil {
		return "", err
	}
	return credential, nil
}

// Admit returns the device that has a credential, and a context that ends with [ErrUnpaired] when it is revoked.
func (s *Store) Admit(credential string) (wire.Device, context.Context, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b, err := s.load()
	if err != nil {
		return wire.Device{}, nil, err
	}
	i := indexOf(b.Devices, credential)
	if i < 0 {
		return wire.Device{}, nil, ErrUnpaired
	}
	found := b.Devices[i].Device
	served, known := s.serving[found.ID]
	if !known {
		if s.serving == nil {
			s.serving = map[event.ID]access{}
		}
		served.ctx, served.revoke = context.WithCancelCause(context.Background())
		s.serving[found.ID] = served
	}
	return found, served.ctx, nil
}

// List returns the paired devices.
func (s *Store) List() (wire.DeviceList, error) {
	b, err := s.load()
	list := wire.DeviceList{Devices: []wire.Device{}}
	for _, r := range b.Devices {
		list.Devices = append(list.Devices, r.Device)
	}
	return list, err
}

// Revoke removes devices and unused links, and returns the devices.
func (s *Store) Revoke(r wire.RevokeDevicesRequest) (wire.DeviceList, error) {
	removed := wire.DeviceList{Devices: []wire.Device{}}
	chosen := func(d record) bool { return r.All || slices.Contains(r.Names, d.Name) }
	err := s.update(func(b *book) error {
		for _, name := range r.Names {
			if !slices.ContainsFunc(slices.Concat(b.Devices, b.Invited), named(name)) {
				return wire.Errorf(wire.NotFound, "there is no device called %.80q; list them with `taskhost devices`", name)
			}
		}
		for _, d := range b.Devices {
			if chosen(d) {
				removed.Devices = append(removed.Devices, d.Device)
			}
		}
		b.Devices = slices.DeleteFunc(b.Devices, chosen)
		b.Invited = slices.DeleteFunc(b.Invited, chosen)
		return nil
	})
	return removed, err
}
