// Package desktop is the desktop client: a server on loopback, and the page
// that it serves.
//
//	page <--frames and requests--> desktop <--wire--> host
//
// Events are folded here and the page only presents: it gets rows and state,
// with text as patches to HTML. A frame carries its cursor, so a page whose
// socket was cut goes on from there.
//
// Invariants:
//
//   - A request through the HTTPS front needs a paired device's credential, and
//     reaches the host only over a link that presents it.
//   - Every other address begins with this launch's secret. The secret is in
//     no cookie, which other ports would be sent, and on no command line, which
//     other users can read.
//   - Only launching the desktop, pressing Reopen, and opening or waking the page
//     on a device start a host.
//   - Nothing is ever sent again on the page's behalf.
package desktop
