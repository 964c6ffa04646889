package markup

import (
	"html"
	"strings"
	"unicode/utf8"
)

// syntax is as much of a language as colouring its words takes. A full lexer
// library would be paid for at the start of every command.
type syntax struct {
	names    string // of the language and its files, each between spaces
	keywords string // likewise
	line     string // starts a comment
	open     string // starts a comment that close ends
	close    string
	quotes   string // delimit a string on one line
	raw      string // delimit a string of many lines
	triple   bool   // three quotes delimit a string of many lines
	anyCase  bool   // of keywords
	keys     bool   // a word or string before a colon or equals sign is a key
	tags     bool   // a word after < is a tag
	patch    bool   // lines are added or removed
}

// The classes of token, as the style sheet knows them.
const (
	comment  = "c"
	quoted   = "s"
	number   = "n"
	keyword  = "k"
	function = "f"
	typeName = "t"
	added    = "a"
	removed  = "r"
)

// syntaxOf finds a language by its name or file extension. It returns nil for plain text.
func syntaxOf(name string) *syntax {
	for i := range syntaxes {
		if name != "" && hasWord(syntaxes[i].names, strings.ToLower(name)) {
			return &syntaxes[i]
		}
	}
	return nil
}

func hasWord(words, word string) bool { return strings.Contains(words, " "+word+" ") }

// highlight writes code as HTML, in one pass.
func (s *syntax) highlight(out *strings.Builder, code string) {
	plain := 0
	for at := 0; s != nil && at < len(code); {
		n, class := s.token(code[:at], code[at:])
		if class != "" {
			out.WriteString(html.EscapeString(code[plain:at]))
			out.WriteString(`<span class="` + class + `">` + html.EscapeString(code[at:at+n]) + "</span>")
			plain = at + n
		}
		at += n
	}
	out.WriteString(html.EscapeString(code[plain:]))
}

// token returns the length, at least 1, and the class of the token that code starts with.
func (s *syntax) token(before, code string) (int, string) {
	c := code[0]
	switch {
	case s.patch:
		return max(lineLength(code), 1), patchClass(c)
	case s.open != "" && strings.HasPrefix(code, s.open):
		return through(code, len(s.open), s.close), comment
	case s.line != "" && strings.HasPrefix(code, s.line) && (s.line != "#" || before == "" || before[len(before)-1] <= ' '):
		return lineLength(code), comment
	case s.triple && (strings.HasPrefix(code, `"""`) || strings.HasPrefix(code, "'''")):
		return through(code, 3, code[:3]), quoted
	case strings.IndexByte(s.raw, c) >= 0:
		return through(code, 1, code[:1]), quoted
	case strings.IndexByte(s.quotes, c) >= 0:
		n := stringLength(code)
		if s.keys && strings.HasPrefix(code[n:], ":") {
			return n, function
		}
		return n, quoted
	case isWord(c):
		n := 1
		for n < len(code) && (isWord(code[n]) || code[n] == '-' && (s.keys || s.tags) || code[n] == '.' && isDigit(c)) {
			n++
		}
		return n, s.classOf(before, code[:n], code[n:])
	}
	return 1, ""
}

func (s *syntax) classOf(before, word, after string) string {
	if s.anyCase {
		word = strings.ToLower(word)
	}
	switch {
	case s.tags && (strings.HasSuffix(before, "<") || strings.HasSuffix(before, "</")):
		return keyword
	case isDigit(word[0]):
		return number
	case (s.keys || s.tags) && (strings.HasPrefix(after, ":") || strings.HasPrefix(after, "=") || strings.HasPrefix(after, " =")):
		return function
	case hasWord(s.keywords, word) && !strings.HasSuffix(before, "."):
		return keyword
	case s.keys || s.tags:
		return ""
	case hasWord(" true false nil null None True False undefined ", word):
		return number
	case strings.HasPrefix(after, "("):
		return function
	case word[0] >= 'A' && word[0] <= 'Z':
		return typeName
	}
	return ""
}

func patchClass(first byte) string {
	switch first {
	case '+':
		return added
	case '-':
		return removed
	case '@':
		return comment
	}
	return ""
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isWord(c byte) bool {
	return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c >= utf8.RuneSelf
}

func lineLength(code string) int {
	if n := strings.IndexByte(code, '\n'); n >= 0 {
		return n
	}
	return len(code)
}

// through returns the length of code up to and including the first end after from.
func through(code string, from int, end string) int {
	if n := strings.Index(code[from:], end); n >= 0 {
		return from + n + len(end)
	}
	return len(code)
}

// stringLength measures a quoted string, which its line ends if nothing else does.
func stringLength(code string) int {
	for n := 1; n < len(code); n++ {
		switch code[n] {
		case '\\':
			n++
		case '\n':
			return n
		case code[0]:
			return n + 1
		}
	}
	return len(code)
}
