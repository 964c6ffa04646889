package provider

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"taskhost/host/agent/model"
	"taskhost/host/config"
)

const (
	maxErrorBytes = 64 << 10
	maxRetryAfter = 24 * time.Hour
	// minSecret is the shortest key worth masking: a local server's "x" is in every message.
	minSecret = 8
)

// unreachable classifies a request that got no response. Once a connection was
// made the provider may have begun, so only a failure to connect is a refusal.
func unreachable(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return &model.Error{Fault: model.Refused, Message: "cannot connect: " + err.Error()}
	}
	return &model.Error{Message: "no reply: " + err.Error()}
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
	failure.RetryAfter = retryAfter(answer.Header, time.Now())
	return failure
}

func retryAfter(h http.Header, now time.Time) time.Duration {
	seconds, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64)
	seconds /= 1000
	if err != nil {
		seconds, _ = strconv.ParseFloat(h.Get("Retry-After"), 64)
		if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
			seconds = at.Sub(now).Seconds()
		}
	}
	if seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	return 0
}

// explain gives an error its place and its way out. The request is nil for a list of models.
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
