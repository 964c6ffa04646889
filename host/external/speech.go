package external

import (
	"sync"
	"unicode/utf8"

	"taskhost/eventlog/event"
)

// maxDelta splits a whole message sent as one chunk, so that every client can take it.
const maxDelta = 64 << 10

// speech is the end of the agent's text or thought, which is held back while it
// may be the start of a secret. An agent reads files by itself, so it can quote
// a secret, and in as many chunks as it likes.
type speech struct {
	mu      sync.Mutex
	held    []byte
	thought bool
}

// say logs a chunk of the agent's text or thought. The caller holds the session's lock.
func (s *session) say(text string, thought bool) {
	mask := s.tools.Mask()
	s.speech.mu.Lock()
	defer s.speech.mu.Unlock()
	if thought != s.speech.thought {
		s.release(len(s.speech.held))
	}
	s.speech.thought = thought
	s.speech.held = append(s.speech.held, text...)
	if s.turn == nil {
		s.release(len(s.speech.held)) // no end of a turn would come to release the rest
	} else {
		s.release(mask.Settled(s.speech.held))
	}
}

// flushSpeech logs whatever is held back, before something else happens.
func (s *session) flushSpeech() {
	s.speech.mu.Lock()
	defer s.speech.mu.Unlock()
	s.release(len(s.speech.held))
}

// release logs the first n bytes that are held. The caller holds the speech's lock.
func (s *session) release(n int) {
	if n == 0 {
		return
	}
	text := string(s.tools.Mask().Bytes(s.speech.held[:n]))
	s.speech.held = append(s.speech.held[:0], s.speech.held[n:]...)
	for text != "" {
		var piece string
		piece, text = nextDelta(text)
		// If this fails the host ends the run.
		if s.speech.thought {
			_ = s.task.Emit(&event.ThoughtDelta{Text: piece})
		} else {
			_ = s.task.Emit(&event.TextDelta{Text: piece})
		}
	}
}

func nextDelta(text string) (piece, rest string) {
	n := min(len(text), maxDelta)
	for n < len(text) && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n], text[n:]
}

// refreshSecrets masks, in the log and the trace, what a tool call may have found in a .env file.
func (s *session) refreshSecrets(paths ...string) {
	s.tools.RefreshSecrets(paths...)
	s.trace.Hide(s.tools.Mask())
}
