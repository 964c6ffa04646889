package host

import "sync"

// set is safe for concurrent use. The zero value is empty.
type set[T comparable] struct{ members sync.Map }

// add reports whether the member is new.
func (s *set[T]) add(member T) bool {
	_, known := s.members.LoadOrStore(member, nil)
	return !known
}

func (s *set[T]) remove(member T) { s.members.Delete(member) }

// list returns the members, in no order.
func (s *set[T]) list() (all []T) {
	for member := range s.members.Range {
		all = append(all, member.(T))
	}
	return all
}
