package ipc

import (
	"path/filepath"
	"slices"
	"testing"
)

func TestUsualFolders(t *testing.T) {
	type env map[string]string
	root := t.TempDir()
	at := func(path string) string { return filepath.Join(root, path) }
	for _, c := range []struct {
		goos         string
		env          env
		data, config string
	}{
		{"linux", env{"HOME": root}, ".local/share/taskhost", ".config/taskhost"},
		{"linux", env{"HOME": root, "XDG_DATA_HOME": at("d"), "XDG_CONFIG_HOME": "relative"}, "d/taskhost", ".config/taskhost"},
		{"darwin", env{"HOME": root, "XDG_DATA_HOME": at("d")}, "Library/Application Support/taskhost", "Library/Application Support/taskhost"},
		{"windows", env{"LOCALAPPDATA": at("l"), "USERPROFILE": root}, "l/taskhost", "AppData/Roaming/taskhost"},
	} {
		getenv := func(name string) string { return c.env[name] }
		data, config := profileFolders(c.goos, getenv)
		if filepath.Clean(data) != at(c.data) || filepath.Clean(config) != at(c.config) {
			t.Errorf("%s with %q: got %s and %s", c.goos, c.env, data, config)
		}
		// A spawned host must work out the same folders from what it is given.
		for name, value := range c.env {
			if !slices.Contains(environment("", getenv), name+"="+value) {
				t.Errorf("a spawned host is not given %s", name)
			}
		}
	}
}
