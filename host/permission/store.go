package permission

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"taskhost/host/jsonfile"
	"taskhost/host/workspace/files"
)

const maxGrants = 10000

// Store is a profile's data folder, where its grants are kept. They are read
// afresh for each decision, so revoking one takes effect at once.
type Store string

func (s Store) path() string { return filepath.Join(string(s), "grants.json") }

// changingGrants guards every store. A lock in the process is enough, since one host owns a profile.
var changingGrants sync.Mutex

// List returns the grants, oldest first.
func (s Store) List() (grants []Grant, err error) {
	if err := jsonfile.Load(s.path(), &grants, "repair or delete it"); err != nil {
		return nil, err
	}
	return grants, nil
}

// Add stores a grant.
func (s Store) Add(g Grant) error {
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
func (s Store) Revoke(match func(Grant) bool) error {
	return s.update(func(grants []Grant) ([]Grant, error) { return slices.DeleteFunc(grants, match), nil })
}

func (s Store) update(change func([]Grant) ([]Grant, error)) error {
	changingGrants.Lock()
	defer changingGrants.Unlock()
	grants, err := s.List()
	if err == nil {
		grants, err = change(grants)
	}
	if err != nil {
		return err
	}
	return jsonfile.Save(files.RealPath(s.path()), grants)
}
