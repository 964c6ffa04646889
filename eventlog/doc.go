// Package eventlog stores tasks in SQLite. It is the only package with SQL.
//
// Invariants:
//
//   - An event is numbered, folded and stored by one commit, with its receipt,
//     its payloads and the projections that it changes. A commit that fails
//     leaves no trace, in the database or in memory.
//   - Nothing is visible through a [Task] before its commit. A commit that
//     holds an event of a durable kind is fsynced first.
//   - A commit takes everything queued since the previous one. Only in a flood does it wait on a timer.
//   - A panic while writing ends the process.
//   - Upkeep takes the writer for a few milliseconds at a time, and never ahead
//     of a commit that waits. A search never waits longer for upkeep either.
//   - No read transaction is open while a caller's function runs. Only scrubbing
//     and verifying keep one for more than a page of results.
//   - Packing changes how deltas are stored, never what a read returns.
//   - A row that cannot be read fails its own task with [ErrDamaged], and nothing else.
//
// One process at a time may [Open] a database; the caller holds that lock. Any
// number may use [OpenReader] beside it.
package eventlog
