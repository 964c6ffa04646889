package external

import (
	"context"
	"errors"

	"taskhost/eventlog/event"
	"taskhost/host/permission"
	"taskhost/host/sandbox"
	"taskhost/host/sandbox/proc"
	"taskhost/host/tools"
	"taskhost/host/wire"
)

// confinement says whether an agent's whole process tree runs in the task's sandbox.
type confinement int

const (
	unconfined       confinement = iota
	confined                     // it can write the task's folders
	confinedReadOnly             // it cannot
)

// confinementFor returns how an agent must run. It is confined when nobody
// will answer its questions, and when the task must not change anything.
func confinementFor(mode event.Mode, unattended bool, transport string) confinement {
	wanted := mode == event.ModeReadOnly || unattended && mode != event.ModeAuto
	// Over NSXPC, it is launchd that starts the agent's parent.
	if !wanted || transport != wire.TransportStdio || sandbox.Probe().Level != sandbox.Full {
		return unconfined
	}
	if mode == event.ModeEdit {
		return confined
	}
	return confinedReadOnly
}

// starter returns the function that starts a confined agent in its task's sandbox, or nil for any other agent.
func (t target) starter(box *tools.Box, setup sessionSetup) func(context.Context, proc.Command) (*proc.Process, error) {
	if t.confinement == unconfined {
		return nil
	}
	policy := box.Policy(permission.Sandbox)
	policy.ReadOnly, policy.Env, policy.Agent = t.confinement == confinedReadOnly, t.Env, t.needs(setup.configured, setup.lent)
	return func(ctx context.Context, c proc.Command) (*proc.Process, error) {
		c.Env = c.Env.With(map[string]string{
			"NODE_USE_ENV_PROXY": "1",                     // otherwise Node's fetch ignores the proxy
			"CLAUDE_CODE_TMPDIR": box.Sandbox().TempDir(), // otherwise Claude uses /tmp
		})
		return box.Sandbox().Start(ctx, policy, c)
	}
}

// explainStart adds the likely cause to the failure of an agent that did not get as far as a session.
func (t target) explainStart(err error) error {
	if t.confinement == unconfined || !errors.Is(err, wire.AgentFailed) {
		return err
	}
	return wire.Errorf(wire.AgentFailed, "%v\nIt ran in the sandbox. If it keeps files in a folder of its own, add that to sandbox.writable in config.toml.", err)
}
