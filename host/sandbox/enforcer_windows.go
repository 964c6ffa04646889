package sandbox

import "io/fs"

// Windows has no enforcer, so nothing here is reached with a policy.

const sharedLoopback = true

func enforcers() []*enforcer { return nil }

func cure() string { return "run taskhost inside WSL 2" }

func runHelper() {}

func fileNumber(fs.FileInfo) uint64 { return 1 }

func isOurs(fs.FileInfo) bool { return false }
