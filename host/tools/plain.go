package tools

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// plainText returns a command's output as a terminal would leave it: without
// colour codes, and with only the last state of a line that was redrawn.
func plainText(output string) string {
	if !strings.ContainsAny(output, "\x1b\r") {
		return output
	}
	// Each line is taken alone, so that a code that was cut short swallows nothing more.
	lines := strings.Split(output, "\n")
	for i, line := range lines {
		line = ansi.Strip(toLineStart.Replace(line))
		line = strings.TrimRight(line, "\r")
		lines[i] = line[strings.LastIndexByte(line, '\r')+1:]
	}
	return strings.Join(lines, "\n")
}

// toLineStart turns the codes that move to the first column into the carriage return that they stand for.
var toLineStart = strings.NewReplacer("\x1b[G", "\r", "\x1b[0G", "\r", "\x1b[1G", "\r")
