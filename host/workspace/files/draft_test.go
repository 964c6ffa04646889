package files

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/host/secret"
)

func names(t *testing.T, folder string) (found []string) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		found = append(found, entry.Name())
	}
	return found
}

func fileIn(folder string) *File { return SpotAt(filepath.Join(RealPath(folder), "a"), nil, nil).file }

// A host can be killed while it logs a change, so the folder must be clean at that moment.
func TestADraftHasNoNameWhileTheChangeIsLogged(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has files without names")
	}
	folder := t.TempDir()
	f := fileIn(folder)
	err := Apply(f, Version{}, []byte("new"), secret.Mask{}, func(*event.FileChanged) error {
		if left := names(t, folder); left != nil {
			t.Errorf("a kill would leave %q", left)
		}
		return nil
	})
	if text, _ := os.ReadFile(f.Path); err != nil || string(text) != "new" || len(names(t, folder)) != 1 {
		t.Errorf("got %q and %q, %v", text, names(t, folder), err)
	}
}

func TestAFailedChangeLeavesNoDraft(t *testing.T) {
	folder, full := t.TempDir(), errors.New("disk full")
	err := Apply(fileIn(folder), Version{}, nil, secret.Mask{}, func(*event.FileChanged) error { return full })
	if !errors.Is(err, full) || names(t, folder) != nil {
		t.Errorf("left %q, %v", names(t, folder), err)
	}
}

func TestRemoveDraftsRemovesNothingElse(t *testing.T) {
	folder := t.TempDir()
	kept := []string{".taskhost-notes.text", "a"}
	for _, name := range append([]string{".taskhost-ABCDEFG234"}, kept...) {
		if err := os.WriteFile(filepath.Join(folder, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	RemoveDrafts(filepath.Join(folder, "a"))
	if left := names(t, folder); !slices.Equal(left, kept) {
		t.Errorf("left %q", left)
	}
}
