// Package rpc is JSON-RPC 2.0 with one message on each line. It carries the
// host's wire and both sides of ACP.
//
// The concurrency contract:
//
//   - [Conn.Serve] reads one message at a time and calls the handler, or the
//     callback of a call, on its own goroutine. Messages are therefore seen in
//     order, and a slow handler slows the peer down instead of filling a queue.
//   - A handler that must wait starts a goroutine and replies from there. It
//     must never wait for the answer to a call on the same connection.
//   - Writes go out whole, in the order that they were made, on the caller's
//     goroutine. They block while the peer does not read, until the stream is closed.
//   - A line that is too long or is not JSON-RPC is refused; the connection lives.
package rpc
