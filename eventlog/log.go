package eventlog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"modernc.org/sqlite"

	"taskhost/eventlog/event"
	"taskhost/host/wake"
	"taskhost/projections"
)

// Options connect a log to its owner.
type Options struct {
	Logger *slog.Logger
	// OnSummary is called after each commit that changes a task's summary, in
	// order. It must not block or call the log.
	OnSummary func(account string, summary projections.Summary)
	// OnLost is called once if the database's files are found deleted or replaced.
	// The log takes no more events then, and should be closed. It must not block or call the log.
	OnLost func()
}

// Log is the database as its one owner sees it. It is safe for concurrent use.
type Log struct {
	*Reader
	opts       Options
	pool       *sql.DB
	stop       context.CancelFunc
	goroutines sync.WaitGroup

	// Locks are taken in this order.
	tidying   sync.Mutex // one packing pass at a time
	scrubbing sync.Mutex
	repair    repairState
	writing   writeLock // guards w, spare and each task's stored field
	w         writer
	spare     []request // the previous queue, to be used again
	mu        sync.Mutex
	queue     []request
	queued    int // the weight of queue
	loaded    map[event.ID]*Task

	pace    *rate.Limiter // of the commits that nobody waits for
	overdue *time.Timer   // see [Stream.Queue]
	emitted wake.Bell     // the queue has events that nobody waits for
	untidy  wake.Bell     // a task has gone idle
}

// Open opens or creates a log, migrating it if it is older than this build.
func Open(ctx context.Context, path string, opts Options) (*Log, error) {
	files, err := openFiles(path)
	if err != nil {
		return nil, err
	}
	_, _ = sqlite.Fdatasync(true) // Where the system has it, this is as durable as fsync and cheaper.
	pool, err := openPool(path, "rw")
	if err != nil {
		return nil, errors.Join(err, files.main.Close())
	}
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	if err := syncLeftovers(files.path); err != nil {
		opts.Logger.Error("cannot sync what the last owner wrote", "error", err) // reads must go on
	}
	l := &Log{
		opts: opts, pace: rate.NewLimiter(commitsPerSecond, commitBurst), pool: pool, loaded: map[event.ID]*Task{},
		overdue: time.NewTimer(queueWait), emitted: wake.NewBell(), untidy: wake.NewBell(),
	}
	files.onLost = opts.OnLost
	l.w.files, l.w.shardSize, l.w.onCorrupt = files, defaultShardSize, l.suspectDamage
	if err := l.open(ctx, path); err != nil {
		return nil, errors.Join(err, l.close())
	}
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	l.stop = stop
	// The first read has to open a connection. This one does that while the first client is connecting.
	l.goroutines.Go(func() { _, _, _ = l.find(event.ID{}) })
	l.goroutines.Go(func() { l.commitEmitted(background) })
	l.goroutines.Go(func() { l.keepTidy(background) })
	return l, nil
}

// syncLeftovers syncs the WAL that a crash left behind. The last owner may have
// died between writing a commit and syncing it, and this one is about to show it.
func syncLeftovers(path string) error {
	wal, err := os.OpenFile(path+"-wal", os.O_WRONLY, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(wal.Sync(), wal.Close())
}

func (l *Log) open(ctx context.Context, path string) (err error) {
	upgradeErr := upgrade(ctx, l.pool, l.w.files)
	if upgradeErr != nil && !errors.Is(upgradeErr, errDamagedMigration) {
		return upgradeErr
	}
	l.w.conn, err = l.pool.Conn(ctx)
	if err != nil {
		return err
	}
	l.w.on = l.w.conn
	if upgradeErr != nil {
		if err := l.migrateDamaged(ctx); err != nil {
			return errors.Join(upgradeErr, err)
		}
	}
	// A backup made by VACUUM INTO comes back in another journal mode.
	if _, err := l.w.conn.ExecContext(ctx, `PRAGMA journal_mode = WAL; `+writerSettings); err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	if err := errors.Join(l.w.files.remember(&l.w), l.finishRepair()); err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	// Whatever was being staged when the last owner went will never be finished.
	staged, err := l.w.unfinished(statusStaged)
	if err != nil {
		return err
	}
	for _, n := range staged {
		l.discard(n)
	}
	l.Reader, err = newReader(path)
	if err == nil {
		l.db.onCorrupt = l.suspectDamage
	}
	return err
}

// Close commits what is queued, tidies for a moment and closes the database.
func (l *Log) Close() error {
	l.stop()
	l.goroutines.Wait()
	l.flush()
	if l.filesLost() {
		return l.closeLost()
	}
	ctx, cancel := context.WithTimeout(context.Background(), lastTidy)
	defer cancel()
	l.tidyOrLog(ctx)
	return l.close()
}

// close closes the writer last, because the last connection copies the WAL into the database.
func (l *Log) close() error {
	var errs []error
	if l.Reader != nil {
		errs = append(errs, l.Reader.Close())
	}
	if l.w.conn != nil {
		errs = append(errs, l.w.close())
	}
	return errors.Join(append(errs, l.pool.Close(), l.w.files.main.Close())...)
}

// Probe reports whether the log can be written, by changing a page and changing it back.
func (l *Log) Probe() error {
	return l.write(true, func(w *writer) error {
		if err := w.exec(`INSERT INTO payloads VALUES ('probe', zeroblob(65536))`); err != nil {
			return err
		}
		return w.exec(`DELETE FROM payloads WHERE hash = 'probe'`)
	})
}

// Pending lists the tasks that may have been left with open work. It reads no history.
func (l *Log) Pending() (tasks []event.ID, err error) {
	err = l.repairing(context.Background(), func() (err error) {
		l.writing.lock()
		defer l.writing.unlock()
		// The writer's connection is open already, which matters at start-up.
		tasks, err = l.w.pending(pendingRecovery)
		return err
	})
	return tasks, err
}

// pending lists, oldest first, the tasks that need recovery. With [pendingUpkeep] it adds those that need only upkeep.
func (d *db) pending(upTo int) ([]event.ID, error) {
	return ids(d, `SELECT id FROM summaries INDEXED BY summaries_pending JOIN tasks ON n = task
		WHERE pending AND pending <= ? AND status = 0 AND damage IS NULL ORDER BY task`, upTo)
}
