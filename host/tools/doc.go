// Package tools is how any engine touches the machine: commands, files, the
// fence around a task's folders and the permission rules. A worker opens one
// [Box] and does all of that through it.
//
// Invariants:
//
//   - A tool runs only after its tool.started is on disk, and a file changes
//     only after its file.changed is.
//   - Permission comes from the task's mode, a person's answer or a grant in
//     the profile. Nothing in a task's folders is consulted.
//   - Whatever is logged is valid UTF-8, bounded, and free of provider keys.
//   - Every process belongs to a call or to a job, and ends with its Box.
package tools
