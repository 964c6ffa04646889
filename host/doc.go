// Package host owns a profile's tasks: it admits messages, runs them on
// engines, and serves the log to clients.
//
// Invariants:
//
//   - A task's decisions are made under its lock, from its committed state, and
//     are committed before the lock is released. The lock is never held across
//     a call to an engine, a child process or a client.
//   - A run's end and the next run's start are one commit. So a task that is
//     not running has only held messages, and a run is open in the log only
//     while this process runs it or owes its ending.
//   - A subscriber is a cursor and a goroutine. Nothing waits for it.
//   - Identity, scopes and environment come from the connection.
//
// Locks are taken in this order: a receipt, a task, the log's, the host's.
package host
