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

// command is a program and its arguments in a plain script.
type command struct {
	words []string
	// piped says that its input is the output of the command before it.
	piped bool
	// globs holds the indexes of the words that the shell matches against file names.
	globs []int
}

// plainCommands returns the commands of a script that consists of nothing but
// words and harmless redirections, joined by &&, ||, pipes, semicolons and
// newlines. Any other script gives nil, because its words do not tell its effect.
func plainCommands(script string) []command {
	// The parser drops or skips some control characters that bash keeps.
	isControl := func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' }
	// Windows may run the script in cmd.exe, which quotes and expands otherwise.
	ambiguous := runtime.GOOS == "windows" && strings.ContainsAny(script, `'"%^;\`)
	if len(script) > maxParsed || strings.ContainsFunc(script, isControl) || ambiguous {
		return nil
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(script), "")
	if err != nil || len(file.Last) > 0 {
		return nil
	}
	var found commands
	for _, stmt := range file.Stmts {
		if !found.add(stmt, false) {
			return nil
		}
	}
	return found
}

type commands []command

// add appends the commands of a statement, and reports whether it is plain.
func (found *commands) add(stmt *syntax.Stmt, piped bool) bool {
	if stmt.Background || stmt.Coprocess || stmt.Negated || len(stmt.Comments) > 0 || !all(stmt.Redirs, isHarmless) {
		return false
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		return found.add(cmd.X, piped) && found.add(cmd.Y, cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll)
	case *syntax.CallExpr:
		c := command{piped: piped}
		for i, word := range cmd.Args {
			value, glob, ok := wordValue(word)
			if !ok {
				return false
			}
			if glob {
				c.globs = append(c.globs, i)
			}
			c.words = append(c.words, value)
		}
		*found = append(*found, c)
		return len(cmd.Assigns) == 0
	}
	return false
}

// isHarmless reports whether a redirection only joins the two outputs, or leads to or from /dev/null.
func isHarmless(r *syntax.Redirect) bool {
	if r.N != nil && r.N.Value != "1" && r.N.Value != "2" {
		return false
	}
	target := r.Word.Lit()
	if r.Op == syntax.DplOut {
		return target == "1" || target == "2"
	}
	return target == "/dev/null" && slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.RdrIn}, r.Op)
}

// wordValue returns a word's value if the shell would expand nothing in it but * and ?.
func wordValue(word *syntax.Word) (value string, glob, ok bool) {
	for _, part := range word.Parts {
		switch p := part.(type) {
		case *syntax.Lit:
			expandsHome := strings.HasPrefix(p.Value, "~") || strings.Contains(p.Value, "=~") || strings.Contains(p.Value, ":~")
			if expandsHome || strings.ContainsAny(p.Value, `\[{$`) {
				return "", false, false
			}
			glob = glob || strings.ContainsAny(p.Value, "*?")
			value += p.Value
		case *syntax.SglQuoted:
			if p.Dollar {
				return "", false, false
			}
			value += p.Value
		case *syntax.DblQuoted:
			text, literal := doubleQuoted(p)
			if !literal {
				return "", false, false
			}
			value += text
		default:
			return "", false, false
		}
	}
	return value, glob, true
}

// doubleQuoted returns the value of a string in double quotes, if nothing in it
// is expanded. Patterns such as "a\|b$" are common, so their \ and $ are understood.
func doubleQuoted(quoted *syntax.DblQuoted) (value string, ok bool) {
	for _, part := range quoted.Parts {
		text, literal := part.(*syntax.Lit)
		if !literal {
			return "", false
		}
		value += text.Value
	}
	if quoted.Dollar || strings.Contains(value, "\\\n") || strings.Contains(strings.TrimSuffix(value, "$"), "$") {
		return "", false
	}
	return strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`").Replace(value), true
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
