package proc

// Succeed does nothing. Windows ends a dead process's jobs as it frees that process's locks.
func Succeed(string) {}
