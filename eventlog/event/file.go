package event

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"
)

// FileChanged records a change to a file, a link or a folder, with what it replaced.
//
// A file tool or a revert logs its change before making it. Any other change is
// found by a checkpoint, and is logged before the step that made it ends.
type FileChanged struct {
	Call string `json:"call,omitempty"`
	Path string `json:"path"`
	// RawPath holds the path's own bytes when they are not UTF-8, so that Path only resembles them.
	RawPath []byte       `json:"raw_path,omitempty"`
	Before  *FileVersion `json:"before,omitempty"` // nil if nothing was there
	After   *FileVersion `json:"after,omitempty"`  // nil if it was removed
	// Mode holds the permission bits before the change, in events whose versions have no mode.
	Mode   uint32 `json:"mode,omitempty"`
	Revert ID     `json:"revert,omitzero"` // the revert that made the change, if one did
	// Private marks an ignored file or a .env file, whose content is never shown.
	Private bool  `json:"private,omitempty"`
	Doubt   Doubt `json:"doubt,omitempty"`
	// Landing marks what a landing did to the checkout. It is logged only for work whose conflicts were resolved.
	Landing bool `json:"landing,omitempty"`
}

// ExactPath returns the path as the file system spells it.
func (c *FileChanged) ExactPath() string { return cmp.Or(string(c.RawPath), c.Path) }

// SetPath sets Path, and RawPath if it is needed.
func (c *FileChanged) SetPath(path string) {
	c.Path, c.RawPath = strings.ToValidUTF8(path, "\uFFFD"), nil
	if c.Path != path {
		c.RawPath = []byte(path)
	}
}

// FileVersion is what a path held at one moment. A link's content is its target,
// and a folder's is empty.
type FileVersion struct {
	// Payload names the content as the log shows it, with secrets masked. It is
	// stored as one payload unless Parts, Hidden or Unkept is set.
	Payload
	Mode FileMode `json:"mode,omitempty"`
	// Parts holds large content in pieces, so that versions share what they have in common.
	Parts []*Payload `json:"parts,omitempty"`
	// Sealed holds the exact content, in encrypted pieces, if the log does not show all of it.
	Sealed []*Payload `json:"sealed,omitempty"`
	// Hidden says that the log holds the content only in Sealed.
	Hidden bool `json:"hidden,omitempty"`
	// Unkept says why there is no copy of the content, if there is none.
	Unkept string `json:"unkept,omitempty"`
	// Exact carries the unmasked content from a file tool to the host. It is never stored.
	Exact []byte `json:"-"`
}

// payloads lists what is stored of a version, which may be nil.
func (v *FileVersion) payloads() []*Payload {
	if v == nil {
		return nil
	}
	all := slices.Concat(v.Parts, v.Sealed)
	if len(v.Parts) == 0 && !v.Hidden && v.Unkept == "" {
		all = append(all, &v.Payload)
	}
	return all
}

// FileMode is a type and permission bits, numbered as in Unix and git. Zero is a
// regular file whose permissions are not known.
type FileMode uint32

// The types of file.
const (
	RegularFile FileMode = 0o100000
	Link        FileMode = 0o120000
	Folder      FileMode = 0o040000
)

// specialBits pairs Go's setuid, setgid and sticky bits with those of Unix.
var specialBits = [...]struct {
	portable fs.FileMode
	unix     FileMode
}{{fs.ModeSetuid, 0o4000}, {fs.ModeSetgid, 0o2000}, {fs.ModeSticky, 0o1000}}

// FileModeOf converts the mode of a regular file, a link or a folder. For anything else it returns zero.
func FileModeOf(mode fs.FileMode) FileMode {
	m := FileMode(mode.Perm())
	for _, bit := range specialBits {
		if mode&bit.portable != 0 {
			m |= bit.unix
		}
	}
	switch {
	case mode.IsRegular():
		return m | RegularFile
	case mode.IsDir():
		return m | Folder
	case mode&fs.ModeSymlink != 0:
		return Link // a link's permissions mean nothing
	}
	return 0
}

// Type returns [RegularFile], [Link] or [Folder].
func (m FileMode) Type() FileMode { return cmp.Or(m&0o170000, RegularFile) }

// Permissions returns the bits that chmod sets.
func (m FileMode) Permissions() fs.FileMode {
	mode := fs.FileMode(m & 0o777)
	for _, bit := range specialBits {
		if m&bit.unix != 0 {
			mode |= bit.portable
		}
	}
	return mode
}

// Doubt says why a change may not be the task's.
type Doubt string

// The doubts about a change that is probably the task's.
const (
	DoubtJob         Doubt = "job"         // only a background job of the task was running
	DoubtUnannounced Doubt = "unannounced" // the task's agent was working, and had announced no tool call
	DoubtCrash       Doubt = "crash"       // it was found after a crash cut the step off
	DoubtNamed       Doubt = "named"       // another task was working there too, but only this step names the file
)

// The doubts about a change that is as likely to be someone else's.
const (
	DoubtShared  Doubt = "shared"  // another task was working there too
	DoubtOutside Doubt = "outside" // no step that could have made it was running
)

// Likely reports whether a change with this doubt, or with none, counts as the task's.
func (d Doubt) Likely() bool { return d != DoubtShared && d != DoubtOutside }

// ChangedFiles names the files that changed while a tool call ran.
type ChangedFiles struct {
	// Names holds the first of them, from the task's folder if they lie in it.
	Names []string `json:"names"`
	Count int      `json:"count"`
}

const maxChangedNames = 30

// Add counts a file, and names it if it is one of the first.
func (f *ChangedFiles) Add(name string) {
	f.Count++
	if len(f.Names) < maxChangedNames {
		f.Names = append(f.Names, name)
	}
}

// GitMoved records that git rewrote a task's files during a step, as a checkout,
// a rebase or a stash does. A file that only went from one commit's version to
// another's has no [FileChanged]: git has both.
type GitMoved struct {
	Call string `json:"call,omitempty"`
	// Operation is git's word for it, such as "checkout", "rebase" or "stash".
	Operation string `json:"operation"`
	From      string `json:"from,omitempty"` // the commit before, or for a checkout the branch
	To        string `json:"to,omitempty"`
	Files     int    `json:"files,omitempty"` // how many followed the commit
}

// FolderUncovered says that changes in one of a task's folders are not recorded
// for the rest of the run, except those of the file tools.
type FolderUncovered struct {
	Folder string `json:"folder"`
	Reason string `json:"reason"`
}

// FilesReverted ends a revert. It is also logged in the task's parent and
// delegates, so that their models hear of it.
type FilesReverted struct {
	Revert ID `json:"revert"`
	// Files is what was reverted.
	Files ChangedFiles `json:"files"`
	// Request is a hash of what was asked for, by which a repeated request is recognised.
	Request string `json:"request,omitempty"`
	By      Actor  `json:"by,omitzero"`
}
