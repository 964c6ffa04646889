// Package term draws tasks on a terminal and in plain text. It knows events
// and timelines, and nothing of the host.
//
// Text from a model, a tool, a file or another client is never trusted: it
// passes through [Safe] or [Line] first, so the only escape sequences that
// reach a terminal are this package's own.
package term
