package host

import (
	"context"

	"taskhost/host/engine"
	"taskhost/host/wire"
)

func init() { handle(wire.GetRequest, (*connection).modelRequest) }

// rebuilder is an engine whose model requests follow from the log.
type rebuilder interface {
	Rebuild(log engine.Log, step int) (wire.ModelRequest, error)
}

func (c *connection) modelRequest(_ context.Context, r wire.StepRequest) (wire.ModelRequest, error) {
	builtin, ok := c.host.opts.Builtin.(rebuilder)
	if !ok {
		return wire.ModelRequest{}, wire.Errorf(wire.Unsupported, "this host's engine does not log its requests")
	}
	return with(c, r.Task, func(t *task) (wire.ModelRequest, error) { return builtin.Rebuild(&seat{task: t}, r.Step) })
}
