// Package jsonfile reads and replaces the profile's JSON files that hold secrets.
package jsonfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"github.com/natefinch/atomic"

	"taskhost/eventlog/json"
	"taskhost/host/safefile"
)

// Load decodes a file into value, which a missing file leaves as it is.
// The error for a damaged file ends with the advice.
func Load(path string, value any, advice string) error {
	text, err := safefile.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && json.Unmarshal(text, value) != nil:
		// The decoder's message could quote a secret.
		return fmt.Errorf("%s is damaged; %s", path, advice)
	}
	return err
}

// Save replaces a file, whole or not at all. Only its owner can read a new one.
func Save(path string, value any) error {
	text, err := json.MarshalIndent(value)
	if err != nil {
		return err
	}
	return atomic.WriteFile(path, bytes.NewReader(text))
}
