package search

import (
	"bytes"
	"fmt"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
)

const (
	maxPattern      = 8 << 10
	maxInstructions = 20000
)

// Pattern is a regular expression, ready to be matched against lines.
type Pattern struct {
	program *syntax.Prog
	needles []needle
	// spanning is set if matches can span lines. It is slower, so it runs only on files that hold a needle.
	spanning *regexp.Regexp
}

// Compile takes the syntax of the regexp package. Matches span lines if the
// expression holds a newline, or if multiline is set.
func Compile(expression string, multiline bool) (*Pattern, error) {
	if len(expression) > maxPattern {
		return nil, fmt.Errorf("the pattern is over %d bytes", maxPattern)
	}
	re, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, err
	}
	re = re.Simplify()
	program, err := syntax.Compile(re)
	if err == nil && len(program.Inst) > maxInstructions {
		return nil, fmt.Errorf("the pattern expands to over %d steps; use smaller repeat counts", maxInstructions)
	}
	p := &Pattern{program: program, needles: needles(re)}
	if err == nil && (multiline || spansLines(re)) {
		p.spanning, err = regexp.Compile("(?m)" + expression)
	}
	return p, err
}

// scanner is one goroutine's means of matching a pattern.
type scanner struct {
	*Pattern
	automaton *automaton
	lowered   []byte
	next      []int // where each needle next occurs
}

func (p *Pattern) scanner() *scanner {
	return &scanner{Pattern: p, automaton: newAutomaton(p.program), next: make([]int, len(p.needles))}
}

// matches yields the offset of each line that matches.
func (s *scanner) matches(data []byte, cancelled func() bool) iter.Seq[int] {
	return func(yield func(int) bool) {
		needles := s.needles
		if slices.ContainsFunc(needles, func(n needle) bool { return n.fold }) {
			s.lowered = lowerASCII(s.lowered, data)
			if foldsToASCII(data) {
				needles = nil
			}
		}
		for i := range s.next {
			s.next[i] = -1
		}
		if s.spanning != nil {
			if needles == nil || s.nextNeedle(data, 0) < len(data) {
				s.spannedLines(data)(yield)
			}
			return
		}
		for start, tried := 0, 1; start < len(data) && (tried%1024 != 0 || !cancelled()); tried++ {
			if needles != nil {
				found := s.nextNeedle(data, start)
				if found == len(data) {
					return
				}
				start += 1 + bytes.LastIndexByte(data[start:found], '\n')
			}
			line, next := lineAt(data, start)
			if s.automaton.match(line) && !yield(start) {
				return
			}
			start = next
		}
	}
}

func (s *scanner) nextNeedle(data []byte, from int) int {
	for i := range s.needles {
		switch n := &s.needles[i]; {
		case s.next[i] >= from:
		case n.fold:
			s.next[i] = n.index(s.lowered, from)
		default:
			s.next[i] = n.index(data, from)
		}
	}
	return slices.Min(s.next)
}

// lineAt returns the line that starts at an offset, without its ending, and where the next starts.
func lineAt(data []byte, start int) (line []byte, next int) {
	line, next = data[start:], len(data)
	if end := bytes.IndexByte(line, '\n'); end >= 0 {
		line, next = line[:end], start+end+1
	}
	if last := len(line) - 1; last >= 0 && line[last] == '\r' {
		line = line[:last]
	}
	return line, next
}
