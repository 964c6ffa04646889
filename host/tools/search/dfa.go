package search

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// maxTransitions bounds an automaton's memory. Past it, it starts again from nothing.
const maxTransitions = 8000

// automaton says whether a line matches, with one table look-up for each character.
// The regexp package has no such mode and is tens of times slower on a tree.
// States are built when first reached. It is for one goroutine.
type automaton struct {
	program     *syntax.Prog
	start       *state
	states      map[string]*state
	transitions int
}

// state is the set of instructions that are under way, together with the kind of the last character.
type state struct {
	ascii   [utf8.RuneSelf]*state
	others  map[rune]*state
	threads []uint32
	last    rune // lineEdge, or a stand-in for a word character or for any other
}

const lineEdge = -1

// matched is the state that a match leads to.
var matched = new(state)

func newAutomaton(program *syntax.Prog) *automaton {
	a := &automaton{program: program}
	a.reset()
	return a
}

func (a *automaton) reset() {
	a.states, a.transitions = map[string]*state{}, 0
	a.start = a.intern(nil, lineEdge)
}

// match takes a line without its ending.
func (a *automaton) match(line []byte) bool {
	s := a.start
	for i := 0; i < len(line); {
		var next *state
		if c := line[i]; c < utf8.RuneSelf {
			next = s.ascii[c]
			if next == nil {
				next = a.step(s, rune(c))
				s.ascii[c] = next
			}
			i++
		} else {
			r, size := utf8.DecodeRune(line[i:])
			next = s.others[r]
			if next == nil {
				next = a.step(s, r)
				s.others[r] = next
			}
			i += size
		}
		s = next
		if s == matched {
			return true
		}
	}
	// No line holds a newline, so that slot keeps the transition for the end.
	if s.ascii['\n'] == nil {
		s.ascii['\n'] = a.step(s, lineEdge)
	}
	return s.ascii['\n'] == matched
}

// step computes where r leads from s. A match may begin anywhere, so a new thread joins each time.
func (a *automaton) step(s *state, r rune) *state {
	a.transitions++
	if a.transitions > maxTransitions {
		a.reset()
	}
	holds := syntax.EmptyOpContext(s.last, r)
	visited := make([]bool, len(a.program.Inst))
	stack := append(slices.Clone(s.threads), uint32(a.program.Start))
	var threads []uint32
	for len(stack) > 0 {
		pc := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if visited[pc] {
			continue
		}
		visited[pc] = true
		switch inst := &a.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return matched
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				stack = append(stack, inst.Out)
			}
		default:
			if r != lineEdge && inst.MatchRune(r) {
				threads = append(threads, inst.Out)
			}
		}
	}
	slices.Sort(threads)
	if syntax.IsWordChar(r) {
		return a.intern(slices.Compact(threads), 'a')
	}
	return a.intern(slices.Compact(threads), ' ')
}

func (a *automaton) intern(threads []uint32, last rune) *state {
	key := []byte{byte(last)}
	for _, pc := range threads {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	s := a.states[string(key)]
	if s == nil {
		s = &state{others: map[rune]*state{}, threads: threads, last: last}
		a.states[string(key)] = s
	}
	return s
}
