package external

import (
	"bytes"

	"taskhost/eventlog/json"
	"taskhost/host/rpc"
)

// maxFrameStarts is how many places in a line of stray output are tried as the start of a frame.
const maxFrameStarts = 8

// recoverFrame splits a line that starts with stray output, such as a banner or
// a terminal's bell or title, from the frame that it ends in. If there is none, frame is nil.
//
// Once the agent is initialized, a frame that follows a space is left alone. It is
// probably quoted in a line of the agent's log, and must not be acted on twice.
func recoverFrame(line []byte, initialized bool) (stray, frame []byte) {
	for at, tries := 0, 0; tries < maxFrameStarts; tries++ {
		next := bytes.Index(line[min(at+1, len(line)):], []byte(`{"`))
		if next < 0 {
			break
		}
		at += 1 + next
		var message struct {
			Version json.RawMessage `json:"jsonrpc"`
		}
		if quoted := initialized && line[at-1] == ' '; !quoted && rpc.Unmarshal(line[at:], &message) == nil && message.Version != nil {
			return line[:at], line[at:]
		}
	}
	return line, nil
}
