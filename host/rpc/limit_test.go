package rpc

import (
	"strings"
	"testing"

	"taskhost/eventlog/json"
)

func TestParametersAreLimitedWhileTheyAreDecoded(t *testing.T) {
	r := Request{Method: "send", Params: []byte(`{"blocks":[` + strings.Repeat("{},", 10*json.MaxValues) + `{}]}`)}
	var params struct {
		Blocks []struct{} `json:"blocks"`
	}
	if err := r.Decode(&params); err == nil || !strings.Contains(err.Error(), "more than 100000 values") || len(params.Blocks) > json.MaxValues {
		t.Errorf("it gave %v after %d blocks", err, len(params.Blocks))
	}
}
