package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/safefile"
	"taskhost/host/workspace/files"
)

const (
	maxRule   = 1000 // bytes, which a person must be able to read whole
	maxGrants = 10000
)

// The kinds of grant, and what their rules are.
const (
	GrantCommand = "command" // a shell script
	GrantPrefix  = "prefix"  // a command's first words; any literal arguments may follow
	GrantRead    = "read"    // an absolute path, with whatever lies below it
	GrantWrite   = "write"   // a file, from the task's folder or absolute
	GrantTool    = "tool"    // a tool's name
)

// Grant is a standing permission in one project.
type Grant struct {
	Project string `json:"project"`
	Kind    string `json:"kind"`
	Rule    string `json:"rule"`
}

// ID names the grant by its content.
func (g Grant) ID() string {
	return event.Hash([]byte(g.Project + "\x00" + g.Kind + "\x00" + g.Rule))[:10]
}

// String completes the sentence "Always allow ...".
func (g Grant) String() string {
	switch g.Kind {
	case GrantCommand:
		return "`" + g.Rule + "`"
	case GrantPrefix:
		return "`" + g.Rule + "` with any arguments"
	case GrantRead:
		if info, err := os.Stat(g.Rule); err == nil && info.IsDir() {
			return "reading everything in " + g.Rule
		}
		return "reading " + g.Rule
	case GrantWrite:
		return "changes to " + g.Rule
	}
	return g.Rule
}

// Grants is a profile's data folder, as the store of its grants. They are read
// for each decision that would otherwise be a question, so revoking is immediate.
type Grants string

const grantsFile = "grants.json"

// changingGrants is enough, since one host owns a profile.
var changingGrants sync.Mutex

// List returns the grants, oldest first.
func (s Grants) List() ([]Grant, error) {
	path := filepath.Join(string(s), grantsFile)
	text, err := safefile.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var grants []Grant
	if err := json.Unmarshal(text, &grants); err != nil {
		return nil, fmt.Errorf("%s is damaged; repair or delete it: %w", path, err)
	}
	return grants, nil
}

// Add stores a grant.
func (s Grants) Add(g Grant) error {
	return s.update(func(grants []Grant) ([]Grant, error) {
		if slices.Contains(grants, g) {
			return grants, nil
		} else if len(grants) >= maxGrants {
			return nil, fmt.Errorf("there are already %d grants; revoke some", maxGrants)
		}
		return append(grants, g), nil
	})
}

// Revoke removes the grants that match.
func (s Grants) Revoke(match func(Grant) bool) error {
	return s.update(func(grants []Grant) ([]Grant, error) { return slices.DeleteFunc(grants, match), nil })
}

func (s Grants) update(change func([]Grant) ([]Grant, error)) error {
	changingGrants.Lock()
	defer changingGrants.Unlock()
	grants, err := s.List()
	if err == nil {
		grants, err = change(grants)
	}
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(grants)
	if err != nil {
		return err
	}
	f := files.At(filepath.Join(string(s), grantsFile))
	was, err := f.Load()
	if err != nil {
		return err
	}
	return f.Replace(was, append(text, '\n'), 0o600, func() error { return nil })
}

// allow reports whether the stored grants cover wanted.
func (s Grants) allow(wanted Grant) (bool, error) {
	grants, err := s.List()
	grants = slices.DeleteFunc(grants, func(g Grant) bool { return g.Project != wanted.Project })
	switch {
	case slices.Contains(grants, wanted):
		return true, nil
	case wanted.Kind == GrantCommand:
		return coversScript(grants, wanted.Rule), err
	case wanted.Kind == GrantRead:
		return slices.ContainsFunc(grants, func(g Grant) bool {
			_, in := files.Below(g.Rule, wanted.Rule)
			return g.Kind == GrantRead && in
		}), err
	}
	return false, err
}
