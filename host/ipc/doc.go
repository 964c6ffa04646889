// Package ipc elects the one host of a profile and connects its clients to it,
// over a Unix socket or a Windows named pipe that only the profile's user can
// reach. Nothing here listens on TCP.
//
// The lock decides who owns a profile; the socket is only an address. A host
// calls [Own], [Owner.Listen] and [Ready] in that order, and to stop it closes
// the listener, finishes its work and calls [Owner.Release]. So a profile is
// in one of three states:
//
//   - unlocked: there is no host, whatever files are lying about;
//   - locked and listening: there is a live host;
//   - locked and silent: a host is starting or stopping, and others wait.
//
// To tell these apart the package connects and hangs up without a word. A host
// must not count such a connection as a client.
package ipc
