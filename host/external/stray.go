package external

import (
	"bufio"
	"bytes"

	"taskhost/eventlog/json"
	"taskhost/host/rpc"
)

// maxFrameStarts is how many places in a line of stray output are tried as the start of a frame.
const maxFrameStarts = 8

// lineReader never reads past the end of a line, so that part of the last one can be put back.
type lineReader struct {
	in   *bufio.Reader
	back bytes.Buffer
}

func (l *lineReader) Read(p []byte) (int, error) {
	if l.back.Len() > 0 {
		return l.back.Read(p)
	}
	if _, err := l.in.Peek(1); err != nil {
		return 0, err
	}
	waiting, _ := l.in.Peek(min(len(p), l.in.Buffered()))
	if end := bytes.IndexByte(waiting, '\n'); end >= 0 {
		p = p[:end+1]
	}
	return l.in.Read(p)
}

// recoverFrame handles a line that starts with stray output, such as a banner or
// a terminal's bell or title. If the line ends in a frame, that is put back to be
// read next, and the stray part is returned.
//
// Once the agent is initialized, a frame that follows a space is left alone. It is
// probably quoted in a line of the agent's log, and must not be acted on twice.
func (l *lineReader) recoverFrame(line []byte, initialized bool) (stray []byte) {
	for at, tries := 0, 0; tries < maxFrameStarts; tries++ {
		next := bytes.Index(line[min(at+1, len(line)):], []byte(`{"`))
		if next < 0 {
			break
		}
		at += 1 + next
		var frame struct {
			Version json.RawMessage `json:"jsonrpc"`
		}
		if quoted := initialized && line[at-1] == ' '; !quoted && rpc.Unmarshal(line[at:], &frame) == nil && frame.Version != nil {
			l.back.Write(line[at:])
			l.back.WriteByte('\n')
			return line[:at]
		}
	}
	return line
}
