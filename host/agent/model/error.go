package model

import (
	"strings"
	"time"
)

// Fault is the kind of an [Error].
type Fault int

// The faults.
const (
	// Failed is any fault that trying again would not mend, such as a bad request.
	Failed Fault = iota
	// Refused means that the provider gave no output, for a reason that may pass.
	// Only after this fault may the same request be sent again.
	Refused
	// Broken means that the reply began and did not end: it was cut off, stalled or turned into an error.
	Broken
	// Overflow means that the request does not fit the model's window.
	Overflow
	// Auth means that the key is missing or was not accepted.
	Auth
	// Attachment means that the provider will not take an image in the request.
	Attachment
)

// Cause says why a request was [Refused], which decides how long it is worth trying.
type Cause int

// The causes.
const (
	// Glitch is a server's error or a dropped connection. The request itself may be what sets it off.
	Glitch Cause = iota
	// Busy is an overload or a rate limit.
	Busy
	// Offline means that no connection could be made.
	Offline
)

// Error is a failed model request.
type Error struct {
	Fault Fault
	Cause Cause
	// Message is for a person: what failed, where, and what to do. It never holds the key.
	Message string
	Status  int // the HTTP status, if there was one
	// RetryAfter is how long the provider asked to wait, if it did.
	RetryAfter time.Duration
	// Window is the size of the model's window, if an Overflow stated it.
	Window int64

	// wording is the provider's own codes and message, in lower case.
	wording string
}

func (e *Error) Error() string { return e.Message }

// Remedies lists the changes that the error's wording calls for in a request that was sent with these settings.
func (e *Error) Remedies(sent Params) (suited []Remedy) {
	if e.Fault == Broken || e.Fault == Auth || e.Fault == Overflow || e.Cause != Glitch {
		return nil
	}
	for _, remedy := range remedies {
		if ContainsAny(e.wording, remedy.phrases...) && (remedy.suits == nil || remedy.suits(&sent)) {
			suited = append(suited, remedy)
		}
	}
	return suited
}

// BlamedTools reports whether the error is a refusal of the tools that the request offered. If so, it returns
// either how many tools the provider takes at most, or the tools that may be at fault: one, or all of them.
func (e *Error) BlamedTools(offered []Tool) (blamed []Tool, most int, ok bool) {
	if e.Fault != Failed && e.Fault != Refused || e.Cause != Glitch || !ContainsAny(e.wording, toolPhrases...) {
		return nil, 0, false
	}
	index, indexed := numberAfter(e.wording, toolIndexLeads)
	if limit, stated := numberAfter(e.wording, toolLimitLeads); stated && !indexed {
		return nil, int(limit), true
	}
	longest := -1 // One tool's name may be the start of another's.
	for i, tool := range offered {
		// A built-in tool's name is an ordinary word, so only an index can blame it.
		named := strings.Contains(tool.Name, "__") && strings.Contains(e.wording, strings.ToLower(tool.Name))
		if named && (longest < 0 || len(tool.Name) > len(offered[longest].Name)) {
			longest = i
		}
	}
	switch {
	case longest >= 0:
		return offered[longest : longest+1], 0, true
	case indexed && index < int64(len(offered)):
		return offered[index : index+1], 0, true
	}
	return offered, 0, true
}
