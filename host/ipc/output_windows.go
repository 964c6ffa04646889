package ipc

import (
	"os"

	"golang.org/x/sys/windows"
)

// takeOutput returns standard output, having replaced it and closed standard error.
func takeOutput() *os.File {
	output := os.Stdout
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		_ = windows.SetStdHandle(windows.STD_OUTPUT_HANDLE, windows.Handle(null.Fd()))
		_ = windows.SetStdHandle(windows.STD_ERROR_HANDLE, windows.Handle(null.Fd()))
		if os.Stderr.Fd() != output.Fd() {
			os.Stderr.Close()
		}
		os.Stdout, os.Stderr = null, null
	}
	return output
}
