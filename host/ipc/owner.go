package ipc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"time"

	"taskhost/host/wake"

	"github.com/gofrs/flock"
)

// ErrOwned says that a live host has the profile.
var ErrOwned = errors.New("a host is already running")

// silenceLimit bounds the wait for an owner that neither listens nor leaves. It
// is far longer than a host takes to stop.
const silenceLimit = time.Minute

// Owner holds a profile. The system releases it if the process dies.
type Owner struct {
	profile Profile
	locks   []*flock.Flock
}

// Own creates the profile if need be, makes it private and locks it. It waits
// for a host that is starting or stopping, and returns [ErrOwned] for a live one.
func Own(ctx context.Context, p Profile) (*Owner, error) {
	if err := makePrivate(p.Data); err != nil {
		return nil, fmt.Errorf("cannot use the profile %s: %w", p.Data, err)
	}
	var owner *Owner
	err := await(ctx, p, func() (done bool, err error) {
		owner, err = tryLock(p, (*flock.Flock).TryLock)
		if owner != nil || err != nil {
			return true, err
		}
		if pid, live := livePID(ctx, p); live {
			return true, fmt.Errorf("%w for %s (pid %d)", ErrOwned, p.Data, pid)
		}
		return false, nil
	})
	return owner, err
}

// Listen opens the profile's address, in place of any that a dead host left.
// The listener accepts only processes of the same user. Close it before Release.
func (o *Owner) Listen() (net.Listener, error) {
	l, err := listen(o.profile)
	if err != nil {
		return nil, fmt.Errorf("cannot listen in %s: %w", o.profile.Data, err)
	}
	return l, nil
}

// Release lets the next host have the profile.
func (o *Owner) Release() {
	for _, lock := range o.locks {
		_ = lock.Unlock() // At worst the lock lasts until the process ends.
	}
}

// AwaitExit returns once the host with this pid has let go of the profile, even
// if a successor takes it at once.
func AwaitExit(ctx context.Context, p Profile, pid int) error {
	return await(ctx, p, func() (bool, error) {
		probe, err := tryLock(p, (*flock.Flock).TryRLock)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return true, nil
		case err != nil:
			return true, err
		case probe != nil:
			probe.Release()
			return true, nil
		}
		current, live := livePID(ctx, p)
		return live && current != 0 && current != pid, nil
	})
}

// tryLock takes all of a profile's locks, or none and returns nil.
func tryLock(p Profile, try func(*flock.Flock) (bool, error)) (*Owner, error) {
	o := &Owner{profile: p, locks: []*flock.Flock{flock.New(p.lockFile())}}
	if ok, err := try(o.locks[0]); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", p.lockFile(), err)
	} else if !ok {
		return nil, nil
	}
	// Anyone can delete a locked file and lock a new one, so the folder is
	// locked too. Windows and NFS cannot lock a folder, and rely on the file alone.
	folder := flock.New(p.Data, flock.SetFlag(0))
	if ok, err := try(folder); !ok && err == nil {
		o.Release()
		return nil, nil
	}
	o.locks = append(o.locks, folder)
	return o, nil
}

func livePID(ctx context.Context, p Profile) (pid int, live bool) {
	conn, err := Dial(ctx, p)
	if err != nil {
		return 0, false
	}
	defer conn.Close()
	return PeerPID(conn), true
}

// await repeats a check of the lock. A blocking lock would not do: it cannot be
// cancelled, and does not wake when its holder starts to listen.
func await(ctx context.Context, p Profile, check func() (done bool, err error)) error {
	deadline := time.Now().Add(silenceLimit)
	for pause := time.Millisecond; time.Now().Before(deadline); pause = min(2*pause, 20*time.Millisecond) {
		if done, err := check(); done {
			return err
		}
		if err := wake.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	return fmt.Errorf("the process that holds %s has not let go after %v; see %s", p.lockFile(), silenceLimit, p.LogFile())
}
