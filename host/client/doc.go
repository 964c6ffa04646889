// Package client is the Go client of a taskhost host. The terminal, the ACP
// adapter and the desktop are all built on it.
//
// A [Client] is safe for concurrent use. When its connection breaks it:
//
//   - retries for [ReconnectFor], and never starts a host while doing so;
//   - resumes every [Subscription] from its cursor, and only then lets calls through;
//   - repeats a read that was in flight, but never a command. [Admit] settles
//     a command by looking up its receipt.
//
// There is one exception. If the host was stopped, a client that has
// [Options.Start] and has never subscribed starts the successor for its next
// request, as it would have done had it connected a moment later.
//
// After [ReconnectFor] the link is [Lost], and everything fails until [Client.Reopen].
//
// A program that stays open through outages reads its subscriptions with
// [Subscription.Advance], which also says when the host has gone and when the
// subscription has caught up again.
//
// A subscription that is not read holds at most one window of updates, and
// delays neither calls nor other subscriptions.
package client
