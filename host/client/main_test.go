package client_test

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"testing"

	"taskhost/fixtures/rig"
	"taskhost/host/client"
)

// TestMain gives the example what a user has: taskhost on PATH, and a profile.
// The client's behaviour is tested against a host, in package host.
func TestMain(m *testing.M) {
	program, err := rig.Build("./cli/taskhost")
	home, homeErr := os.MkdirTemp("", "example")
	path := filepath.Dir(program) + string(filepath.ListSeparator) + os.Getenv("PATH")
	os.Clearenv()
	if err := errors.Join(err, homeErr, os.Setenv("PATH", path), os.Setenv("HOME", home), os.Setenv("TASKHOST_HOME", home)); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if _, err := client.Stop(context.Background(), client.Options{}); err != nil && !errors.Is(err, client.ErrNoHost) {
		log.Fatal(err)
	}
	if err := os.RemoveAll(home); err != nil {
		log.Fatal(err)
	}
}
