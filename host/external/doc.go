// Package external runs ACP agents as engines.
//
// A [connection] is one initialized agent process. A [session] binds it to one
// task: it turns the agent's updates into events and serves its requests. A
// [worker] keeps a task's session between turns and replaces it when it has
// died or no longer fits. A [preparation] is a connection that has no task yet.
//
// Invariants:
//
//   - A prompt or a steer is logged first and then written once, unless the agent hands the steer back.
//   - Updates and answers are handled on the connection's read loop, so events
//     keep the agent's order, and a log that is behind slows the agent down.
//   - What an agent replays of a session that the log already holds is dropped.
//   - Nothing waits on an agent without a deadline, except a turn that nobody cancelled.
package external
