package eventlog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/pressly/goose/v3"

	"taskhost/migrations"
)

// format returns the database's schema version, 0 if it is new, and refuses one above latest.
func format(ctx context.Context, pool *sql.DB, path string, latest int64) (int64, error) {
	var version int64
	err := pool.QueryRowContext(ctx, `SELECT coalesce(max(version_id), 0) FROM goose_db_version`).Scan(&version)
	switch {
	case err != nil && strings.Contains(err.Error(), "no such table"):
		return 0, nil
	case err != nil:
		return 0, fmt.Errorf("open %s: %w", path, err)
	case version > latest:
		return 0, fmt.Errorf("%s %w (format %d; this build knows up to %d): upgrade taskhost", path, ErrNewer, version, latest)
	}
	return version, nil
}

const backupInfix = ".backup-"

// errDamagedMigration says that the backup was made, and a damaged page then stopped the migration.
var errDamagedMigration = errors.New("the database has a damaged page")

// migrate brings the database up to date. It first backs up one that has content.
func migrate(ctx context.Context, pool *sql.DB, database *files, steps fs.FS, latest int64) error {
	path := database.path
	version, err := format(ctx, pool, path, latest)
	if err != nil || version == latest {
		return err
	}
	if version == 0 {
		// The first two settings must come before WAL mode and any table. The pages are half
		// the usual size, because the commit of a lone delta writes one whole page.
		_, err = pool.ExecContext(ctx, `PRAGMA page_size = 2048; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL`)
	} else {
		err = backUp(ctx, pool, database.main, fmt.Sprint(path, backupInfix, version))
	}
	if err != nil {
		return fmt.Errorf("prepare %s: %w", path, err)
	}
	err = applyMigrations(ctx, pool, steps)
	if isCorrupt(err) {
		err = errors.Join(errDamagedMigration, err)
	}
	if err != nil {
		return fmt.Errorf("migrate %s from format %d: %w", path, version, err)
	}
	return nil
}

func applyMigrations(ctx context.Context, pool *sql.DB, steps fs.FS) error {
	provider, err := goose.NewProvider(goose.DialectSQLite3, pool, steps)
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}

// backUp copies the file as it is, which works whatever damage it has. If a reader
// keeps some commits from leaving the WAL, SQLite has to write the copy instead.
func backUp(ctx context.Context, pool *sql.DB, database *os.File, path string) error {
	var busy bool
	if err := pool.QueryRowContext(ctx, `PRAGMA wal_checkpoint(FULL)`).Scan(&busy, new(int), new(int)); err != nil {
		return err
	}
	partial, err := os.OpenFile(path+".partial", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if busy {
		_, err = pool.ExecContext(ctx, `VACUUM INTO ?`, partial.Name())
	} else {
		_, err = io.Copy(partial, io.NewSectionReader(database, 0, math.MaxInt64))
	}
	if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return errors.Join(err, os.Remove(partial.Name()))
	}
	return os.Rename(partial.Name(), path)
}

// Backups lists the copies of the database that were made before migrations.
func (r *Reader) Backups() ([]string, error) {
	path, err := filepath.EvalSymlinks(r.path)
	if err != nil {
		return nil, err
	}
	folder, name := filepath.Split(path)
	entries, err := os.ReadDir(folder)
	var backups []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), name+backupInfix) {
			backups = append(backups, filepath.Join(folder, entry.Name()))
		}
	}
	return backups, err
}

func upgrade(ctx context.Context, pool *sql.DB, database *files) error {
	return migrate(ctx, pool, database, migrations.Files, migrations.Latest)
}
