package event

// Delta is the next piece of a stream of text.
type Delta struct {
	Call string `json:"call,omitempty"` // the tool call, on a [ToolDelta]
	Text string `json:"text"`
}

// TextDelta is a piece of the reply, or of a shell turn's output.
type TextDelta Delta

// ThoughtDelta is a piece of the model's reasoning.
type ThoughtDelta Delta

// ToolDelta is a piece of a running tool's live output.
type ToolDelta Delta

// DeltaOf returns the delta in data, or nil if data is of another kind.
func DeltaOf(data Data) *Delta {
	switch d := data.(type) {
	case *TextDelta:
		return (*Delta)(d)
	case *ThoughtDelta:
		return (*Delta)(d)
	case *ToolDelta:
		return (*Delta)(d)
	}
	return nil
}

// NewDelta returns d as data of the given kind, or nil if that is no kind of delta.
func NewDelta(kind Kind, d Delta) Data {
	switch kind {
	case (*TextDelta).Kind(nil):
		return (*TextDelta)(&d)
	case (*ThoughtDelta).Kind(nil):
		return (*ThoughtDelta)(&d)
	case (*ToolDelta).Kind(nil):
		return (*ToolDelta)(&d)
	}
	return nil
}

// SameStream reports whether a and b are deltas of the same stream.
func SameStream(a, b Data) bool {
	x, y := DeltaOf(a), DeltaOf(b)
	return x != nil && y != nil && x.Call == y.Call && a.Kind() == b.Kind()
}
