package eventlog

import "taskhost/eventlog/event"

// AppendTogether commits entries to several new tasks in one transaction, so
// that all of the tasks exist or none does. It returns each task's events.
func (l *Log) AppendTogether(tasks []*Task, entries [][]Entry) ([][]event.Event, error) {
	events := make([][]event.Event, len(tasks))
	var requests []request
	for i, t := range tasks {
		stream := t.Stream(nil)
		for _, entry := range entries[i] {
			payloads, err := prepare(entry.Data)
			if err != nil {
				return nil, err
			}
			requests = append(requests, request{entry, payloads, stream, &events[i]})
		}
	}
	l.enqueue(requests...)
	l.flush()
	// A failed commit fails every stream in it.
	return events, requests[0].stream.Err()
}
