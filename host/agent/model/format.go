package model

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Format is one API.
type Format interface {
	// Encode returns the body of a request for a stream. It is pure.
	Encode(*Request) ([]byte, error)
	// Decode reads the response to a request, and passes each delta to emit as it arrives.
	Decode(r *Request, events *Events, emit func(Delta) error) (*Reply, error)
}

// tolerant replaces invalid UTF-8 and lets the later of two equal names win.
var tolerant = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Marshal encodes v for a provider. Raw JSON inside it comes out as from [Body.Value].
func Marshal(v any) ([]byte, error) { return json.Marshal(v, tolerant) }

// Unmarshal decodes what a provider sent.
func Unmarshal(text []byte, v any) error { return json.Unmarshal(text, v, tolerant) }
