//go:build !(darwin && nsxpc)

package nsxpc

// Main does nothing in this build.
func Main() {}
