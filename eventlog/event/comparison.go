package event

// ComparisonStarted makes a task one lane of a comparison, in which several
// engines get the same prompt. Every lane logs it, and all in one commit.
type ComparisonStarted struct {
	Comparison ID   `json:"comparison"` // the receipt of the admission
	Lanes      []ID `json:"lanes"`      // the tasks, this one among them
}
