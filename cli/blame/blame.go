// Package blame reads a file for [wire.Blame], and pairs its lines with the host's answer.
package blame

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"taskhost/host/wire"
)

// Line is a line of a file, with the step that wrote it if a task did.
type Line struct {
	Line int    `json:"line"`
	Text string `json:"text"`
	*wire.Origin
}

// Read returns the request for a file on this machine.
func Read(name string) (request wire.BlameRequest, err error) {
	info, err := os.Stat(name)
	if err != nil {
		return request, err
	} else if !info.Mode().IsRegular() {
		return request, fmt.Errorf("%s is not a regular file", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return request, err
	}
	defer file.Close()
	// The host refuses a file that reaches past the limit.
	request.Content, err = io.ReadAll(io.LimitReader(file, wire.MaxBlameBytes+1))
	if err != nil {
		return request, err
	}
	request.Path, err = filepath.Abs(name)
	return request, err
}

// Lines returns the lines of a request's content, each with its origin in the result.
func Lines(content []byte, result wire.BlameResult) (lines []Line) {
	for text := range strings.Lines(string(content)) {
		line := Line{Line: len(lines) + 1, Text: strings.TrimRight(text, "\r\n")}
		if number := result.Lines[len(lines)]; number > 0 {
			line.Origin = &result.Origins[number-1]
		}
		lines = append(lines, line)
	}
	return lines
}
