package ipc

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUsualFolders(t *testing.T) {
	root := t.TempDir()
	at := func(path string) string { return filepath.Join(root, path) }
	for _, c := range []struct {
		goos         string
		env          []string
		data, config string
	}{
		{"linux", []string{"HOME", root}, ".local/share/taskhost", ".config/taskhost"},
		{"linux", []string{"HOME", root, "XDG_DATA_HOME", at("d"), "XDG_CONFIG_HOME", "relative"}, "d/taskhost", ".config/taskhost"},
		{"darwin", []string{"HOME", root, "XDG_DATA_HOME", at("d")}, "Library/Application Support/taskhost", "Library/Application Support/taskhost"},
		{"windows", []string{"LOCALAPPDATA", at("l"), "USERPROFILE", root}, "l/taskhost", "AppData/Roaming/taskhost"},
	} {
		data, config := usualFolders(c.goos, env(c.env...))
		if data != at(c.data) || config != at(c.config) {
			t.Errorf("%s with %q: got %s and %s", c.goos, c.env, data, config)
		}
		// A spawned host must work out the same folders from what it is given.
		for i := 0; i < len(c.env); i += 2 {
			if given := hostEnv(Profile{data, config}, env(c.env...)); !strings.Contains(strings.Join(given, "\n"), c.env[i]+"=") {
				t.Errorf("a spawned host is not given %s", c.env[i])
			}
		}
	}
}

func TestNoHome(t *testing.T) {
	if _, err := FindProfile(env()); err == nil || !strings.Contains(err.Error(), homeVariable) {
		t.Fatalf("got %v", err)
	}
}

func TestFindProfileCreatesNothingAndResolvesRelativePaths(t *testing.T) {
	t.Chdir(t.TempDir())
	p := must(FindProfile(env(homeVariable, "a/../b/c")))(t)
	if _, err := os.Stat("b"); err == nil {
		t.Error("the profile was created")
	}
	check(t, os.MkdirAll("b/c", 0o700))
	if again := must(FindProfile(env(homeVariable, must(filepath.Abs("b/c"))(t))))(t); again != p || p.Config != p.Data {
		t.Errorf("got %v and then %v", p, again)
	}
}
