// Package wire is the contract between the host and its clients: the methods,
// their requests and results, the error codes and the protocol versions. It
// holds types only. Events and snapshots travel as the event and projections
// packages define them.
//
// Within a protocol version, fields and methods are added and never change
// meaning. [Hello], [Status] and [Stop] keep their shape in every version.
package wire
