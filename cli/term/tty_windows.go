package term

import (
	"context"
	"os"

	"golang.org/x/sys/windows"
)

// enableSequences asks the console to interpret what is written to f.
func enableSequences(f *os.File) bool {
	var mode uint32
	console := windows.Handle(f.Fd())
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}

const terminalDevice = "CONIN$"

func foreground(*os.File) bool { return true }

// pipeHoldsData cannot look into a pipe here, so it assumes that the pipe was made to carry something.
func pipeHoldsData(*os.File) bool { return true }

func discardInput(f *os.File) { _ = windows.FlushConsoleInputBuffer(windows.Handle(f.Fd())) }

// watchSize has nothing to do: a console reports its size among the keys.
func watchSize(context.Context, func()) {}

func suspend() {}
