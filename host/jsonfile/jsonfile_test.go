package jsonfile

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestAFileIsMissingThenSavedThenDamaged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keys.json")
	keys := map[string]int{"default": 1}
	if err := Load(path, &keys, "remove it"); err != nil || keys["default"] != 1 {
		t.Fatalf("a missing file gave %v, %v", keys, err)
	}

	if err := Save(path, map[string]int{"saved": 2}); err != nil {
		t.Fatal(err)
	}
	if err := Load(path, &keys, "remove it"); err != nil || keys["saved"] != 2 {
		t.Fatalf("a saved file gave %v, %v", keys, err)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}

	if err := os.WriteFile(path, []byte(`{"a-secret": "no number"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	want := path + " is damaged; remove it"
	if err := Load(path, &keys, "remove it"); err == nil || err.Error() != want {
		t.Errorf("a damaged file gave %v, want %s", err, want)
	}
}
