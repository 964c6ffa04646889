// Package projections holds the pure folds over a task's events. It does no
// I/O and reads no clock, and the host and every client link the same code.
//
// Invariants:
//
//   - A [Snapshot] taken at any revision, followed by the events after it,
//     gives the same [Timeline] as all the events.
//   - Folding merged deltas gives the same result as folding them one by one.
//   - A [State] is as large as its open work, not as its history.
//   - Rows are added in order of their ids, and a settled row never changes.
//   - An event that makes no sense where it stands is skipped, never fatal.
package projections
