//go:build linux && !amd64

package sandbox

var legacyMetadataCalls []uint32
