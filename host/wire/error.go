package wire

import (
	"errors"
	"fmt"
)

// Code classifies an [Error]. Codes are stable; messages are for people.
// A Code is itself an error, so errors.Is(err, wire.Conflict) tests for one.
type Code string

// The error codes.
const (
	Invalid        Code = "invalid"         // the request is malformed or makes no sense now
	TooLarge       Code = "too_large"       // past a stated limit
	NotFound       Code = "not_found"       // no such task, question, payload or handle
	Ambiguous      Code = "ambiguous"       // several tasks match a partial id
	Conflict       Code = "conflict"        // the receipt was used for other content, or the thing exists
	Deleted        Code = "deleted"         // the task was deleted
	Settled        Code = "settled"         // the question was answered or withdrawn first
	NotRunning     Code = "not_running"     // a steer required a running turn
	Overtaken      Code = "overtaken"       // a lookup reported the receipt as not admitted; send it again
	AuthRequired   Code = "auth_required"   // no model, key or login
	Unsupported    Code = "unsupported"     // the host or the agent lacks this
	Forbidden      Code = "forbidden"       // outside the connection's scopes
	Unpaired       Code = "unpaired"        // a device's credential or link is unknown, used, expired or revoked
	Incompatible   Code = "incompatible"    // no common protocol version, or another profile
	AccountChanged Code = "account_changed" // a logout or switch ended this connection's account
	ShuttingDown   Code = "shutting_down"   // the host is stopping
	Storage        Code = "storage"         // the log cannot be written
	Damaged        Code = "damaged"         // the task's log cannot be read
	Internal       Code = "internal"
)

func (c Code) Error() string { return string(c) }

// Error is a refusal by the host.
type Error struct {
	Code    Code
	Message string
}

// Errorf returns an [Error] with the given code.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }

// CodeOf returns the code of err, or [Internal] if it has none.
func CodeOf(err error) Code {
	if code, ok := errors.AsType[Code](err); ok {
		return code
	}
	return Internal
}

// ErrorData is the data member of a JSON-RPC error from the host.
type ErrorData struct {
	Code Code `json:"code"`
}
