package server

import (
	"context"

	"taskhost/host"
	"taskhost/host/rpc"
	"taskhost/host/wire"
)

// table lists every method under the scope that it needs.
var table = map[wire.Scope][]method{
	// These work without an accepted hello.
	"": {
		own(wire.Hello, (*connection).greet),
		own(wire.Status, (*connection).status),
		own(wire.Stop, (*connection).stopHost),
	},
	wire.Observe: {
		own(wire.Follow, (*connection).follow),
		own(wire.Watch, (*connection).watch),
		route(wire.Sandbox, host.Reader.Sandbox),
		route(wire.Resolve, host.Reader.Resolve),
		route(wire.List, host.Reader.List),
		route(wire.GetSnapshot, host.Reader.Snapshot),
		route(wire.GetRows, host.Reader.Rows),
		route(wire.GetEvents, host.Reader.Events),
		route(wire.GetPayload, host.Reader.Payload),
		route(wire.GetRequest, host.Reader.ModelRequest),
		route(wire.GetTrace, host.Reader.Trace),
		route(wire.GetComparison, host.Reader.Comparison),
		route(wire.Search, host.Reader.Search),
		route(wire.Lookup, host.Messages.Lookup),
		route(wire.Settings, host.Tasks.Settings),
		route(wire.Diff, host.Files.Diff),
		route(wire.Blame, host.Files.Blame),
		route(wire.History, host.Files.History),
		route(wire.InspectFolder, host.Files.InspectFolder),
		route(wire.FindFiles, host.Files.FindFiles),
		route(wire.Commands, host.Tasks.Commands),
		route(wire.Prompts, host.Reader.Prompts),
		route(wire.Grants, host.Grants.List),
		route(wire.Accounts, host.Accounts.List),
		route(wire.Agents, host.Preparations.Agents),
	},
	wire.Drive: {
		route(wire.Send, host.Messages.Send),
		route(wire.Retry, host.Messages.Retry),
		route(wire.Answer, host.Messages.Answer),
		route(wire.Cancel, host.Messages.Cancel),
		route(wire.ContinueQueue, host.Messages.ContinueQueue),
		route(wire.EditQueued, host.Messages.Edit),
		route(wire.Compare, host.Messages.Compare),
		route(wire.Keep, host.Files.Keep),
		route(wire.Create, host.Tasks.Create),
		route(wire.Change, host.Tasks.Change),
		route(wire.Wake, host.Tasks.Wake),
		route(wire.Exclude, host.Tasks.Exclude),
		route(wire.OfferMCP, host.Tasks.OfferMCP),
		route(wire.Fork, host.Tasks.Fork),
		route(wire.Import, host.Tasks.Import),
		route(wire.Delete, host.Tasks.Delete),
		route(wire.DeleteMany, host.Tasks.DeleteMany),
		route(wire.Revert, host.Files.Revert),
		route(wire.PreviewRewind, host.Files.PreviewRewind),
		route(wire.Rewind, host.Files.Rewind),
		route(wire.PreviewLanding, host.Files.PreviewLanding),
		route(wire.Land, host.Files.Land),
		route(wire.Discard, host.Files.Discard),
		route(wire.Restore, host.Files.Restore),
		route(wire.Bundle, host.Files.Bundle),
		route(wire.Receive, host.Tasks.Receive),
		route(wire.Prepare, host.Preparations.Prepare),
		route(wire.AgentSessions, host.Preparations.Sessions),
		route(wire.Authenticate, host.Preparations.Authenticate),
		route(wire.Choose, host.Preparations.Choose),
		route(wire.ClosePrepared, host.Preparations.Close),
	},
	wire.Administer: {
		route(wire.Allow, host.Grants.Allow),
		route(wire.Revoke, host.Grants.Revoke),
		route(wire.Login, host.Accounts.Login),
		route(wire.Logout, host.Accounts.Logout),
		route(wire.SwitchAccount, host.Accounts.Switch),
		route(wire.SetAddress, host.Devices.SetAddress),
		route(wire.Invite, host.Devices.Invite),
		route(wire.Pair, host.Devices.Pair),
		route(wire.Devices, host.Devices.List),
		route(wire.RevokeDevices, host.Devices.Revoke),
		route(wire.Repair, host.Tasks.Repair),
		route(wire.Rebuild, host.Tasks.Rebuild),
	},
}

// methods is the table by name.
var methods = func() map[string]method {
	byName := map[string]method{}
	for _, group := range table {
		for _, m := range group {
			byName[m.name] = m
		}
	}
	return byName
}()

type method struct {
	name  string
	scope wire.Scope
	call  func(*connection, *rpc.Request) (any, error)
}

// subject is one of the host's views of a client, such as [host.Messages].
type subject interface{ ~struct{ *host.Client } }

// route makes a method that the host answers. Its context ends when the connection does.
func route[S subject, P, R any](m wire.Method[P, R], answer func(S, context.Context, P) (R, error)) method {
	return own(m, func(c *connection, params P) (R, error) {
		return answer(S{c.client.Load()}, c.ctx, params)
	})
}

// own makes a method that the connection answers itself.
func own[P, R any](m wire.Method[P, R], answer func(*connection, P) (R, error)) method {
	return method{m.Name, m.Scope, func(c *connection, r *rpc.Request) (any, error) {
		var params P
		if err := r.Decode(&params); err != nil {
			return nil, wire.Errorf(wire.Invalid, "%v", err)
		}
		return answer(c, params)
	}}
}
