package eventlog

import (
	"slices"

	"taskhost/eventlog/event"
)

// recentBound is the weight of events that a task keeps in memory.
const recentBound = 1 << 20

// recent holds a task's newest events, for readers that keep up. They stay in
// the slices that their commits made, so a flood is not copied again.
type recent struct {
	commits [][]event.Event
	weight  int
}

func (r *recent) add(events []event.Event) {
	r.commits = append(r.commits, events)
	r.weight += totalWeight(events)
	for r.weight > recentBound {
		r.weight -= totalWeight(r.commits[0])
		r.commits[0] = nil
		r.commits = r.commits[1:]
	}
}

// after returns all the events after a revision, or nil if it lacks some of them.
func (r *recent) after(revision int64) []event.Event {
	for i, events := range slices.Backward(r.commits) {
		skipped := revision + 1 - events[0].Revision
		if skipped < 0 {
			continue
		}
		if i == len(r.commits)-1 {
			return slices.Clip(events[skipped:])
		}
		return slices.Concat(r.commits[i:]...)[skipped:]
	}
	return nil
}

func totalWeight(events []event.Event) (total int) {
	for _, e := range events {
		total += weight(e.Data)
	}
	return total
}
