package acp

import (
	"errors"

	"taskhost/eventlog/event"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/wire"
)

// steer serves _session/steering.
func (s *server) steer(r *rpc.Request) error {
	req, send, err := message(r)
	if err != nil {
		return err
	}
	idle := req.Meta.Steering.IdleBehavior
	if idle != "" && idle != acpv1.SteerPromptRequired {
		return invalid("idleBehavior is %q or absent, not %.40q", acpv1.SteerPromptRequired, idle)
	}
	t, err := s.open(req.SessionID)
	if err != nil {
		return err
	}
	result := acpv1.SteerResult{Outcome: acpv1.SteerInjected}
	t.inTurn(func(h host) error {
		if err := t.ready(h); err != nil {
			return err
		}
		send.Type, send.IfRunning = event.MessageSteer, true
		_, err := t.send(h, send, steered)
		if errors.Is(err, wire.NotRunning) && idle == "" {
			result.Outcome, send.IfRunning = acpv1.SteerStartedNewTurn, false
			_, err = t.send(h, send, steered)
		}
		return err
	}, func(_ host, err error) {
		switch {
		case err == nil:
			result.Meta.Taskhost.Receipt = send.Receipt.String()
		case errors.Is(err, wire.NotRunning):
			result, err = acpv1.SteerResult{Outcome: acpv1.SteerPromptRequired, Reason: "noRunningTurn"}, nil
		case errors.Is(err, wire.Storage) || errors.Is(err, wire.ShuttingDown):
			// The steer was in order, and is known not to have been taken.
			result, err = acpv1.SteerResult{Outcome: acpv1.SteerFailed, Reason: err.Error()}, nil
		}
		reply(r, result, err)
	})
	return nil
}
