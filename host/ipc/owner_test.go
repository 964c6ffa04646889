package ipc

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestDialNeverStartsOrCreates(t *testing.T) {
	p := newProfile(t)
	if _, err := Connect(t.Context(), p, nil); !errors.Is(err, ErrNoHost) {
		t.Fatalf("got %v", err)
	}
	check(t, AwaitExit(t.Context(), p, 1))
	if _, err := os.Stat(p.Data); err == nil {
		t.Error("the profile was created")
	}
}

func TestALiveHostIsNotDisplaced(t *testing.T) {
	for name, p := range map[string]Profile{"short": newProfile(t), "deep": newProfile(t, strings.Repeat("d", 120))} {
		t.Run(name, func(t *testing.T) {
			must(startHost(t.Context(), t, p, 'a'))(t)
			if _, err := Own(t.Context(), p); !errors.Is(err, ErrOwned) {
				t.Fatalf("got %v", err)
			}
			conn := must(Dial(t.Context(), p))(t)
			defer conn.Close()
			if pid := PeerPID(conn); pid != os.Getpid() {
				t.Errorf("the peer is %d", pid)
			}
		})
	}
}

func TestStartersElectOneHostAndWaitOutADyingOne(t *testing.T) {
	const starters = 20
	p := newProfile(t)
	var owners atomic.Int32
	hosts := make(chan *host, 2*starters)
	spawning := make(chan struct{}, 2*starters*startLimit)
	spawn := func(ctx context.Context, p Profile) error {
		spawning <- struct{}{}
		h, err := startHost(ctx, t, p, byte(owners.Load()))
		if err == nil {
			hosts <- h
		}
		return err
	}
	var clients sync.WaitGroup
	arrive := func(want byte) {
		for range starters {
			clients.Go(func() {
				if got, err := greeting(t.Context(), p, spawn); err != nil || got != want {
					t.Errorf("reached host %d, not %d: %v", got, want, err)
				}
			})
		}
	}

	arrive(0)
	clients.Wait()
	first := <-hosts
	for len(spawning) > 0 {
		<-spawning
	}

	owners.Add(1)
	first.closeListener()
	arrive(1)
	for range starters {
		<-spawning
	}
	if len(hosts) != 0 {
		t.Error("the profile had two owners")
	}
	first.Release()
	clients.Wait()
	if len(hosts) != 1 {
		t.Errorf("there were %d successors", len(hosts))
	}
}

func TestWaitsLastUntilRelease(t *testing.T) {
	p := newProfile(t)
	h := must(startHost(t.Context(), t, p, 'a'))(t)
	if err := AwaitExit(shortly(t), p, os.Getpid()); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("with a live host: %v", err)
	}
	// To someone who waits for another process, this host is the successor.
	check(t, AwaitExit(t.Context(), p, os.Getpid()+1))

	h.closeListener()
	if err := AwaitExit(shortly(t), p, os.Getpid()); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("with a dying host: %v", err)
	}
	if _, err := Own(shortly(t), p); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("with a dying host: %v", err)
	}
	h.Release()
	check(t, AwaitExit(t.Context(), p, os.Getpid()))
}

func TestConnectGivesUpOnHostsThatVanish(t *testing.T) {
	_, err := Connect(t.Context(), newProfile(t), func(context.Context, Profile) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "host.log") {
		t.Fatalf("got %v", err)
	}
}
