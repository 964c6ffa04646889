package desktop

import "taskhost/host/wire"

//go:generate go test -run TestPageTypesAreCurrent . -update

// requests lists all that the page may ask for. A call passes a method of the
// host on as it is, under call/METHOD. The page's types.d.ts is generated from this table.
func (d *Desktop) requests() []request {
	return []request{
		ask(d, "task.send", d.send),
		call(d, wire.Lookup),
		call(d, wire.Retry),
		call(d, wire.Answer),
		call(d, wire.Cancel),
		call(d, wire.ContinueQueue),
		call(d, wire.EditQueued),

		ask(d, "comparison.start", d.compare),
		call(d, wire.GetComparison),
		call(d, wire.Keep),

		call(d, wire.List),
		call(d, wire.Search),
		call(d, wire.Settings),
		call(d, wire.Commands),
		call(d, wire.FindFiles),
		call(d, wire.Change),
		call(d, wire.Exclude),
		call(d, wire.Fork),
		call(d, wire.Revert),
		call(d, wire.PreviewRewind),
		call(d, wire.Rewind),
		call(d, wire.DeleteMany),

		call(d, wire.PreviewLanding),
		call(d, wire.Land),
		call(d, wire.Discard),
		call(d, wire.Restore),

		call(d, wire.Status),
		call(d, wire.Accounts),
		call(d, wire.Login),

		call(d, wire.Agents),
		call(d, wire.Prepare),
		call(d, wire.AgentSessions),
		call(d, wire.Authenticate),
		call(d, wire.ClosePrepared),
		call(d, wire.GetTrace),
		call(d, wire.GetRequest),

		ask(d, "rows", olderRows),
		ask(d, "moment", moment),
		ask(d, "request", modelRequest),
		ask(d, "changes", changes),
		ask(d, "blame", blameFile),
		ask(d, "review/change", d.changeReview),
		ask(d, "review/send", d.sendReview),
		ask(d, "folder", describeFolder),

		ask(d, "draft/keep", d.keepDraft),
		ask(d, "draft/kept", d.keptDraft),

		local("reopen", d.reopen),
		local("replace", d.replace),
		local("quit", d.leave),
	}
}
