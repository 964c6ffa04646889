package agent

import (
	"strings"
	"testing"

	"taskhost/eventlog/event"
)

func TestARequestThatAnotherBuildWordedIsStillRebuilt(t *testing.T) {
	task := newBareTask(t, openLog(t), t.TempDir())
	task.turn(t, func() error {
		_, err := task.Commit(&event.StepStarted{Step: 1, Model: "p/m", Format: "chat", Request: event.Hash([]byte("other words")), Params: []byte(`{"at":99}`)})
		return err
	})
	request, err := new(Engine).Rebuild(task, 1)
	if err != nil || !request.Differs || !strings.Contains(request.Body, "go on") {
		t.Errorf("got %+v, %v", request, err)
	}
}
