//go:build unix

package checkpoint

import (
	"flag"
	"testing"

	"taskhost/host/workspace/files"
)

var benchFolder = flag.String("folder", "", "the `folder` that the benchmarks look at; it is not changed")

func benchTask(b *testing.B) *task {
	if *benchFolder == "" {
		b.Skip("needs -folder")
	}
	w := newWorld(b)
	seen := *w
	seen.folder = files.RealPath(*benchFolder)
	return seen.task()
}

func BenchmarkFirstLook(b *testing.B) {
	k := benchTask(b)
	for b.Loop() {
		k.turn()
		k.store.goroutines.Wait()
		k.store.DropIdle()
	}
}

func BenchmarkScan(b *testing.B) {
	k := benchTask(b)
	k.start()
	defer k.end()
	tree := k.recorder.trees[0]
	for b.Loop() {
		tree.locked(func() { tree.compare(true) })
	}
}
