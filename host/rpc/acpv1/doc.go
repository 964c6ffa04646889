// Package acpv1 holds the messages of the Agent Client Protocol, version 1,
// and their conversions to and from events. Both sides use it: the adapter that
// editors talk to, and the engine that talks to external agents.
//
// Decoding is tolerant: unknown fields are ignored and unknown variants are
// kept or skipped, never fatal. What the From functions build is valid under
// the protocol's schema whatever the event held.
package acpv1
