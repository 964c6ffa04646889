package rpc

import (
	"bytes"
	"errors"
	"fmt"

	"taskhost/eventlog/json"
)

// The error codes of JSON-RPC, and the one that ACP adds for a cancelled request.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603
	CodeCancelled      = -32800
)

// ErrClosed is wrapped by the error of every call or write that the end of the connection cut short.
var ErrClosed = errors.New("connection closed")

// ErrTooLong is wrapped by the error for a message of more than [MaxLine] bytes.
var ErrTooLong = fmt.Errorf("message is longer than %d MiB", MaxLine>>20)

// Error is a JSON-RPC error object.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// Errorf returns an [Error] with the given code.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// message is any incoming line.
type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Error  *Error          `json:"error"`
}

// decode reads a line. Every delta is a notification with its members in the
// usual order, so that form is recognised without reflection.
func (m *message) decode(line []byte) error {
	if rest, ok := bytes.CutPrefix(line, []byte(opening+`,"method":"`)); ok {
		method, rest, _ := bytes.Cut(rest, []byte(`"`))
		rest, ok = bytes.CutPrefix(rest, []byte(`,"params":`))
		params, closed := bytes.CutSuffix(rest, []byte("}"))
		if ok && closed && !bytes.Contains(method, []byte(`\`)) && json.Valid(params) {
			m.Method, m.Params = string(method), bytes.Clone(params)
			return nil
		}
	}
	var whole message // apart from m, which would otherwise escape
	err := Unmarshal(line, &whole)
	*m = whole
	return err
}

// Unmarshal decodes the parameters or the result of a call. Absent input leaves v as it is.
func Unmarshal(data []byte, v any) error {
	if len(data) == 0 {
		return nil
	}
	return json.Unmarshal(data, v)
}

// Appender is a value on a hot path that encodes itself, as compact JSON.
type Appender interface {
	AppendJSON(dst []byte) []byte
}

// appendMember finishes the message in dst with its last member.
func appendMember(dst []byte, name string, value any) ([]byte, error) {
	dst = append(append(append(dst, `,"`...), name...), `":`...)
	switch v := value.(type) {
	case nil:
		dst = append(dst, "{}"...)
	case Appender:
		dst = v.AppendJSON(dst)
	default:
		text, err := json.Marshal(v)
		if err != nil {
			return nil, err
		}
		dst = append(dst, text...)
	}
	return append(dst, "}\n"...), nil
}

const opening = `{"jsonrpc":"2.0"`

func appendRequest(dst, id []byte, method string, params any) ([]byte, error) {
	dst = append(dst, opening...)
	if id != nil {
		dst = append(append(dst, `,"id":`...), id...)
	}
	return appendMember(json.AppendString(append(dst, `,"method":`...), method), "params", params)
}

func appendResponse(dst, id []byte, result any, err error) []byte {
	dst = append(append(dst, opening+`,"id":`...), id...)
	if err == nil {
		var line []byte
		line, err = appendMember(dst, "result", result)
		if err == nil {
			return line
		}
	}
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Data != nil && !json.Valid(failure.Data) {
		failure = &Error{Code: CodeInternal, Message: err.Error()}
	}
	dst, _ = appendMember(dst, "error", failure) // its data was just checked
	return dst
}
