package host

import (
	"context"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

func init() { handle(wire.GetTrace, (*connection).trace) }

func (c *connection) trace(ctx context.Context, r wire.TraceRequest) (wire.TraceResult, error) {
	return with(c, r.Task, func(t *task) (wire.TraceResult, error) {
		result := wire.TraceResult{Run: r.Run, Frames: []wire.TraceFrame{}}
		var parts []*event.TraceRecorded
		err := t.log.Read(0, func(e event.Event) error {
			if part, ok := e.Data.(*event.TraceRecorded); ok && (r.Run.IsZero() || part.Run == r.Run) {
				if part.Run != result.Run {
					result.Run, parts = part.Run, nil
				}
				parts = append(parts, part)
			}
			return ctx.Err()
		})
		for i := 0; i < len(parts) && err == nil; i++ {
			err = eventlog.Trace(c.host.log.Reader, r.Task, parts[i], func(frame wire.TraceFrame) error {
				result.Frames = append(result.Frames, frame)
				return nil
			})
		}
		return result, err
	})
}
