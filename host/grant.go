package host

import (
	"context"
	"slices"

	"taskhost/host/tools"
	"taskhost/host/wire"
)

func init() {
	handle(wire.Grants, (*connection).listGrants)
	handle(wire.Allow, (*connection).allow)
	handle(wire.Revoke, (*connection).revoke)
}

func (h *Host) grants() tools.Grants { return tools.Grants(h.opts.Profile.Data) }

func describeGrant(g tools.Grant) wire.Grant {
	return wire.Grant{ID: g.ID(), Project: g.Project, Kind: g.Kind, Rule: g.Rule, Text: g.String()}
}

func (h *Host) grantsThat(match func(tools.Grant) bool) (wire.GrantList, error) {
	all, err := h.grants().List()
	list := wire.GrantList{Grants: []wire.Grant{}}
	for _, g := range all {
		if match(g) {
			list.Grants = append(list.Grants, describeGrant(g))
		}
	}
	return list, err
}

func (c *connection) listGrants(_ context.Context, r wire.GrantsRequest) (wire.GrantList, error) {
	project := tools.RealPath(r.Project)
	return c.host.grantsThat(func(g tools.Grant) bool { return r.Project == "" || g.Project == project })
}

func (c *connection) allow(_ context.Context, r wire.AllowRequest) (wire.Grant, error) {
	if err := checkFolders(r.Project); err != nil {
		return wire.Grant{}, err
	}
	g, err := tools.CommandGrant(r.Project, r.Command, r.Prefix)
	if err != nil {
		return wire.Grant{}, invalid(err)
	}
	return describeGrant(g), c.host.grants().Add(g)
}

func (c *connection) revoke(_ context.Context, r wire.RevokeRequest) (wire.GrantList, error) {
	project := tools.RealPath(r.Project)
	match := func(g tools.Grant) bool {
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
