package model

import "time"

// Fault is the kind of an [Error].
type Fault int

// The faults.
const (
	// Failed is any other: a bad request, or a stream that was cut, stalled or malformed.
	Failed Fault = iota
	// Refused means that the provider turned the request away before any output,
	// for now: no connection, 408, 429 or 5xx. Only this fault may be retried.
	Refused
	// Overflow means that the request does not fit the model's window.
	Overflow
	// Auth means that the key is missing or was not accepted.
	Auth
	// Attachment means that the provider will not take an image in the request.
	Attachment
)

// Error is a failed model request.
type Error struct {
	Fault Fault
	// Message is for a person: what failed, where, and what to do. It never holds the key.
	Message string
	Status  int // the HTTP status, if there was one
	// RetryAfter is how long the provider asked to wait, if it did.
	RetryAfter time.Duration
	// Window is the size of the model's window, if an Overflow stated it.
	Window int64
}

func (e *Error) Error() string { return e.Message }
