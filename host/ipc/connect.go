package ipc

import (
	"context"
	"errors"
	"fmt"
	"net"
)

// ErrNoHost says that no host listens for the profile.
var ErrNoHost = errors.New("no host is running")

// startLimit is how many hosts in a row may vanish before their starter gives up.
const startLimit = 10

// Dial connects to the profile's host, having checked that it is this user's.
// It never starts one.
func Dial(ctx context.Context, p Profile) (net.Conn, error) {
	conn, err := dial(ctx, p)
	if err != nil && !errors.Is(err, ErrNoHost) {
		return nil, fmt.Errorf("cannot reach the host of %s: %w", p.Data, err)
	}
	return conn, err
}

// Connect dials the profile's host, and starts one if there is none and spawn
// is not nil. Starters need no agreement among themselves: what they start
// competes in [Own], which also waits for a host that is stopping.
//
// A host may begin to stop just after it is dialled, so a caller whose
// connection ends before the first answer should call Connect again.
func Connect(ctx context.Context, p Profile, spawn Spawner) (net.Conn, error) {
	for starts := 0; ; starts++ {
		conn, err := Dial(ctx, p)
		if !errors.Is(err, ErrNoHost) || spawn == nil {
			return conn, err
		}
		if starts == startLimit {
			return nil, fmt.Errorf("the host stops as soon as it starts; see %s", p.LogFile())
		}
		if err := spawn(ctx, p); err != nil && !errors.Is(err, ErrOwned) {
			return nil, err
		}
	}
}
