package checkpoint

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"taskhost/eventlog/event"
	"taskhost/host/workspace/files"
)

// lateness is how long a hosted agent may take to announce a call that it has begun.
const lateness = time.Second

// claim is a task's case for having made a change.
type claim struct {
	recorder *Recorder
	call     *call // nil if it is tied to none
	doubt    event.Doubt
	// firm says that a step that could write was running. Such a claim beats all others.
	firm bool
	// naming is how closely the call names the file: see [naming].
	naming int
	// elsewhere marks the claim of a task whose own tree overlaps this one. That tree logs the change for it.
	elsewhere bool
}

// attribute returns the claims under which a change is logged: one for each task that
// may have made it, a task and its delegates counting as one. None means that it is a person's.
func (t *tree) attribute(c *change) []claim {
	claims := t.claims(c)
	if slices.ContainsFunc(claims, func(c claim) bool { return c.firm }) {
		claims = slices.DeleteFunc(claims, func(c claim) bool { return !c.firm })
	}
	if len(claims) > 1 {
		var best []claim
		for _, next := range claims {
			i := slices.IndexFunc(best, func(c claim) bool { return c.recorder.family == next.recorder.family })
			if i < 0 {
				best = append(best, next)
			} else if !next.elsewhere && next.naming >= best[i].naming && (next.doubt.Likely() || !best[i].doubt.Likely()) {
				best[i] = next
			}
		}
		claims = best
	}
	if len(claims) > 1 {
		slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(b.naming, a.naming) })
		for i := range claims {
			if i == 0 && claims[0].naming > claims[1].naming && claims[0].doubt.Likely() {
				claims[i].doubt = event.DoubtNamed
			} else {
				claims[i].doubt = event.DoubtShared
			}
		}
	}
	return slices.DeleteFunc(claims, func(c claim) bool { return c.elsewhere })
}

// claims lists the claims of the tree's own tasks, and then those of tasks in overlapping trees.
func (t *tree) claims(c *change) (claims []claim) {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	for _, r := range t.members {
		if claim, ok := r.claim(c, t.members); ok {
			claims = append(claims, claim)
		}
	}
	if len(claims) == 0 {
		return nil
	}
	for _, other := range t.store.trees {
		if other == t || len(other.members) == 0 || !strings.HasPrefix(t.base+c.nativePath(), other.base) {
			continue
		}
		for _, r := range other.members {
			if claim, ok := r.claimElsewhere(c); ok {
				claims = append(claims, claim)
			}
		}
	}
	return claims
}

// claim makes the recorder's case, if it has one. The store's lock is held, and members are those of the change's tree.
func (r *Recorder) claim(c *change, members []*Recorder) (claim, bool) {
	between := !slices.ContainsFunc(members, func(m *Recorder) bool { return m.id == r.id && !m.hasEnded() })
	r.mu.Lock()
	defer r.mu.Unlock()
	step, stepping := r.bestOf(r.calls, c, func(call *call) bool { return call.open })
	job, hasJob := r.bestOf(r.jobs, c, func(*call) bool { return true })
	late, isLate := r.bestOf(r.calls, c, (*call).isLate)
	justBefore := func(moment time.Time) bool { return !c.precedes(moment.Add(-lateness)) }
	switch {
	case r.crash != nil:
		return r.crash.claim(step, stepping, c)
	case stepping && step.call.sandboxed && c.isProtected():
		return step.with(event.DoubtOutside), true
	case stepping:
		step.firm = true
		return step, true
	case isLate && (!c.precedes(late.call.announced) || late.naming > 0 && justBefore(late.call.announced)):
		late.firm = true
		return late, true
	case hasJob && !job.call.inferred && (!between || job.call.ending && job.naming > 0 && justBefore(time.Now())):
		return job.with(event.DoubtJob), true
	case hasJob:
		return job.with(event.DoubtOutside), true
	case r.ended:
		return claim{}, false
	case r.checking:
		return claim{recorder: r, doubt: event.DoubtUnannounced}, true
	case isLate && justBefore(late.call.announced):
		return late.with(event.DoubtUnannounced), true
	case r.run.Hosted && !r.worked && !isLate:
		return claim{recorder: r, doubt: event.DoubtUnannounced}, true // some agents announce nothing
	case r.run.Hosted:
		return claim{recorder: r, doubt: event.DoubtOutside}, true
	}
	return claim{}, false
}

// isProtected reports whether the sandbox keeps a command from making the change, which an editor may well have made.
// It protects only what already exists.
func (c *change) isProtected() bool { return c.before != nil && files.HasCommandName(c.path()) }

func (c claim) with(doubt event.Doubt) claim {
	c.doubt = doubt
	return c
}

// claimElsewhere makes the case of a recorder from an overlapping tree. This tree is not compared when that recorder's steps end.
func (r *Recorder) claimElsewhere(c *change) (claim, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	step, stepping := r.bestOf(r.calls, c, func(call *call) bool { return call.open })
	step.firm, step.elsewhere = true, true
	return step, stepping || c.precedes(r.lastStep)
}

func (r *Recorder) hasEnded() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ended
}

// bestOf returns the claim of the eligible call that most likely made a change. It is called with r.mu held.
func (r *Recorder) bestOf(calls []*call, c *change, eligible func(*call) bool) (best claim, found bool) {
	best.recorder = r
	for _, call := range calls {
		if !eligible(call) {
			continue
		}
		next := claim{recorder: r, call: call, naming: naming(call.text, c.place)}
		if !found || next.naming > best.naming || next.naming == best.naming && !best.call.ending {
			best, found = next, true
		}
	}
	return best, found
}

// naming returns 2 if text holds the name of a place, 1 if it holds that of a folder above it, and otherwise 0.
func naming(text string, p place) int {
	if hasWord(text, p.name) {
		return 2
	}
	for name := range strings.SplitSeq(p.folder.prefix, "/") {
		if name != "" && hasWord(text, name) {
			return 1
		}
	}
	return 0
}

// hasWord reports whether text holds name other than as part of a longer name.
func hasWord(text, name string) bool {
	inName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-", r) }
	for from := 0; ; {
		found := strings.Index(text[from:], name)
		if found < 0 {
			return false
		}
		start := from + found
		before, _ := utf8.DecodeLastRuneInString(text[:start])
		after, _ := utf8.DecodeRuneInString(text[start+len(name):])
		if !inName(before) && !inName(after) {
			return true
		}
		from = start + 1
	}
}
