package external

import (
	"testing"

	"taskhost/host/rpc"
)

func FuzzRescueLosesNothingAndShortensTheLine(f *testing.F) {
	f.Add([]byte(`ready{"jsonrpc":"2.0","id":1,"result":{}}`), false)
	f.Add([]byte(`sent {"a":{"jsonrpc":"2.0"}}`), true)
	f.Fuzz(func(t *testing.T, line []byte, initialized bool) {
		stray, frame := recoverFrame(line, initialized)
		// A frame put back whole would be rescued for ever.
		if string(stray)+string(frame) != string(line) || len(frame) > 0 && (len(stray) == 0 || rpc.Unmarshal(frame, new(struct{})) != nil) {
			t.Errorf("%q became %q and %q", line, stray, frame)
		}
	})
}
