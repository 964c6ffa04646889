package host

import (
	"context"
	"errors"
	"slices"

	"taskhost/host/permission"
	"taskhost/host/wire"
	"taskhost/host/workspace/files"
)

func (h *Host) grants() permission.Store { return permission.Store(h.opts.Profile.Data) }

func describeGrant(g permission.Grant) wire.Grant {
	return wire.Grant{ID: g.ID(), Project: g.Project, Kind: g.Kind, Rule: g.Rule, Text: g.String()}
}

func (h *Host) grantsThat(match func(permission.Grant) bool) (wire.GrantList, error) {
	all, err := h.grants().List()
	list := wire.GrantList{Grants: []wire.Grant{}}
	for _, g := range all {
		if match(g) {
			list.Grants = append(list.Grants, describeGrant(g))
		}
	}
	return list, err
}

// List lists a project's grants, or all.
func (c Grants) List(_ context.Context, r wire.GrantsRequest) (wire.GrantList, error) {
	project := files.RealPath(r.Project)
	return c.host.grantsThat(func(g permission.Grant) bool { return r.Project == "" || g.Project == project })
}

// Allow grants a command or a host in a project.
func (c Grants) Allow(_ context.Context, r wire.AllowRequest) (wire.Grant, error) {
	if err := checkFolders(r.Project); err != nil {
		return wire.Grant{}, err
	}
	g, err := grantFor(r)
	if err != nil {
		return wire.Grant{}, invalid(err)
	}
	defer c.host.permissions.Announce()
	return describeGrant(g), c.host.grants().Add(g)
}

func grantFor(r wire.AllowRequest) (permission.Grant, error) {
	switch {
	case r.Host == "":
		return permission.CommandGrant(r.Project, r.Command, r.Prefix)
	case r.Command != "" || r.Prefix:
		return permission.Grant{}, errors.New("grant either a command or a host")
	}
	return permission.HostGrant(r.Project, r.Host)
}

// Revoke removes grants.
func (c Grants) Revoke(_ context.Context, r wire.RevokeRequest) (wire.GrantList, error) {
	project := files.RealPath(r.Project)
	match := func(g permission.Grant) bool {
		return r.Project != "" && g.Project == project || slices.Contains(r.IDs, g.ID())
	}
	list, err := c.host.grantsThat(match)
	if err != nil {
		return list, err
	}
	for _, id := range r.IDs {
		if !slices.ContainsFunc(list.Grants, func(g wire.Grant) bool { return g.ID == id }) {
			return list, wire.Errorf(wire.NotFound, "there is no grant %.40q; list them with `taskhost permissions`", id)
		}
	}
	return list, c.host.grants().Revoke(match)
}
