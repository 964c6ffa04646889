//go:build !linux || race

package rpc

import "io"

// Direct returns stream. Only Linux has a cheaper way to use it, and the race
// detector learns the order of reads and writes from the ordinary one.
func Direct(stream io.ReadWriter) io.ReadWriter { return stream }
