// Package syntax finds the comments, strings, numbers and keywords in code, a
// line at a time, so that a streaming reply can be coloured.
//
// It is no parser, and a mistake costs only a colour. Chroma would do better,
// but it builds its tables as it is initialized, which every command would pay for.
package syntax

import "strings"

// Kind is what a piece of code is.
type Kind string

// The kinds of token.
const (
	Plain   Kind = ""
	Comment Kind = "comment"
	String  Kind = "string"
	Number  Kind = "number"
	Keyword Kind = "keyword"
	Added   Kind = "added"   // a line of a diff
	Removed Kind = "removed" // a line of a diff
)

// Token is a piece of a line. The tokens of a line add up to the line.
type Token struct {
	Kind Kind
	Text string
}

// Lexer reads the lines of one piece of code in order. A copy is independent.
// The zero Lexer finds only plain text.
type Lexer struct {
	language *language
	open     *delimited // the comment or string that the last line ended in
}

// For returns a lexer for a language, given by its name or its files' extension.
func For(name string) Lexer {
	name = strings.ToLower(name)
	for i := range languages {
		if hasWord(languages[i].names, name) {
			return Lexer{language: &languages[i]}
		}
	}
	return Lexer{}
}

// Line splits the next line, which has no newline.
func (l *Lexer) Line(line string) (tokens []Token) {
	switch {
	case l.language == nil:
		return []Token{{Plain, line}}
	case l.language.diff:
		return []Token{{diffKind(line), line}}
	}
	for at := 0; at < len(line); {
		kind, size := l.next(line, at)
		if last := len(tokens) - 1; last >= 0 && tokens[last].Kind == kind {
			tokens[last].Text = line[at-len(tokens[last].Text) : at+size]
		} else {
			tokens = append(tokens, Token{kind, line[at : at+size]})
		}
		at += size
	}
	return tokens
}

func diffKind(line string) Kind {
	switch {
	case strings.HasPrefix(line, "+"):
		return Added
	case strings.HasPrefix(line, "-"):
		return Removed
	case strings.HasPrefix(line, "@@"):
		return Comment
	}
	return Plain
}

// next returns the kind and the size of the token that starts at an offset.
func (l *Lexer) next(line string, at int) (Kind, int) {
	rest := line[at:]
	if open := l.open; open != nil {
		size, closed := open.extent(rest)
		if closed {
			l.open = nil
		}
		return open.kind, size
	}
	for i := range l.language.spans {
		span := &l.language.spans[i]
		inWord := span.start == "#" && at > 0 && line[at-1] != ' ' && line[at-1] != '\t' // as in $#
		if inWord || !strings.HasPrefix(rest, span.start) {
			continue
		}
		size, closed := span.extent(rest[len(span.start):])
		if span.character && (!closed || size > len(`\u0000'`) || strings.Contains(rest[:size], ", ")) {
			continue // a Rust lifetime, or a prime
		}
		if !closed && span.multiline {
			l.open = span
		}
		return span.kind, len(span.start) + size
	}
	size := len(rest) - len(strings.TrimLeftFunc(rest, isWordRune))
	switch word := rest[:size]; {
	case size == 0:
		return Plain, 1
	case '0' <= word[0] && word[0] <= '9':
		return Number, size
	case hasWord(l.language.keywords, word), l.language.anyCase && hasWord(l.language.keywords, strings.ToLower(word)):
		return Keyword, size
	}
	return Plain, size
}

// extent returns how much of text is inside the span, its end included, and whether it ends.
func (d *delimited) extent(text string) (size int, closed bool) {
	for i := 0; i < len(text) && d.end != ""; i++ {
		if strings.HasPrefix(text[i:], d.end) {
			return i + len(d.end), true
		}
		if text[i] == '\\' && d.escapes {
			i++
		}
	}
	return len(text), false
}

func isWordRune(r rune) bool {
	return r == '_' || r >= 0x80 || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

func hasWord(list, word string) bool {
	for listed := range strings.FieldsSeq(list) {
		if listed == word {
			return true
		}
	}
	return false
}
