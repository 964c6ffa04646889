package changes

import (
	"cmp"
	"errors"
	"io/fs"

	"taskhost/eventlog/event"
	"taskhost/host/secret"
	"taskhost/host/workspace/content"
)

// fingerprint identifies what a path holds or held, without its content. The zero value is nothing at all.
type fingerprint struct {
	mode event.FileMode // its permission bits are zero if they are not known
	// exact is the hash of the content. It is empty if only the masked content is known.
	exact  string
	masked string
	// modeKnown is false for a file that an older build wrote.
	modeKnown bool
}

func (f fingerprint) exists() bool { return f.mode != 0 }

func (f fingerprint) is(typ event.FileMode) bool { return f.exists() && f.mode.Type() == typ }

// sameContent reports whether two paths hold the same, whatever their permissions.
func (f fingerprint) sameContent(other fingerprint) bool {
	switch {
	case !f.exists() || !other.exists():
		return f.exists() == other.exists()
	case f.mode.Type() != other.mode.Type():
		return false
	case f.exact == "" || other.exact == "":
		return f.masked == other.masked || f.masked == other.exact || f.exact == other.masked
	}
	return f.exact == other.exact
}

// sameMode reports whether two paths have the same type and permissions, as far as is known.
func (f fingerprint) sameMode(other fingerprint) bool {
	return f.mode == other.mode || f.exists() && other.exists() && f.mode.Type() == other.mode.Type() && (!f.modeKnown || !other.modeKnown)
}

// version is one side of a logged change.
type version struct {
	fingerprint
	logged *event.FileVersion // nil if there was nothing
	change *change
}

func (t *Task) versionOf(c *change, logged *event.FileVersion) version {
	v := version{logged: logged, change: c}
	if logged == nil {
		return v
	}
	v.mode, v.masked, v.modeKnown = logged.Mode, logged.Hash, logged.Mode != 0
	switch {
	case logged.Mode == 0 && logged == c.Before:
		v.mode, v.modeKnown = event.FileModeOf(fs.FileMode(c.Mode).Perm()), c.Mode != 0
	case logged.Mode == 0:
		v.mode = event.RegularFile
	case len(logged.Sealed) == 0:
		v.exact = logged.Hash
	default:
		if data, err := t.vault.Exact(c.log, logged); err == nil {
			v.exact = event.Hash(data)
		}
	}
	return v
}

// unkept says why the log has no copy of the version, if it has none.
func (v version) unkept() string {
	switch {
	case v.logged == nil:
		return ""
	case v.logged.Hidden && v.exact == "":
		return content.ErrOtherKey.Error()
	}
	return v.logged.Unkept
}

// shown returns a version's content as a person may see it.
func (t *Task) shown(v version) ([]byte, error) {
	if v.logged == nil || !v.logged.Hidden {
		return content.Shown(v.change.log, v.logged)
	}
	data, err := t.vault.Exact(v.change.log, v.logged)
	return t.mask().Bytes(data), err
}

var errLostSecret = errors.New("it held a secret that is no longer set, and the log has no copy of that")

// exact returns a version's own bytes. now is what the file holds. A masked key's label may stay only if that has it too.
func (t *Task) exact(v version, now []byte) ([]byte, error) {
	if v.exact != "" {
		return t.vault.Exact(v.change.log, v.logged)
	}
	data, err := content.Shown(v.change.log, v.logged)
	data = t.mask().Restore(data)
	if secret.AddsLabel(now, data) {
		return nil, cmp.Or(err, errLostSecret)
	}
	return data, err
}
