package guide

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// splitFrontMatter separates a Markdown file's front matter from the rest. Each line of front begins with a newline.
func splitFrontMatter(text string) (front, body string) {
	rest, opened := strings.CutPrefix(text, "---")
	front, body, closed := strings.Cut(rest, "\n---")
	if !opened || !closed {
		return "", text
	}
	return front, strings.TrimSpace(body)
}

// field returns the value of a key in front matter, as one line. It goes by indentation alone,
// because descriptions in the wild hold unquoted colons, which a YAML parser refuses.
func field(front, key string) string {
	_, rest, _ := strings.Cut(front, "\n"+key+":")
	first, rest, _ := strings.Cut(rest, "\n")
	words := strings.Fields(first)
	if len(words) == 1 && strings.Trim(words[0], "|>+-") == "" {
		words = nil
	}
	for line := range strings.Lines(rest) {
		if !strings.ContainsAny(line[:1], " \t\n") {
			break
		}
		words = append(words, strings.Fields(line)...)
	}
	value := strings.Join(words, " ")
	if n := len(value); n >= 2 && value[0] == value[n-1] && strings.ContainsAny(value[:1], `"'`) {
		value = value[1 : n-1]
	}
	return clip(value)
}

func clip(text string) string {
	runes := []rune(text)
	return string(runes[:min(len(runes), maxDescription)])
}

// isYAML reports whether a value, less any comment, is one of these words.
func isYAML(value string, words ...string) bool {
	value, _, _ = strings.Cut(value, " #")
	return slices.Contains(words, strings.ToLower(value))
}

// fillIn replaces $ARGUMENTS by all the arguments, and $ARGUMENTS[N] or $N by one of them, counted from 0.
// A number with no argument, such as a price, stays as it is.
func fillIn(text, arguments string) string {
	var pairs []string
	const digits = 10
	for i, word := range SplitArguments(arguments) {
		pairs = append(pairs, "$ARGUMENTS["+strconv.Itoa(i)+"]", word)
		if i < digits {
			short := "$" + strconv.Itoa(i)
			for next := range digits { // $10 is not $1 and a zero.
				pairs = append(pairs, short+strconv.Itoa(next), short+strconv.Itoa(next))
			}
			pairs = append(pairs, short, word)
		}
	}
	return strings.NewReplacer(append(pairs, "$ARGUMENTS", arguments)...).Replace(text)
}

// SplitArguments splits what follows a slash command into words. Quotes around some words keep them together.
func SplitArguments(text string) (words []string) {
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		if quote := text[:1]; quote == `"` || quote == "'" {
			if quoted, rest, closed := strings.Cut(text[1:], quote); closed {
				words, text = append(words, quoted), rest
				continue
			}
		}
		end := strings.IndexFunc(text, unicode.IsSpace)
		if end < 0 {
			end = len(text)
		}
		words, text = append(words, text[:end]), text[end:]
	}
	return words
}
