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
	e.wording = strings.ToLower(p.codes + message)
	e.Fault, e.Cause = fault(cmp.Or(status, p.status), e.wording)
	e.RetryAfter = waitInText(strings.ToLower(string(body)))
	if e.Fault == Overflow {
		e.Window, _ = numberAfter(e.wording, windowLeads)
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
		for _, name := range []string{"type", "code", "param"} {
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

// ContainsAny reports whether any of the phrases is in text.
func ContainsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func fault(status int, text string) (Fault, Cause) {
	has := func(phrases ...string) bool { return ContainsAny(text, phrases...) }
	const overloaded = 529
	switch {
	case status == http.StatusUnauthorized || has(badKeyPhrases...) ||
		status == http.StatusForbidden && has("key", "token", "auth", "forbidden"):
		return Auth, 0
	case has(unpaidPhrases...):
		return Failed, 0
	case has(overRateLimit):
		return Overflow, 0
	case status == http.StatusTooManyRequests:
		return Refused, Busy
	case has(overflowPhrases...):
		return Overflow, 0
	case has(imagePhrases...) && !has(toolPhrases...) && status <= http.StatusInternalServerError:
		return Attachment, 0
	case status == http.StatusRequestEntityTooLarge:
		return Overflow, 0
	case status == http.StatusBadGateway || status == http.StatusServiceUnavailable || status == overloaded ||
		status/100 != 4 && has(busyPhrases...):
		return Refused, Busy
	case status == http.StatusNotImplemented:
		return Failed, 0
	case status == http.StatusRequestTimeout || status >= http.StatusInternalServerError || status == 0 && has(glitchPhrases...):
		return Refused, Glitch
	}
	return Failed, 0
}

// numberAfter tries each lead in turn, and returns the first number that directly follows one in text.
func numberAfter(text string, leads []string) (int64, bool) {
	for _, lead := range leads {
		_, rest, _ := strings.Cut(text, lead)
		digits := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789,"))]
		if n, err := strconv.ParseInt(strings.ReplaceAll(digits, ",", ""), 10, 64); err == nil {
			return n, true
		}
	}
	return 0, false
}
