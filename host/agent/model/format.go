package model

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Format is one API. A request is a head followed by turns. The head ends inside
// an open JSON list, and the turns are that list's elements. Every method but Decode is pure.
type Format interface {
	Rules(*Request) Rules
	// Head writes the settings. begunWithoutThinking says that the model is in a loop of tool calls
	// whose first reply had no thinking.
	Head(w *Writer, r *Request, begunWithoutThinking bool)
	// Turn writes one entry of the conversation.
	Turn(*Writer, Turn)
	// Decode reads a response, and passes each delta to emit as it arrives.
	Decode(origin Origin, events *Events, emit func(Delta) error) (*Reply, error)
}

// tolerant replaces invalid UTF-8 and lets the later of two equal names win.
var tolerant = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Marshal encodes v for a provider. Raw JSON inside it comes out as from [Writer.Value].
func Marshal(v any) ([]byte, error) { return json.Marshal(v, tolerant) }

// Unmarshal decodes what a provider sent.
func Unmarshal(text []byte, v any) error { return json.Unmarshal(text, v, tolerant) }
