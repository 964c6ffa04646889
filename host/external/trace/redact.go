package trace

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"taskhost/eventlog/json"
	"taskhost/host/secret"
)

// Mask stands in for a secret.
const Mask = "[redacted]"

const maxString = 4 << 10

// Redact masks the known values in text and whatever else looks like a credential.
func Redact(known secret.Mask, text string) string {
	text = known.Replace(text, Mask)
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

var shapes = sync.OnceValue(func() []shape {
	named := `(?:` + strings.Join(secret.Words, "|") + `|[_-]key|apikey)`
	return []shape{
		{[]string{"bearer ", "basic "}, regexp.MustCompile(`\b((?:[Bb]earer|Basic) +)[\w.~+/=-]{8,}`)},
		{append([]string{"key"}, secret.Words...), regexp.MustCompile(
			`(?i)(` + named + `\\?["']?[ \t]*[=:][ \t]*|--[\w-]*` + named + ` +)(?:\\?"[^"\n]*"|'[^'\n]*'|[^\s"',;&]+)`)},
		{[]string{"@"}, regexp.MustCompile(`(://[^\s/:@]*:)[^\s/@]+(@)`)},
		{[]string{"sk-", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "xox", "akia", "aiza", "eyj"}, regexp.MustCompile(
			`()\b(?:sk-|gh[posu]_|github_pat_|xox[a-z]-|AKIA|AIza|eyJ[\w-]{8,}\.)[\w.-]{16,}`)},
		{[]string{"private key"}, regexp.MustCompile(`(BEGIN [A-Z ]*PRIVATE KEY-----)[^-]+`)},
	}
})

// redactor cleans frames of the known secrets, and of whatever else looks like one.
type redactor struct{ known secret.Mask }

// frame returns a JSON text with its secrets masked and its long strings cut.
func (s redactor) frame(line []byte) (json.RawMessage, error) {
	var value any
	if err := json.UnmarshalExact(line, &value); err != nil {
		return nil, err
	}
	return json.Marshal(s.value(value, false))
}

// value redacts v. Inside an environment, a list of headers or an MCP server,
// whose arguments or URL may be its credential, every value but a name is secret.
func (s redactor) value(v any, private bool) any {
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
			flag = strings.HasPrefix(word, "-") && !strings.ContainsAny(word, "= ") && secret.IsSecretName(word)
		}
	case map[string]any:
		return s.object(v, private)
	}
	return v
}

func (s redactor) object(fields map[string]any, private bool) map[string]any {
	name, pair := fields["name"].(string)
	redacted := make(map[string]any, len(fields))
	for key, field := range fields {
		_, number := field.(json.Number)
		switch {
		case pair && key == "name":
			field = s.text(name)
		case key == "oldText" || key == "newText":
			field = "[in the log]" // which leaves out what it may not show of a file outside the fence
		case number && strings.HasSuffix(strings.ToLower(key), "tokens"): // a count
		case secret.IsSecretName(key), pair && key == "value" && (private || secret.IsSecretName(name)):
			field = Mask
		default:
			field = s.value(field, private || key == "env" || key == "headers" || key == "mcpServers")
		}
		redacted[s.text(key)] = field
	}
	return redacted
}

// text hides known values before it cuts, so that no piece of one is left.
func (s redactor) text(text string) string {
	if len(text) <= maxString {
		return Redact(s.known, text)
	}
	text = s.known.Replace(text, Mask)
	kept := min(len(text), maxString)
	return fmt.Sprintf("%s… (%d more bytes)", Redact(s.known, strings.ToValidUTF8(text[:kept], "")), len(text)-kept)
}
