package wire

import (
	"taskhost/eventlog/event"
	"taskhost/projections"
)

// The methods about comparisons, in which several engines get one prompt. Each
// lane is an ordinary task, and a comparison is named by any of its lanes.
var (
	// Compare starts every lane or none. The admission names the first lane.
	Compare       = Method[CompareRequest, Admission]{"comparison.start", Drive}
	GetComparison = Method[TaskRequest, Comparison]{"comparison.get", Observe}
	// Keep is [Land] for one lane. Once that has landed, the other lanes are
	// stopped and discarded. Repeating it finishes what a crash left undone.
	Keep = Method[LandRequest, Admission]{"comparison.keep", Drive}
)

// How many lanes a comparison has.
const (
	MinLanes = 2
	MaxLanes = 4
)

// CompareRequest starts a comparison. Without New.Worktree the lanes share one
// folder, so each must be the built-in engine in the mode read-only.
type CompareRequest struct {
	Receipt  event.ID      `json:"receipt"`
	New      NewTask       `json:"new,omitzero"`
	Blocks   []event.Block `json:"blocks"`             // as in [SendRequest]
	Mentions []string      `json:"mentions,omitempty"` // likewise
	Options  event.Options `json:"options,omitzero"`   // for every lane
	// Lanes holds each lane's own options, which override Options.
	Lanes []event.Options `json:"lanes"`
}

// ReceiptField implements [Once].
func (r *CompareRequest) ReceiptField() *event.ID { return &r.Receipt }

// Comparison describes the lanes that have not been deleted, in order.
type Comparison struct {
	Comparison event.ID           `json:"comparison"` // the receipt that started it
	Lanes      []projections.Lane `json:"lanes"`
}
