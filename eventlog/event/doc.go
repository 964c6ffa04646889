// Package event is the vocabulary of a task's log. It is part of the public,
// versioned contract: these types are stored, exported and sent as they are.
//
// Invariants:
//
//   - A task's revisions start at 1 and have no gaps.
//   - A receipt is unique within its task. An admission's receipt is the ULID
//     that the client minted, and also names the run that it leads to.
//   - An event never changes once it is appended, so it may be shared freely
//     between goroutines.
//   - A kind that this build does not know decodes as [Unknown] and encodes
//     back unchanged.
//   - Every string is valid UTF-8. Producers see to that.
package event
