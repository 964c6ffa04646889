// Package tools has the tools that a model calls. An external agent's file and
// terminal requests run on the same code. A worker opens one [Box] and does
// everything through it.
//
// Invariants:
//
//   - A tool runs only after its tool.started is on disk, and a file changes
//     only after its file.changed is.
//   - Package permission decides what may run. Nothing outside the task's
//     folders is read before that.
//   - Whatever is logged is valid UTF-8, bounded, and free of known secrets.
//   - Every process belongs to a call or to a job, and ends with its Box.
package tools
