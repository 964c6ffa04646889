package acp

import "os"

// Pollable returns f as it is: an inherited pipe cannot be made to wait without a thread.
func Pollable(f *os.File) (_ *os.File, restore func()) { return f, func() {} }
