// Package sandbox runs a task's commands where they cannot harm the rest of the machine.
//
// A [Policy] says what a command may read and write. It is resolved to a layout,
// which is a list of paths with an access each, and an enforcer holds the command
// to that layout: namespaces or Landlock on Linux, and Seatbelt on macOS. The only
// way to the network is the host's proxy, which asks before each new host.
//
// Invariants:
//
//   - No enforcer is used before [Probe] has seen it refuse what it must refuse.
//   - A command with a policy runs confined or not at all. There is no fallback.
//   - Nothing that a command writes to a build cache is seen by programs outside.
//   - A confined command's tree ends with the host, like any tree of package proc.
package sandbox
