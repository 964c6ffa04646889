//go:build unix

package checkpoint

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"taskhost/host/wire"
)

// randomScript returns commands on a few names, so that they collide. Many fail, which does not matter.
func randomScript(random *rand.Rand, commands int) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	path := func() string {
		return pick("", "", "a/", "b/", "a/b/") + pick("a", "b", "c.txt", "'d e'", "x.log", ".env", `$'\xff\n'`, "é")
	}
	var script []string
	for range commands {
		script = append(script, pick(
			fmt.Sprintf("echo %d > %s", random.IntN(3), path()),
			fmt.Sprintf("echo %d > %s", random.IntN(3), path()),
			fmt.Sprintf("printf 'more\\r' >> %s", path()),
			fmt.Sprintf("printf 'a\\0%d' > %s", random.IntN(3), path()),
			fmt.Sprintf("seq %d 9000 > %s", random.IntN(99), path()),
			": > "+path(),
			"touch "+path(),
			"sed -i.bak s/1/2/ "+path(),
			"mkdir -p "+pick("a/b", "b", path()),
			"rm -rf "+path(),
			"mv "+path()+" "+path(),
			"cp -R "+pick("a", "b")+" "+path(),
			"ln -sfn "+pick("a", "c.txt", "nowhere")+" "+path(),
			"ln "+path()+" "+path(),
			"chmod "+pick("+x", "700", "u+rwx,go+w", "755", "u-w")+" "+path(),
		))
	}
	return "{ " + strings.Join(script, " || true\n") + " || true; } 2>/dev/null"
}

func TestRevertGivesBackEveryByteAndMode(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random, w := rand.New(rand.NewPCG(seed, 0)), newWorld(t)
			w.sh("mkdir -p a/b b; printf '*.log\\n!*.log/' > .gitignore\n" + randomScript(random, 20))
			if seed%3 == 0 {
				w.makeLarge()
				w.sh(randomScript(random, 3))
			}
			start, k := w.snapshot(), w.task()
			for range 2 {
				k.start()
				if tree := k.recorder.trees[0]; seed%4 == 1 {
					tree.locked(tree.watcher.close) // as on a system with no watcher
				}
				for range 2 {
					k.step(randomScript(random, 6))
				}
				k.end()
			}
			end := w.snapshot()
			k.revert(wire.Changes{})
			w.equal(w.snapshot(), start)
			k.shows("")
			k.revert(wire.Changes{LastRevert: true})
			w.equal(w.snapshot(), end)
		})
	}
}
