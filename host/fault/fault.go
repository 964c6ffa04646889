// Package fault turns a panic into an error, so that a mistake in one run or
// request does not end the host and every other task with it.
//
// Code that runs under [Catch] must release its locks with defer.
package fault

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Panic is the error of work that panicked. Its stack is in the host's log file.
type Panic struct{ Value any }

func (p *Panic) Error() string {
	return fmt.Sprintf("a fault in taskhost: %v (the host's log has the details)", p.Value)
}

// Catch calls fn and returns its error, or a [*Panic] if it panicked.
func Catch(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			slog.Error("recovered from a panic", "panic", value, "stack", string(debug.Stack()))
			err = &Panic{value}
		}
	}()
	return fn()
}

// CatchResult is [Catch] for work that has a result.
func CatchResult[T any](fn func() (T, error)) (result T, err error) {
	err = Catch(func() error {
		result, err = fn()
		return err
	})
	return result, err
}

// Contain wraps the body of a goroutine. If fn panics, failed gets the [*Panic].
// Pass nil for work whose failure only needs to be logged.
func Contain(fn func(), failed func(error)) func() {
	return func() {
		err := Catch(func() error {
			fn()
			return nil
		})
		if err != nil && failed != nil {
			failed(err)
		}
	}
}
