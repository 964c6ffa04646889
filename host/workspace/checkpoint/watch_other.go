//go:build !linux

package checkpoint

// watcher watches nothing here, so every comparison scans the tree.
type watcher struct{}

func newWatcher() *watcher { return &watcher{} }

func (*watcher) add(*folder, string) {}

func (*watcher) remove(*folder) {}

func (*watcher) take() (touched map[place]bool, complete bool) { return nil, false }

func (*watcher) sawArrival() bool { return false }

func (*watcher) close() {}
