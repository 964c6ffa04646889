package config

// OwnInherited returns nil: Windows has no umask or limits to pass on.
func OwnInherited() *Inherited { return nil }
