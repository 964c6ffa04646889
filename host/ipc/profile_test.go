package ipc

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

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
