//go:build race

package ipc

// A host built with the race detector has to be told where to report.
func init() { diagnostics = append(diagnostics, "GORACE") }
