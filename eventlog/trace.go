package eventlog

import (
	"bytes"
	"fmt"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
)

// Trace calls fn with each line of a part of a run's trace, decoded as an F.
func Trace[F any](r *Reader, task event.ID, part *event.TraceRecorded, fn func(F) error) error {
	if part.Frames == nil {
		return nil
	}
	lines, err := r.Payload(task, part.Frames.Hash)
	if err != nil {
		return err
	}
	for line := range bytes.Lines(lines) {
		var frame F
		if err := json.Unmarshal(line, &frame); err != nil {
			return fmt.Errorf("the trace of run %s: %w", part.Run, err)
		}
		if err := fn(frame); err != nil {
			return err
		}
	}
	return nil
}
