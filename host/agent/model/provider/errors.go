package provider

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"taskhost/host/agent/model"
	"taskhost/host/config"
)

const (
	maxErrorBytes = 64 << 10
	// minSecret is the shortest key worth masking: a local server's "x" is in every message.
	minSecret = 8
)

// unreachable classifies a request that got no response. A network's faults may pass; a bad certificate or URL will not.
func unreachable(err error) *model.Error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	failure := &model.Error{Message: "no reply: " + err.Error()}
	op, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case isNetwork && (op.Op == "dial" || op.Op == "proxyconnect"):
		failure.Fault, failure.Cause, failure.Message = model.Refused, model.Offline, "cannot connect: "+err.Error()
	case isNetwork && op.Op == "remote error": // The server turned the TLS handshake down.
	case isNetwork || os.IsTimeout(err) || errors.Is(err, errStalled) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		failure.Fault = model.Refused
	case model.ContainsAny(err.Error(), "http2: ", "stream error", "server closed"): // net/http exports no types for these.
		failure.Fault = model.Refused
	}
	return failure
}

// refusal classifies a response that is not a success.
func refusal(answer *http.Response, body io.Reader) error {
	if to, err := answer.Location(); err == nil && answer.StatusCode/100 == 3 {
		return &model.Error{
			Status:  answer.StatusCode,
			Message: fmt.Sprintf("redirected to %s, where the key is not sent; if that is right, make it the provider's URL", shown(to.String())),
		}
	}
	text, _ := io.ReadAll(io.LimitReader(body, maxErrorBytes)) // the status says enough by itself
	failure := model.Classify(answer.StatusCode, text)
	if failure.Fault == model.Refused && answer.Header.Get("X-Should-Retry") == "false" {
		failure.Fault = model.Failed
	}
	failure.RetryAfter = cmp.Or(model.WaitInHeaders(answer.Header, time.Now()), failure.RetryAfter)
	return failure
}

// explain adds to an error which server it came from and what to do about it. The request is nil for a list of models.
func explain(err error, e config.Endpoint, r *model.Body) *model.Error {
	failure, ok := errors.AsType[*model.Error](err)
	if !ok {
		failure = &model.Error{Message: err.Error()}
	}
	if failure.Fault == model.Attachment && (r == nil || !r.HasImages()) {
		failure.Fault = model.Failed
		if failure.Status >= http.StatusInternalServerError {
			failure.Fault = model.Refused
		}
	}
	subject, advice := e.Provider, ""
	if r != nil {
		subject = r.Model
	}
	subject += " at " + shown(e.URL)
	if failure.Status != 0 {
		subject += fmt.Sprintf(" answered %d", failure.Status)
	}
	switch {
	case failure.Fault == model.Auth && r != nil:
		advice = keyAdvice(e)
	case failure.Status == http.StatusNotFound && e.Format != config.Messages && !strings.Contains(e.URL, "/v1"):
		advice = "; such a URL usually ends in /v1"
	}
	message := strings.TrimSuffix(failure.Message, ".") + advice
	if len(e.Key) >= minSecret {
		message = strings.ReplaceAll(message, e.Key, "[key]")
	}
	failure.Message = strings.ToValidUTF8(subject+": "+message, "\ufffd")
	return failure
}

func keyAdvice(e config.Endpoint) string {
	return fmt.Sprintf("; check the key in the environment, or store one with `taskhost login %s`", e.Provider)
}

// shown returns a URL without the parts that may be secret.
func shown(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "an invalid URL"
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}
