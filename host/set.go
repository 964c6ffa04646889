package host

import (
	"maps"
	"slices"
	"sync"
)

// set is safe for concurrent use. The zero value is empty.
type set[T comparable] struct {
	mu      sync.Mutex
	members map[T]bool
}

// add reports whether the member is new.
func (s *set[T]) add(member T) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.members[member] {
		return false
	}
	if s.members == nil {
		s.members = map[T]bool{}
	}
	s.members[member] = true
	return true
}

func (s *set[T]) remove(member T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.members, member)
}

// list returns a copy of the members, in no order.
func (s *set[T]) list() []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.members))
}
