package model

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// maxMessage limits how much of a provider's error is repeated.
const maxMessage = 2000

// Classify reads a provider's error. The status is zero for one inside a stream.
// Providers share no error codes, so most of this goes by their wording.
func Classify(status int, body []byte) *Error {
	var value any
	if Unmarshal(body, &value) != nil {
		value = string(body)
	}
	var p problem
	p.read(value)
	message := strings.Join(strings.Fields(cmp.Or(p.message, string(body))), " ")
	if strings.HasPrefix(message, "<") {
		message = "" // a gateway's page
	}
	message = strings.ToValidUTF8(message[:min(len(message), maxMessage)], "")
	e := &Error{Status: status, Message: cmp.Or(message, http.StatusText(status), "an error with no message")}
	text := strings.ToLower(p.codes + message)
	e.Fault = fault(cmp.Or(status, p.status), text)
	if e.Fault == Overflow {
		e.Window = window(text)
	}
	return e
}

// problem is an error body, however it was nested.
type problem struct {
	message, codes string
	status         int
}

func (p *problem) read(value any) {
	switch v := value.(type) {
	case string:
		p.message = cmp.Or(p.message, v)
	case []any:
		if len(v) > 0 {
			p.read(v[0])
		}
	case map[string]any:
		for _, name := range []string{"error", "message", "detail", "msg"} {
			p.read(v[name])
		}
		for _, name := range []string{"type", "code"} {
			if code, ok := v[name].(string); ok {
				p.codes += code + " "
			}
		}
		if status, ok := v["code"].(float64); ok {
			p.status = int(status)
		}
		// A gateway's own message says only that the provider behind it failed.
		if metadata, ok := v["metadata"].(map[string]any); ok && metadata["raw"] != nil {
			p.message += fmt.Sprint(": ", metadata["raw"])
		}
	}
}

func fault(status int, text string) Fault {
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
	}
	switch {
	case status == http.StatusUnauthorized || has("authentication_error", "invalid_api_key", "api key not valid") ||
		status == http.StatusForbidden && has("key", "token", "auth", "forbidden"):
		return Auth
	case has("insufficient_quota", "billing_error"):
		return Failed // waiting does not help
	case status == http.StatusTooManyRequests:
		return Refused
	case has("context_length_exceeded", "exceed_context_size", "context length", "context window", "context size", "context limit",
		"prompt is too long", "input is too long", "maximum prompt length", "maximum model length", "model token limit",
		"input token count", "reduce the length"):
		return Overflow
	case has("image", "multimodal", "multi-modal", "mmproj") && status <= http.StatusInternalServerError:
		return Attachment
	case status == http.StatusRequestEntityTooLarge:
		return Overflow
	case status == http.StatusRequestTimeout || status >= http.StatusInternalServerError ||
		status == 0 && has("overloaded", "rate_limit", "server_error", "api_error", "timeout_error"):
		return Refused
	}
	return Failed
}

// window finds the size of the window in the words of an overflow, or returns 0.
func window(text string) int64 {
	for _, lead := range []string{
		"maximum context length is ", "context size (", "tokens > ", "maximum prompt length is ",
		"maximum model length of ", "context length is only ", "token limit: ", "tokens allowed (",
	} {
		if _, rest, found := strings.Cut(text, lead); found {
			n, _ := strconv.ParseInt(rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))], 10, 64)
			return n
		}
	}
	return 0
}
