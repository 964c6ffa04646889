package ipc

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// connectToChild reaches a host in another process, and stops it when the test ends.
func connectToChild(t *testing.T, p Profile, getenv func(string) string) (net.Conn, childState, error) {
	var state childState
	conn, err := Connect(t.Context(), p, Spawn(getenv))
	if err != nil {
		return nil, state, err
	}
	pid := PeerPID(conn)
	t.Cleanup(func() {
		defer conn.Close()
		_, _ = conn.Write([]byte("stop\n"))
		check(t, AwaitExit(context.Background(), p, pid))
	})
	return conn, state, json.NewDecoder(conn).Decode(&state)
}

func TestASpawnedHostHoldsNothingOfItsStarter(t *testing.T) {
	t.Setenv("STARTER_SECRET", "inherited")
	t.Setenv("TASKHOST_LOG", "debug")
	p := newProfile(t)
	_, state, err := connectToChild(t, p, os.Getenv)
	check(t, err)
	if filepath.Dir(state.Dir) != state.Dir {
		t.Errorf("the host works in %s", state.Dir)
	}
	if slices.Contains(state.Env, "STARTER_SECRET=inherited") || !slices.Contains(state.Env, "TASKHOST_LOG=debug") {
		t.Error("the host's environment is not just what it needs")
	}
}

func TestProcessesElectOneHost(t *testing.T) {
	p := newProfile(t)
	pids := make([]int, 20)
	var starters sync.WaitGroup
	for i := range pids {
		starters.Go(func() {
			conn, _, err := connectToChild(t, p, env())
			if err != nil {
				t.Error(err)
				return
			}
			pids[i] = PeerPID(conn)
		})
	}
	starters.Wait()
	if len(slices.Compact(slices.Clone(pids))) != 1 || pids[0] == 0 || pids[0] == os.Getpid() {
		t.Errorf("the clients reached %v", pids)
	}
}

func TestAKilledHostIsReplaced(t *testing.T) {
	p := newProfile(t)
	conn, _, err := connectToChild(t, p, env())
	check(t, err)
	first := PeerPID(conn)
	process := must(os.FindProcess(first))(t)
	check(t, process.Kill())
	check(t, process.Release())
	check(t, AwaitExit(t.Context(), p, first))

	conn, _, err = connectToChild(t, p, env())
	check(t, err)
	if PeerPID(conn) == first {
		t.Error("the same process answered")
	}
}

func TestStartUpFailuresReachTheStarter(t *testing.T) {
	for how, want := range map[string]string{"fail": "newer than this build", "panic": "boom", "vanish": "exit status 3"} {
		_, err := Connect(t.Context(), newProfile(t), Spawn(env("TASKHOST_LOG", how)))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", how, err)
		}
	}
	_, err := Connect(t.Context(), newProfile(t), SpawnProgram("no-such-taskhost", env()))
	if err == nil || !strings.Contains(err.Error(), "no-such-taskhost") {
		t.Errorf("got %v", err)
	}
}
