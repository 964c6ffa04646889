package permission

import "sync"

// changes is shared by the whole process, like the grants. A needless wake-up costs one decision.
var changes = struct {
	sync.Mutex
	next chan struct{}
}{next: make(chan struct{})}

// NextChange returns a channel that is closed when a grant or a task's options
// next change. Whoever waits for an answer should then decide again. Get the
// channel before gathering the [Situation], so that no change is missed.
func NextChange() <-chan struct{} {
	changes.Lock()
	defer changes.Unlock()
	return changes.next
}

// Changed announces that a grant or a task's options have changed.
func Changed() {
	changes.Lock()
	defer changes.Unlock()
	close(changes.next)
	changes.next = make(chan struct{})
}
