package model

import (
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// maxStatedWait bounds a wait that a provider states, so that an absurd one cannot overflow.
const maxStatedWait = 365 * 24 * time.Hour

// WaitInHeaders returns how long a response's headers ask to wait, or 0.
func WaitInHeaders(h http.Header, now time.Time) time.Duration {
	for _, name := range []string{"Retry-After-Ms", "X-Ms-Retry-After-Ms"} {
		if ms, err := strconv.ParseFloat(h.Get(name), 64); err == nil {
			return seconds(ms / 1000)
		}
	}
	if value := h.Get("Retry-After"); value != "" {
		return timeUntil(value, now)
	}
	// Each of a provider's limits has a header for what remains of it and one for when it resets.
	var longest time.Duration
	for name := range h {
		if strings.Contains(name, "Ratelimit") && strings.Contains(name, "Reset") && h.Get(strings.Replace(name, "Reset", "Remaining", 1)) == "0" {
			longest = max(longest, timeUntil(h.Get(name), now))
		}
	}
	return longest
}

// timeUntil reads a header that holds a date, a Unix time in seconds or milliseconds, a number of seconds, or a duration.
func timeUntil(value string, now time.Time) time.Duration {
	for _, layout := range []string{http.TimeFormat, time.RFC3339} {
		if at, err := time.Parse(layout, value); err == nil {
			return seconds(at.Sub(now).Seconds())
		}
	}
	switch n, _ := strconv.ParseFloat(value, 64); {
	case n > 1e12:
		return seconds(n/1000 - float64(now.Unix()))
	case n > 1e9:
		return seconds(n - float64(now.Unix()))
	}
	return leadingDuration(value)
}

// waitInText returns the wait that the body of an error states, or 0. The text is in lower case.
func waitInText(text string) time.Duration {
	for _, lead := range waitLeads {
		_, rest, _ := strings.Cut(text, lead)
		if wait := leadingDuration(strings.TrimLeft(rest, `" `)); wait > 0 {
			return wait
		}
	}
	return 0
}

// leadingDuration reads the start of text as "1m30.5s", "976ms", "20 seconds", "2 minutes" or a bare number of seconds.
func leadingDuration(text string) time.Duration {
	words := strings.FieldsFunc(text[:min(len(text), 64)], func(r rune) bool { return r != '.' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	words = append(words, "", "")
	amount, unit := strings.TrimRight(words[0], "."), words[1]
	if duration, err := time.ParseDuration(amount); err == nil {
		return seconds(duration.Seconds())
	}
	n, _ := strconv.ParseFloat(amount, 64)
	for prefix, size := range map[string]float64{"ms": 0.001, "milli": 0.001, "min": 60, "hour": 3600, "day": 86400} {
		if strings.HasPrefix(unit, prefix) {
			return seconds(n * size)
		}
	}
	return seconds(n)
}

func seconds(n float64) time.Duration {
	if n > 0 {
		return time.Duration(min(n, maxStatedWait.Seconds()) * float64(time.Second))
	}
	return 0
}
