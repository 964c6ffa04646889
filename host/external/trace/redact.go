package trace

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"taskhost/eventlog/json"
)

// Mask stands in for a secret.
const Mask = "[redacted]"

const (
	// minSecret keeps a placeholder key such as "test" from masking ordinary words.
	minSecret = 8
	maxString = 4 << 10
)

// Secrets is a set of values to hide, longest first so that none hides part of another.
type Secrets []string

// With returns s and these values.
func (s Secrets) With(values ...string) Secrets {
	s = slices.Clone(s)
	for _, value := range values {
		value = strings.TrimSpace(value)
		if len(value) >= minSecret && !slices.Contains(s, value) {
			s = append(s, value)
		}
	}
	slices.SortFunc(s, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return s
}

// WithNamed returns s and the value of a variable or header, if its name says that it is secret.
func (s Secrets) WithNamed(name, value string) Secrets {
	if !sensitive(name) {
		return s
	}
	_, afterScheme, _ := strings.Cut(value, " ")
	return s.With(value, afterScheme)
}

// WithConfigured is [Secrets.WithNamed] for what a person set for one program.
// There a long value that is no path or URL is a secret under any name.
func (s Secrets) WithConfigured(values map[string]string) Secrets {
	for name, value := range values {
		s = s.WithNamed(name, value)
		if len(value) >= 2*minSecret && !filepath.IsAbs(value) && !strings.Contains(value, "://") {
			s = s.With(value)
		}
	}
	return s
}

// Hide masks the known values in text.
func (s Secrets) Hide(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, Mask)
	}
	return text
}

// Redact masks the known values in text and whatever else looks like a credential.
func (s Secrets) Redact(text string) string {
	text = s.Hide(text)
	lower := strings.ToLower(text)
	for _, shape := range shapes() {
		if slices.ContainsFunc(shape.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			text = shape.pattern.ReplaceAllString(text, "${1}"+Mask+"${2}")
		}
	}
	return text
}

// shape is what a credential looks like in text. The pattern's groups are kept,
// and the pattern is tried only on text that holds a hint.
type shape struct {
	hints   []string
	pattern *regexp.Regexp
}

var secretWords = []string{"password", "passwd", "passphrase", "secret", "token", "credential", "authorization", "cookie"}

var shapes = sync.OnceValue(func() []shape {
	named := `(?:` + strings.Join(secretWords, "|") + `|[_-]key|apikey)`
	return []shape{
		{[]string{"bearer ", "basic "}, regexp.MustCompile(`\b((?:[Bb]earer|Basic) +)[\w.~+/=-]{8,}`)},
		{append([]string{"key"}, secretWords...), regexp.MustCompile(
			`(?i)(` + named + `\\?["']?[ \t]*[=:][ \t]*|--[\w-]*` + named + ` +)(?:\\?"[^"\n]*"|'[^'\n]*'|[^\s"',;&]+)`)},
		{[]string{"@"}, regexp.MustCompile(`(://[^\s/:@]*:)[^\s/@]+(@)`)},
		{[]string{"sk-", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "xox", "akia", "aiza", "eyj"}, regexp.MustCompile(
			`()\b(?:sk-|gh[posu]_|github_pat_|xox[a-z]-|AKIA|AIza|eyJ[\w-]{8,}\.)[\w.-]{16,}`)},
		{[]string{"private key"}, regexp.MustCompile(`(BEGIN [A-Z ]*PRIVATE KEY-----)[^-]+`)},
	}
})

// sensitive reports whether a field, variable, header or flag of this name holds a secret.
func sensitive(name string) bool {
	if strings.EqualFold(name, "key") || strings.HasSuffix(name, "Key") {
		return true
	}
	name = strings.ToLower(name)
	return slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(name, word) }) ||
		slices.ContainsFunc([]string{"_key", "-key", "apikey", "accesskey", "privatekey"}, func(end string) bool {
			return strings.HasSuffix(name, end)
		})
}

// frame returns a JSON text with its secrets masked and its long strings cut.
func (s Secrets) frame(line []byte) (json.RawMessage, error) {
	var value any
	if err := json.UnmarshalExact(line, &value); err != nil {
		return nil, err
	}
	return json.Marshal(s.value(value, false))
}

// value redacts v. Inside an environment, a list of headers or an MCP server,
// whose arguments or URL may be its credential, every value but a name is secret.
func (s Secrets) value(v any, private bool) any {
	switch v := v.(type) {
	case string:
		if private {
			return Mask
		}
		return s.text(v)
	case []any:
		flag := false
		for i, item := range v {
			v[i] = s.value(item, private || flag)
			word, _ := item.(string)
			flag = strings.HasPrefix(word, "-") && !strings.ContainsAny(word, "= ") && sensitive(word)
		}
	case map[string]any:
		return s.object(v, private)
	}
	return v
}

func (s Secrets) object(fields map[string]any, private bool) map[string]any {
	name, pair := fields["name"].(string)
	redacted := make(map[string]any, len(fields))
	for key, field := range fields {
		_, number := field.(json.Number)
		switch {
		case pair && key == "name":
			field = s.text(name)
		case number && strings.HasSuffix(strings.ToLower(key), "tokens"): // a count
		case sensitive(key), pair && key == "value" && (private || sensitive(name)):
			field = Mask
		default:
			field = s.value(field, private || key == "env" || key == "headers" || key == "mcpServers")
		}
		redacted[s.text(key)] = field
	}
	return redacted
}

// text hides known values before it cuts, so that no piece of one is left.
func (s Secrets) text(text string) string {
	if len(text) <= maxString {
		return s.Redact(text)
	}
	text = s.Hide(text)
	kept := min(len(text), maxString)
	return fmt.Sprintf("%s… (%d more bytes)", s.Redact(strings.ToValidUTF8(text[:kept], "")), len(text)-kept)
}
