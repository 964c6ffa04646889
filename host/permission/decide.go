// Package permission decides whether an engine may do something, and keeps the
// grants that people have given.
//
// [Decide] is the only place where that is decided, for the built-in tools and
// for external agents alike. It is pure: its caller gathers the facts, and asks
// the person if that is the verdict. Nothing in a task's folders is consulted.
package permission

import (
	"errors"
	"fmt"
	"slices"

	"taskhost/eventlog/event"
)

// ErrDenied is wrapped by every refusal of permission.
var ErrDenied = errors.New("permission denied")

// Verdict is what is to be done about a need. A later one is stricter.
type Verdict int

// The verdicts.
const (
	Allow Verdict = iota
	Ask
	Refuse
)

// Decision is a verdict, with the reason if it is a refusal.
type Decision struct {
	Verdict Verdict
	Reason  string
}

// Err returns the error for a refusal, and otherwise nil.
func (d Decision) Err() error {
	if d.Verdict != Refuse {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrDenied, d.Reason)
}

// Situation is everything besides the need that a decision depends on.
type Situation struct {
	Mode event.Mode
	// Project is the real path that the task's grants are kept under.
	Project string
	Grants  []Grant // of any project
}

// Decide returns the strictest of the verdicts on the needs of one action.
func Decide(s Situation, needs ...Need) Decision {
	s.Grants = slices.DeleteFunc(slices.Clone(s.Grants), func(g Grant) bool { return g.Project != s.Project })
	var strictest Decision
	for _, need := range needs {
		if d := s.decide(need); d.Verdict > strictest.Verdict {
			strictest = d
		}
	}
	return strictest
}

func (s Situation) decide(n Need) Decision {
	f := n.file()
	outside := f != nil && f.Outside
	switch {
	case n.IsFree():
		return Decision{Verdict: Allow}
	case s.Mode == event.ModeReadOnly && !n.onlyReads():
		return Decision{Verdict: Refuse, Reason: "the task is read-only, and only the user can change that"}
	case !outside && (s.Mode == event.ModeAuto || n.Approved):
		return Decision{Verdict: Allow}
	case !outside && s.Mode == event.ModeEdit && n.Write != nil && !f.RunsCommands:
		return Decision{Verdict: Allow}
	case s.grants(n):
		return Decision{Verdict: Allow}
	case s.Mode == event.ModeAuto:
		return Decision{Verdict: Refuse, Reason: f.Name + " is outside the task's folders"}
	}
	return Decision{Verdict: Ask}
}

// grants reports whether the project's grants cover a need.
func (s Situation) grants(n Need) bool {
	wanted, grantable := n.Grant(s.Project)
	switch {
	case !grantable:
		return false
	case slices.Contains(s.Grants, wanted):
		return true
	case wanted.Kind == GrantCommand:
		return coversScript(s.Grants, wanted.Rule)
	}
	return slices.ContainsFunc(s.Grants, func(g Grant) bool { return g.coversRead(wanted) })
}
