package external

import (
	"errors"
	"fmt"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/projections"
)

// steerGrace is how long after a turn's end the agent may still answer a steer.
const steerGrace = time.Second

// steering passes one turn's steers to the agent, one at a time.
//
// A steer is logged as delivered before it is written, so that it is never
// sent again, whoever crashes. One that the agent hands back becomes the run's
// next prompt, and those behind it stay queued.
type steering struct {
	*session
	request    acpv1.PromptRequest              // the latest steer
	answered   <-chan answer[acpv1.SteerResult] // nil unless a steer waits for its answer
	handedBack bool
	told       event.ID // the queued steer that a notice has explained
}

// offer sends the oldest waiting steer, if the agent can take one now.
func (st *steering) offer() {
	if st.answered != nil || st.handedBack {
		return
	}
	taken := false
	delivered, _ := st.task.Steer(func(m projections.Message) bool { // a failed commit ends the run by itself
		if taken || m.ID == st.told {
			return false
		}
		err := fmt.Errorf("%s cannot be steered", st.name)
		if st.agent.Meta.Steering.Supported {
			st.request, err = st.promptRequest(m)
		}
		taken = err == nil
		if !taken {
			st.told = m.ID
			st.emit(&event.Notice{Text: fmt.Sprintf("%v, so the steer is queued for after this turn.", err)})
		}
		return taken
	})
	if delivered > 0 {
		request := st.request
		request.Meta.Steering.IdleBehavior = acpv1.SteerPromptRequired
		st.answered = start[acpv1.SteerResult](st.connection, acpv1.MethodSteer, request, nil)
	}
}

// takeAnswer handles the answer to a steer. It may be sent again as a prompt only if the agent clearly refused it.
func (st *steering) takeAnswer(a answer[acpv1.SteerResult]) {
	_, refused := errors.AsType[*rpc.Error](a.err)
	st.answered = nil
	switch {
	case refused, a.result.Outcome == acpv1.SteerPromptRequired, a.result.Outcome == acpv1.SteerFailed:
		st.handedBack = true
	case a.result.Outcome != acpv1.SteerInjected && a.result.Outcome != acpv1.SteerStartedNewTurn:
		st.emit(warning("%s was sent the steer, but did not confirm it. It will not be sent again.", st.name))
	}
}

// end waits a moment for the answer to a steer that was still open when the turn ended.
func (st *steering) end() {
	if st.answered == nil {
		return
	}
	var a answer[acpv1.SteerResult]
	select {
	case a = <-st.answered:
	case <-time.After(steerGrace):
	}
	st.takeAnswer(a)
}
