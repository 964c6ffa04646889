package host

import (
	"context"

	"taskhost/host/sandbox"
	"taskhost/host/wire"
)

// Sandbox says how far this host can confine commands.
func (Reader) Sandbox(context.Context, wire.None) (wire.SandboxSupport, error) {
	support := sandbox.Probe()
	level := map[sandbox.Level]string{sandbox.None: "none", sandbox.ReadOnly: "read-only", sandbox.Full: "full"}[support.Level]
	return wire.SandboxSupport{Level: level, Enforcer: support.Enforcer, Why: support.Why, Cure: support.Cure}, nil
}
