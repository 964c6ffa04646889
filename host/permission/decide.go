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
	// Sandbox runs a command in the sandbox, where it can write the task's folders.
	Sandbox
	// SandboxReadOnly runs it there, unable to write them.
	SandboxReadOnly
	Ask
	Refuse
)

// Sandboxed reports whether the verdict lets a command run, but only in the sandbox.
func (v Verdict) Sandboxed() bool { return v == Sandbox || v == SandboxReadOnly }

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
	// CanSandbox and CanSandboxReadOnly say which of those verdicts can be enforced.
	CanSandbox, CanSandboxReadOnly bool
	// Project is the real path that the task's grants are kept under.
	Project string
	Grants  []Grant // of any project
	// Folder is where commands start, and Paths tells where the paths in them lead.
	Folder string
	Paths  Paths
}

// Decide returns the strictest of the verdicts on the needs of one action.
func Decide(s Situation, needs ...Need) Decision {
	var strictest Decision
	for _, need := range needs {
		if d := s.decide(need); d.Verdict > strictest.Verdict {
			strictest = d
		}
	}
	return strictest
}

var refusedAsReadOnly = Decision{Verdict: Refuse, Reason: "the task is read-only, and only the user can change that"}

func (s Situation) decide(n Need) Decision {
	f := n.file()
	outside := f != nil && f.Outside
	switch {
	case n.IsFree():
		return Decision{Verdict: Allow}
	case n.Command != "" || n.Runs:
		return s.decideCommand(n)
	case s.Mode == event.ModeReadOnly && !n.onlyReads():
		return refusedAsReadOnly
	case !outside && (s.Mode == event.ModeAuto || n.Approved):
		return Decision{Verdict: Allow}
	case !outside && n.Write != nil && !f.RunsCommands && s.AllowsEdits():
		return Decision{Verdict: Allow}
	case s.grants(n):
		return Decision{Verdict: Allow}
	case s.Mode != event.ModeAuto:
		return Decision{Verdict: Ask}
	case n.Read != nil && !n.Hidden && !f.InProfile:
		return Decision{Verdict: Allow}
	case n.Read != nil:
		return Decision{Verdict: Refuse, Reason: f.Name + " is outside the task's folders, in a place that may hold credentials"}
	}
	return Decision{Verdict: Refuse, Reason: f.Name + " is outside the task's folders"}
}

func (s Situation) decideCommand(n Need) Decision {
	switch {
	case s.Mode == event.ModeReadOnly && s.CanSandboxReadOnly && !n.Unsandboxed:
		return Decision{Verdict: SandboxReadOnly}
	case s.Mode == event.ModeReadOnly:
		return refusedAsReadOnly
	case s.Mode == event.ModeAuto || n.Approved || s.grants(n):
		return Decision{Verdict: Allow}
	case n.Unsandboxed:
		return Decision{Verdict: Ask}
	case s.SandboxesCommands():
		return Decision{Verdict: Sandbox}
	case s.CanSandboxReadOnly && onlyReadsInside(n.Command, s.Paths):
		return Decision{Verdict: SandboxReadOnly}
	}
	return Decision{Verdict: Ask}
}

// AllowsEdits reports whether edit mode, or a project grant in ask mode, lets ordinary files be changed without a question.
func (s Situation) AllowsEdits() bool {
	return s.actsAsEdit(RuleEdits) || s.actsAsEdit(RuleEditsAndCommands)
}

// SandboxesCommands reports whether any command may run in the sandbox and write the task's folders, without a question.
func (s Situation) SandboxesCommands() bool {
	return s.CanSandbox && s.actsAsEdit(RuleEditsAndCommands)
}

func (s Situation) actsAsEdit(rule string) bool {
	granted := slices.Contains(s.Grants, Grant{Project: s.Project, Kind: GrantProject, Rule: rule})
	return s.Mode == event.ModeEdit || s.Mode == event.ModeAsk && granted
}

// grants reports whether the project's grants cover a need.
func (s Situation) grants(n Need) bool {
	wanted, grantable := n.Grant(s.Project)
	if grantable && s.anyGrant(func(g Grant) bool { return g.covers(wanted) }) {
		return true
	}
	script := plainCommands(n.Command)
	return slices.ContainsFunc(script, s.grantsCommand) && len(s.ungranted(script)) == 0
}

// ungranted returns the commands of a script that need a grant and have none.
func (s Situation) ungranted(script []command) []command {
	return slices.DeleteFunc(slices.Clone(script), func(c command) bool { return isIncidental(c, s.Folder) || s.grantsCommand(c) })
}

func (s Situation) grantsCommand(c command) bool {
	return s.anyGrant(func(g Grant) bool { return g.coversCommand(c) })
}

func (s Situation) anyGrant(holds func(Grant) bool) bool {
	return slices.ContainsFunc(s.Grants, func(g Grant) bool { return g.Project == s.Project && holds(g) })
}
