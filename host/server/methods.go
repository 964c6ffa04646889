package server

import (
	"context"

	"taskhost/eventlog/json"
	"taskhost/host"
	"taskhost/host/rpc"
	"taskhost/host/wire"
)

// table lists every method under the scope that it needs.
var table = map[wire.Scope][]method{
	// These work without an accepted hello.
	"": {
		own(wire.Hello, (*connection).greet),
		own(wire.Status, (*connection).status).forDevices(),
		own(wire.Stop, (*connection).stopHost),
	},
	wire.Observe: {
		own(wire.Follow, (*connection).follow).forDevices(),
		own(wire.Watch, (*connection).watch).forDevices(),
		route(wire.Sandbox, host.Reader.Sandbox),
		route(wire.Resolve, host.Reader.Resolve).forDevices(),
		route(encodedResult(wire.List), host.Reader.List).forDevices(),
		route(wire.GetSnapshot, host.Reader.Snapshot).forDevices(),
		route(encodedResult(wire.GetRows), host.Reader.Rows).forDevices(),
		route(wire.GetEvents, host.Reader.Events).forDevices(),
		route(wire.GetPayload, host.Reader.Payload).forDevices(),
		route(wire.GetRequest, host.Reader.ModelRequest).forDevices(),
		route(wire.GetTrace, host.Reader.Trace).forDevices(),
		route(wire.GetComparison, host.Reader.Comparison).forDevices(),
		route(wire.Search, host.Reader.Search).forDevices(),
		route(wire.Lookup, host.Messages.Lookup).forDevices(),
		route(wire.Settings, host.Tasks.Settings).forDevices(),
		route(wire.Diff, host.Files.Diff).forDevices(),
		route(wire.Blame, host.Files.Blame),
		route(wire.History, host.Files.History),
		route(wire.InspectFolder, host.Files.InspectFolder).forDevices(),
		route(wire.FindFiles, host.Files.FindFiles).forDevices(),
		route(wire.Commands, host.Tasks.Commands).forDevices(),
		route(wire.Prompts, host.Reader.Prompts).forDevices(),
		route(wire.Grants, host.Grants.List),
		route(wire.Accounts, host.Accounts.List),
		route(wire.Agents, host.Preparations.Agents),
	},
	wire.Drive: {
		route(wire.Send, host.Messages.Send).forDevices(),
		route(wire.Retry, host.Messages.Retry).forDevices(),
		route(wire.Answer, host.Messages.Answer).forDevices(),
		route(wire.Cancel, host.Messages.Cancel).forDevices(),
		command(wire.ContinueQueue, host.Messages.ContinueQueue),
		command(wire.EditQueued, host.Messages.Edit),
		route(wire.Compare, host.Messages.Compare),
		route(wire.Keep, host.Files.Keep),
		route(wire.Create, host.Tasks.Create),
		route(wire.Change, host.Tasks.Change).forDevices(),
		command(wire.Wake, host.Tasks.Wake),
		command(wire.Exclude, host.Tasks.Exclude),
		command(wire.OfferMCP, host.Tasks.OfferMCP),
		route(wire.Fork, host.Tasks.Fork),
		route(wire.Import, host.Tasks.Import),
		route(wire.Delete, host.Tasks.Delete),
		route(wire.DeleteMany, host.Tasks.DeleteMany),
		route(wire.Revert, host.Files.Revert),
		route(wire.PreviewRewind, host.Files.PreviewRewind),
		route(wire.Rewind, host.Files.Rewind),
		route(wire.PreviewLanding, host.Files.PreviewLanding).forDevices(),
		route(wire.Land, host.Files.Land).forDevices(),
		route(wire.Discard, host.Files.Discard),
		route(wire.Restore, host.Files.Restore),
		route(wire.Bundle, host.Files.Bundle),
		route(wire.Receive, host.Tasks.Receive),
		route(wire.Prepare, host.Preparations.Prepare),
		route(wire.AgentSessions, host.Preparations.Sessions),
		command(wire.Authenticate, host.Preparations.Authenticate),
		route(wire.Choose, host.Preparations.Choose),
		command(wire.ClosePrepared, host.Preparations.Close),
	},
	wire.Administer: {
		route(wire.Allow, host.Grants.Allow),
		route(wire.Revoke, host.Grants.Revoke),
		route(wire.Login, host.Accounts.Login),
		route(wire.Logout, host.Accounts.Logout),
		route(wire.SwitchAccount, host.Accounts.Switch),
		command(wire.SetAddress, host.Devices.SetAddress),
		route(wire.Invite, host.Devices.Invite),
		route(wire.Pair, host.Devices.Pair),
		route(wire.Devices, host.Devices.List),
		route(wire.RevokeDevices, host.Devices.Revoke),
		command(wire.Repair, host.Tasks.Repair),
		command(wire.Rebuild, host.Tasks.Rebuild),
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

	givenToDevices bool
}

// forDevices lets a device that was paired without --full call a method. Package host limits what it may ask.
func (m method) forDevices() method {
	m.givenToDevices = true
	return m
}

// subject is one of the host's views of a client, such as [host.Messages].
type subject interface{ ~struct{ *host.Client } }

// route makes a method that the host answers. Its context ends when the connection does.
func route[S subject, P, R any](m wire.Method[P, R], answer func(S, context.Context, P) (R, error)) method {
	return own(m, func(c *connection, params P) (R, error) {
		return answer(S{c.client.Load()}, c.ctx, params)
	})
}

// command is [route] for a method that has no result.
func command[S subject, P any](m wire.Method[P, wire.None], do func(S, context.Context, P) error) method {
	return route(m, func(s S, ctx context.Context, params P) (wire.None, error) { return wire.None{}, do(s, ctx, params) })
}

// encodedResult is a method whose result the host has as JSON already.
func encodedResult[P, R any](m wire.Method[P, R]) wire.Method[P, json.Encoded[R]] {
	return wire.Method[P, json.Encoded[R]](m)
}

// own makes a method that the connection answers itself.
func own[P, R any](m wire.Method[P, R], answer func(*connection, P) (R, error)) method {
	return method{name: m.Name, scope: m.Scope, call: func(c *connection, r *rpc.Request) (any, error) {
		var params P
		if err := r.Decode(&params); err != nil {
			return nil, wire.Errorf(wire.Invalid, "%v", err)
		}
		return answer(c, params)
	}}
}
