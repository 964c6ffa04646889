// Package clipboard stands in for github.com/atotto/clipboard, which the editor's
// library imports for two keys that taskhost does not bind. The real package
// searches PATH for four or more programs as it is initialized, and every
// command and every host would pay for that.
package clipboard

import "errors"

// ReadAll always fails.
func ReadAll() (string, error) { return "", errors.ErrUnsupported }

// WriteAll always fails.
func WriteAll(string) error { return errors.ErrUnsupported }
