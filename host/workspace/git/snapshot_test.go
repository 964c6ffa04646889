//go:build unix

package git

import (
	"os"
	"os/exec"
	"testing"

	"taskhost/host/sandbox/proc"
)

func TestMain(m *testing.M) {
	proc.Main()
	os.Exit(m.Run())
}

func TestASnapshotOutlastsAFileThatIsRemovedMeanwhile(t *testing.T) {
	env := []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	// The filter removes b while git reads a.
	setUp := exec.Command("sh", "-ec", `git init -q; echo 1 | tee a b; git add .; echo 22 | tee a b
		echo 'a filter=remover' > .git/info/attributes; git config filter.remover.clean 'rm -f b; cat'`)
	setUp.Dir, setUp.Env = t.TempDir(), env
	if out, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	g := Open(t.Context(), setUp.Dir, env)
	if names := g.Run("ls-tree", "--name-only", g.Snapshot(nil)); names != "a" {
		t.Errorf("the snapshot holds %q: %v", names, g.Err())
	}
}
