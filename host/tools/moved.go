package tools

import (
	"taskhost/host/secret"
	"taskhost/host/workspace/files"
)

// Mask is [secret.Mask].
type Mask = secret.Mask

// RealPath is [files.RealPath].
func RealPath(path string) string { return files.RealPath(path) }

// Below is [files.Below].
func Below(folder, path string) (string, bool) { return files.Below(folder, path) }
