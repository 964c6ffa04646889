package permission

import (
	"runtime"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxParsed bounds the parser's work and depth. A longer script matches no rule.
const maxParsed = 16 << 10

// Script writes a program and its arguments as a shell script, for a [Need].
func Script(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		var err error
		quoted[i], err = syntax.Quote(arg, syntax.LangBash)
		if err != nil {
			quoted[i] = strconv.Quote(arg) // it holds a NUL, and will not start
		}
	}
	return strings.Join(quoted, " ")
}

// canonical is a script as a grant shows and stores it.
func canonical(script string) string {
	if strings.Contains(script, `\`) {
		return script // a blank after a backslash is part of a word
	}
	return strings.Trim(script, " \t\n")
}

// coversScript reports whether a script is only plain commands, each of them granted.
func coversScript(grants []Grant, script string) bool {
	commands := plainCommands(script)
	for _, words := range commands {
		if !slices.ContainsFunc(grants, func(g Grant) bool { return g.coversCommand(words) }) {
			return false
		}
	}
	return len(commands) > 0
}

func (g Grant) coversCommand(words []string) bool {
	if g.Kind != GrantCommand && g.Kind != GrantPrefix {
		return false
	}
	rule := plainCommands(g.Rule)
	if len(rule) != 1 {
		return false
	}
	if g.Kind == GrantPrefix {
		words = words[:min(len(words), len(rule[0]))]
	}
	return slices.Equal(words, rule[0])
}

// plainCommands returns the words of each command in a script that consists of
// nothing but literal words joined by &&, ||, |, semicolons and newlines. Any
// other script, whose effect its words do not tell, gives nil.
func plainCommands(script string) [][]string {
	// The parser drops or skips some control characters that bash keeps.
	// Windows may run the script in cmd.exe, which quotes and expands otherwise.
	if len(script) > maxParsed || strings.ContainsFunc(script, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' }) ||
		runtime.GOOS == "windows" && strings.ContainsAny(script, `'"%^;\`) {
		return nil
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	var commands [][]string
	ok := true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case nil, *syntax.File:
		case *syntax.Stmt:
			ok = ok && !n.Background && !n.Coprocess && !n.Negated
		case *syntax.BinaryCmd:
			ok = ok && n.Op != syntax.PipeAll
		case *syntax.CallExpr:
			words := make([]string, len(n.Args))
			for i, word := range n.Args {
				var literal bool
				words[i], literal = literalWord(word)
				ok = ok && literal
			}
			ok, commands = ok && len(n.Assigns) == 0, append(commands, words)
			return false
		default:
			ok = false
		}
		return ok
	})
	if !ok {
		return nil
	}
	return commands
}

// literalWord returns a word's value if the shell would expand nothing in it.
func literalWord(word *syntax.Word) (string, bool) {
	var value strings.Builder
	for _, part := range word.Parts {
		switch p := part.(type) {
		case *syntax.Lit:
			if strings.ContainsAny(p.Value, `\*?[{$`) || strings.HasPrefix(p.Value, "~") ||
				strings.Contains(p.Value, "=~") || strings.Contains(p.Value, ":~") {
				return "", false
			}
			value.WriteString(p.Value)
		case *syntax.SglQuoted:
			if p.Dollar {
				return "", false
			}
			value.WriteString(p.Value)
		case *syntax.DblQuoted:
			for _, inner := range p.Parts {
				text, ok := inner.(*syntax.Lit)
				if !ok || p.Dollar || strings.ContainsAny(text.Value, `\$`) {
					return "", false
				}
				value.WriteString(text.Value)
			}
		default:
			return "", false
		}
	}
	return value.String(), true
}
