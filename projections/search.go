package projections

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
)

// Span is a piece of a search snippet.
type Span struct {
	Text  string `json:"text"`
	Match bool   `json:"match,omitempty"`
}

// Searchable returns the text by which a row can be found.
func (r Row) Searchable() string {
	switch {
	case r.Message != nil:
		return event.PlainText(r.Message.Blocks)
	case r.Type == RowText:
		return r.Text
	case r.Tool != nil:
		return r.Tool.Title + "\n" + inputText(r.Tool.Input) + "\n" + r.Text
	default:
		return ""
	}
}

// Quotable returns the text that a search quotes from a row. It leaves out
// a command's title, which only repeats the first line of the input.
func (r Row) Quotable() string {
	text := r.Searchable()
	title, rest, _ := strings.Cut(text, "\n")
	if r.Tool != nil && strings.HasPrefix(rest, strings.TrimSuffix(title, " …")+"\n") {
		return rest
	}
	return text
}

// word is a unit of search: a folded run of letters and digits, or one
// character of a script that is written without spaces.
type word struct {
	text       string
	start, end int
	alone      bool // it is one character of such a script
}

func words(text string, yield func(word) bool) {
	var folded []byte
	start, alone := 0, false
	flush := func(end int) bool {
		more := len(folded) == 0 || yield(word{string(folded), start, end, alone})
		folded = folded[:0]
		return more
	}
	for i, r := range text {
		if r > unicode.MaxASCII && unicode.Is(unicode.Mn, r) {
			continue
		}
		inWord := unicode.IsLetter(r) || unicode.IsNumber(r) || r > unicode.MaxASCII && unicode.IsMark(r)
		unspaced := r >= 0xe00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.So)
		if (alone || unspaced || !inWord) && !flush(i) {
			return
		}
		alone = unspaced
		if inWord || unspaced {
			if len(folded) == 0 {
				start = i
			}
			folded = appendFolded(folded, r)
		}
	}
	flush(len(text))
}

// appendFolded appends r in lower case and without accents.
func appendFolded(dst []byte, r rune) []byte {
	if r <= unicode.MaxASCII {
		return append(dst, byte(unicode.ToLower(r)))
	}
	for _, part := range norm.NFKD.String(string(r)) {
		if !unicode.Is(unicode.Mn, part) && (part > unicode.MaxASCII || unicode.IsLetter(part) || unicode.IsDigit(part)) {
			dst = append(dst, plainLetter(part)...)
		}
	}
	return dst
}

// plainLetter folds the case of r, and the strokes that Unicode does not count as accents.
func plainLetter(r rune) string {
	// By way of its capital, a final sigma becomes a sigma and a dotless i an i.
	r = unicode.ToLower(unicode.ToUpper(r))
	switch r {
	case 'ß':
		return "ss"
	case 'ł':
		return "l"
	case 'ø':
		return "o"
	case 'đ':
		return "d"
	case 'ħ':
		return "h"
	}
	return string(r)
}

// IndexText returns the words of text, folded and separated by spaces. They
// hold no ASCII punctuation.
func IndexText(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	words(text, func(w word) bool {
		b.WriteString(w.text)
		b.WriteByte(' ')
		return true
	})
	return b.String()
}

// Query is a search: phrases that must all occur.
type Query []Phrase

// Phrase is words that must occur one after another.
type Phrase struct {
	Words []string
	// Prefix lets the last word match the start of a longer one.
	Prefix bool
}

// shortestPrefix keeps a letter or two from matching most of the index.
const shortestPrefix = 3

// ParseQuery makes a phrase of each stretch of text between spaces, so
// "foo-bar" finds foo followed by bar.
func ParseQuery(text string) Query {
	var q Query
	for field := range strings.FieldsSeq(text) {
		var p Phrase
		words(field, func(w word) bool {
			p = Phrase{append(p.Words, w.text), w.end == len(field) && !w.alone && utf8.RuneCountInString(w.text) >= shortestPrefix}
			return true
		})
		if len(p.Words) > 0 {
			q = append(q, p)
		}
	}
	return q
}

// The bytes of context in a snippet, before the first match and in all.
const snippetLead, snippetLength = 50, 180

// Snippet returns the part of text around the first match, on one line.
func (q Query) Snippet(text string) []Span {
	var seen []word
	var marks [][2]int
	words(text, func(w word) bool {
		seen = append(seen, w)
		if start, ok := q.endsAt(seen); ok {
			if n := len(marks); n > 0 && start <= marks[n-1][1] {
				marks[n-1][1] = w.end
			} else {
				marks = append(marks, [2]int{start, w.end})
			}
		}
		return len(marks) == 0 || w.end < marks[0][0]+snippetLength-snippetLead
	})
	from := 0
	if len(marks) > 0 {
		from = max(0, marks[0][0]-snippetLead)
	}
	to := min(len(text), from+snippetLength)
	var spans []Span
	add := func(text string, match bool) {
		text = oneLine(text)
		if text != "" {
			spans = append(spans, Span{text, match})
		}
	}
	lead, trail := "", ""
	if from > 0 {
		lead = "…"
	}
	for _, m := range marks {
		m[1] = min(m[1], m[0]+snippetLength) // a word can be as long as its text
		add(lead+text[from:m[0]], false)
		add(text[m[0]:m[1]], true)
		from, to, lead = m[1], max(to, m[1]), ""
	}
	if to < len(text) {
		trail = "…"
	}
	add(text[from:to]+trail, false)
	return spans
}

// Matches reports whether text holds every phrase of the query.
func (q Query) Matches(text string) bool {
	missing := slices.Clone(q)
	var seen []word
	words(text, func(w word) bool {
		seen = append(seen, w)
		missing = slices.DeleteFunc(missing, func(p Phrase) bool {
			_, found := Query{p}.endsAt(seen)
			return found
		})
		return len(missing) > 0
	})
	return len(missing) == 0
}

// endsAt reports whether the last of the words seen ends a phrase, and where in the text that phrase starts.
func (q Query) endsAt(seen []word) (int, bool) {
next:
	for _, phrase := range q {
		if len(phrase.Words) > len(seen) {
			continue
		}
		tail := seen[len(seen)-len(phrase.Words):]
		for i, want := range phrase.Words {
			if tail[i].text != want && (!phrase.Prefix || i < len(tail)-1 || !strings.HasPrefix(tail[i].text, want)) {
				continue next
			}
		}
		return tail[0].start, true
	}
	return 0, false
}

// oneLine turns each run of white space into a space, and drops characters cut in half.
func oneLine(text string) string {
	space := false
	return strings.Map(func(r rune) rune {
		was := space
		space = unicode.IsSpace(r)
		switch {
		case space && was:
			return -1
		case space:
			return ' '
		}
		return r
	}, strings.ToValidUTF8(text, ""))
}

// inputText returns a tool's arguments with JSON's escapes undone, so that
// the n of \n does not join the next word.
func inputText(input string) string {
	var args any
	if json.UnmarshalLimited([]byte(input), &args) != nil {
		return input
	}
	var b strings.Builder
	var walk func(any)
	walk = func(v any) {
		switch v := v.(type) {
		case string:
			b.WriteString(v + "\n")
		case []any:
			for _, item := range v {
				walk(item)
			}
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(v)) {
				walk(v[key])
			}
		}
	}
	walk(args)
	return b.String()
}
