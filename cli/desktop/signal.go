package desktop

import "sync"

// changeSignal tells any number of goroutines that something has changed. The zero value is ready.
type changeSignal struct {
	mu      sync.Mutex
	changed chan struct{}
}

// next returns a channel that the next signal closes.
func (s *changeSignal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

func (s *changeSignal) signal() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}
