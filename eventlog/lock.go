package eventlog

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"time"
)

// writeLock guards the writer. Whoever releases it cannot take it again before
// a goroutine that is already waiting. So a commit waits for at most one turn of upkeep.
type writeLock struct {
	next sync.Mutex // held by the goroutine that is next in line
	held sync.Mutex
}

func (k *writeLock) lock() {
	k.next.Lock()
	defer k.next.Unlock()
	k.held.Lock()
}

func (k *writeLock) tryLock() bool { return k.held.TryLock() }

// unlock must be deferred, because it ends the process if the holder panicked.
// A commit that stopped halfway may have left memory and the database in
// disagreement, and callers further up would recover and carry on.
func (k *writeLock) unlock() {
	if cause := recover(); cause != nil {
		fmt.Fprintf(os.Stderr, "panic while writing the log: %v\n\n%s", cause, debug.Stack())
		os.Exit(2)
	}
	k.held.Unlock()
}

// write runs fn in a transaction of its own.
func (l *Log) write(durable bool, fn func(w *writer) error) error {
	l.writing.lock()
	defer l.writing.unlock()
	return l.w.transact(durable, func() error { return fn(&l.w) })
}

// upkeepTurn is how long upkeep goes on taking steps in one transaction.
const upkeepTurn = 3 * time.Millisecond

// writeInSteps calls step until it has no more to do, in many short
// transactions. Each step must be small, and leave the database consistent.
func (l *Log) writeInSteps(ctx context.Context, step func(w *writer) (more bool, err error)) error {
	for more := true; more; {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := l.write(false, func(w *writer) (err error) {
			begun := time.Now()
			for {
				more, err = step(w)
				if err != nil || !more || time.Since(begun) >= upkeepTurn {
					return err
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// writeEach is [Log.writeInSteps] with one step for each item.
func writeEach[T any](ctx context.Context, l *Log, items []T, step func(*writer, T) error) error {
	if len(items) == 0 {
		return nil
	}
	return l.writeInSteps(ctx, func(w *writer) (bool, error) {
		item := items[0]
		items = items[1:]
		return len(items) > 0, step(w, item)
	})
}
