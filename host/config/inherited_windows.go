package config

// OwnInherited returns nil: Windows has no umask or limits to pass on.
func OwnInherited() *Inherited { return nil }

// LiftSoftLimits does nothing on Windows.
func LiftSoftLimits() {}
