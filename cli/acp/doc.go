// Package acp serves the Agent Client Protocol to one editor. It is a
// projection of the host and owns nothing: a session is a task, and ending the
// connection only detaches.
//
// A [view] turns a task's events into what an editor has yet to see, and knows
// no protocol. An [encoder] writes that as version 1.
//
// The concurrency contract:
//
//   - The editor's read loop only sorts messages. It waits for neither the host
//     nor the editor, so a cancel is heard whatever else is going on.
//   - A session's requests reach the host in the order that they arrived.
//   - Each session has one follower, which folds an update from the host and
//     writes all that comes of it at once. An editor that does not read blocks
//     that write and nothing else; the follower then catches up from the log.
//   - The follower answers a prompt, after the last update of its run.
package acp
