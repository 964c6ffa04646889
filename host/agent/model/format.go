package model

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Format is one API. A request is its head and then its turns, which are the
// elements of the list that the head leaves open. All but Decode are pure.
type Format interface {
	Rules(*Request) Rules
	// Head writes the settings. unthought says that the model is in the midst of calls that it began without thinking.
	Head(w *Writer, r *Request, unthought bool)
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
