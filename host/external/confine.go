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

// needsSandbox reports whether an agent should be confined: when the task must
// not change anything, and when nobody will answer its questions.
func needsSandbox(mode event.Mode, unattended bool) bool {
	return mode == event.ModeReadOnly || unattended && mode != event.ModeAuto
}

// obstacle says why an agent cannot be confined, or returns "" if it can.
func obstacle(transport string) string {
	if transport != wire.TransportStdio {
		return "over NSXPC it is started by launchd"
	}
	if sandbox.Probe().Level != sandbox.Full {
		return "this machine lacks the full sandbox (see `taskhost doctor`)"
	}
	return ""
}

// admitUnconfined is for an agent that should be in the sandbox and is not. Then only its own questions hold it
// back. The person is told so, and an agent that is not known to ask is not left to work unattended.
func (s *session) admitUnconfined() error {
	mode, unattended := s.task.Mode(), s.task.State().Options.IsUnattended()
	why := ""
	if s.confinement == unconfined && needsSandbox(mode, unattended) {
		why = obstacle(s.transport)
	}
	if why == "" {
		return nil
	}
	if unattended && !s.asks(mode) {
		return wire.Errorf(wire.Unsupported, "%s cannot work unattended here, and was sent nothing. It cannot run in the sandbox, because %s, "+
			"and it is in no mode that is known to make it ask first. To let it work without limits, add --mode auto", s.name, why)
	}
	s.emit(warning("%s is not in the sandbox, because %s. taskhost decides what it asks about, but cannot stop what it does without asking.", s.name, why))
	return nil
}

// confinementFor returns how an agent will run.
func confinementFor(mode event.Mode, unattended bool, transport string) confinement {
	if !needsSandbox(mode, unattended) || obstacle(transport) != "" {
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
