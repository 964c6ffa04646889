// Package host owns a profile's tasks. It admits messages, runs them on
// engines, and decides how long the process lives. It knows nothing of
// connections: package server speaks the wire and calls this package.
//
// Whoever wants something of the host joins it as a [Client]. What a client can
// do is grouped by subject: [Messages], [Tasks], [Reader], [Files], [Grants],
// [Accounts], [Devices] and [Preparations]. Each of their exported methods is a wire method.
//
// Invariants:
//
//   - A task's decisions are made under its lock, from its committed state, and
//     are committed before the lock is released. The lock is never held across
//     a call to an engine, a child process or a client.
//   - A run's end and the next run's start are one commit. So a task that is
//     not running has only held messages. A run is open in the log only while
//     this process runs it, or has yet to record its end.
//   - A subscriber is a cursor into the log. Nothing waits for it.
//   - Identity and environment come from the client, never from a request.
//   - A panic fails the run or the request that caused it. So every lock is
//     released with defer.
//
// Locks are taken in this order: a receipt, a parent task, its delegate, the
// log. Every other type guards only its own fields, and takes none of those
// locks while it holds its own.
package host
