package secret

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

const (
	// shortSecret is the length below which nothing is masked, since it would turn up in ordinary text.
	shortSecret = 8
	// longSecret is the length from which a value is masked even if it reads like a word.
	longSecret = 16
)

// Words are the parts of a name that mark its value as secret.
var Words = []string{"password", "passwd", "passphrase", "secret", "token", "credential", "authorization", "cookie"}

var (
	// secretEndings mark a name as secret only when they end it.
	secretEndings = []string{"_key", "_keys", "apikey", "accesskey", "privatekey", "_pass", "_pwd", "_pw", "_pat", "_auth", "_salt"}
	// ordinaryEndings mark a setting that is about a secret, such as TOKEN_FILE, or is plainly none.
	ordinaryEndings = []string{
		"_name", "_file", "_path", "_dir", "_header", "_type", "_ttl", "_expiry", "_domain", "_host", "_model", "_version", "_beta",
		"_public_key", "_publishable_key", "_cache_key",
	}
	// tokenPrefixes start the tokens of well-known services.
	tokenPrefixes = []string{"sk-", "sk_live_", "rk_live_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-"}
)

// IsSecretName reports whether a field, variable, header or flag of this name holds a secret.
func IsSecretName(name string) bool {
	if strings.EqualFold(name, "key") || strings.HasSuffix(name, "Key") {
		return true
	}
	lower := strings.ToLower(name)
	return slices.ContainsFunc(Words, func(word string) bool { return strings.Contains(lower, word) }) || endsIn(name, secretEndings)
}

func endsIn(name string, endings []string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "-", "_")
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// With returns a mask that also hides these values, which are known to be
// secret. It leaves out placeholders such as "ollama" and "postgres", because
// they are also ordinary words.
func (m Mask) With(values ...string) Mask {
	for _, value := range values {
		value = strings.TrimSpace(value)
		if len(value) >= longSecret || len(value) >= shortSecret && !isWordOrNumber(value) {
			m = m.withValue(value)
		}
		// Files are shown line by line, so each line of a private key is a secret of its own.
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			if line != value && isRandom(line) {
				m = m.withValue(line)
			}
		}
	}
	return m
}

// WithNamed returns a mask that also hides what is secret in a variable or header.
func (m Mask) WithNamed(name, value string) Mask {
	switch {
	case isURL(value):
		return m.withURL(name, value)
	case len(value) > longSecret && slices.ContainsFunc(tokenPrefixes, func(p string) bool { return strings.HasPrefix(value, p) }):
		return m.With(value)
	case !IsSecretName(name) || endsIn(name, ordinaryEndings) || isPath(value):
		return m
	}
	// The secret in "Bearer TOKEN" also turns up without its scheme.
	if words := strings.Fields(value); len(words) == 2 {
		m = m.With(words[1])
	}
	return m.With(value)
}

// WithConfigured is [Mask.WithNamed] for the variables or headers that a person
// set for one program or provider. There a long value is a secret under any name.
func (m Mask) WithConfigured(values map[string]string) Mask {
	for name, value := range values {
		m = m.WithNamed(name, value)
		if len(value) >= longSecret && mayBeSecret(name, value) {
			m = m.With(value)
		}
	}
	return m
}

// withSetting is [Mask.WithNamed] for a line of a .env file. There a value that looks random is a secret under any name.
func (m Mask) withSetting(name, value string) Mask {
	if isRandom(value) && mayBeSecret(name, value) {
		m = m.With(value)
	}
	return m.WithNamed(name, value)
}

func mayBeSecret(name, value string) bool {
	return !endsIn(name, ordinaryEndings) && !isPath(value) && !isURL(value) && !strings.Contains(value, " ")
}

// withURL hides the credentials in a URL, and leaves its address readable.
func (m Mask) withURL(name, address string) Mask {
	_, rest, _ := strings.Cut(address, "://")
	rest, query, _ := strings.Cut(rest, "?")
	authority, path, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		user, password, _ := strings.Cut(authority[:at], ":")
		decoded, _ := url.PathUnescape(password)
		m = m.With(password, decoded)
		if isRandom(user) {
			m = m.With(user)
		}
	}
	for parameter := range strings.SplitSeq(query, "&") {
		key, value, _ := strings.Cut(parameter, "=")
		if IsSecretName(key) {
			m = m.With(value)
		}
	}
	// Whoever knows a webhook's path can post to it.
	if IsSecretName(name) || strings.Contains(strings.ToLower(name), "webhook") {
		for segment := range strings.SplitSeq(path, "/") {
			if isRandom(segment) {
				m = m.With(segment)
			}
		}
	}
	return m
}

func isURL(value string) bool {
	scheme, _, found := strings.Cut(value, "://")
	return found && !strings.ContainsAny(scheme, " \n\"")
}

// isPath reports whether a value is a path. A secret in base64 can start with a slash too,
// so a random value counts as a path only if its top folder exists.
func isPath(value string) bool {
	if rest, rooted := strings.CutPrefix(value, "/"); rooted {
		top, _, _ := strings.Cut(rest, "/")
		_, err := os.Lstat("/" + top)
		return err == nil || !isRandom(value)
	}
	return filepath.IsAbs(value) || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../") || strings.HasPrefix(value, "~/")
}

// isWordOrNumber reports whether a value is one word, perhaps with a capital first letter, or only digits.
func isWordOrNumber(value string) bool {
	all := func(text string, is func(rune) bool) bool { return strings.TrimFunc(text, is) == "" }
	return all(value, unicode.IsDigit) || all(value, unicode.IsUpper) || all(value, unicode.IsLetter) && all(value[1:], unicode.IsLower)
}

// isRandom reports whether a value has a long unbroken run of both letters and digits.
func isRandom(value string) bool {
	breaks := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return slices.ContainsFunc(strings.FieldsFunc(value, breaks), func(run string) bool {
		mixed := strings.ContainsFunc(run, unicode.IsLetter) && strings.ContainsFunc(run, unicode.IsDigit)
		return len(run) >= longSecret && mixed || len(run) >= 2*longSecret
	})
}
