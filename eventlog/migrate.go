package eventlog

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"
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

// migrate brings the database up to date, backing up one that has content first.
func migrate(ctx context.Context, pool *sql.DB, path string, files fs.FS, latest int64) error {
	version, err := format(ctx, pool, path, latest)
	if err != nil || version == latest {
		return err
	}
	if version == 0 {
		// The first two are ignored once the file has a table or is in WAL mode. A lone
		// delta's commit writes one page, so half the usual page is half the bytes.
		_, err = pool.ExecContext(ctx, `PRAGMA page_size = 2048; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL`)
	} else {
		err = backUp(ctx, pool, fmt.Sprint(path, backupInfix, version))
	}
	if err != nil {
		return fmt.Errorf("prepare %s: %w", path, err)
	}
	if err := applyMigrations(ctx, pool, files); err != nil {
		return fmt.Errorf("migrate %s from format %d: %w", path, version, err)
	}
	return nil
}

func applyMigrations(ctx context.Context, pool *sql.DB, files fs.FS) error {
	provider, err := goose.NewProvider(goose.DialectSQLite3, pool, files)
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}

func backUp(ctx context.Context, pool *sql.DB, path string) error {
	partial := path + ".partial"
	if err := os.WriteFile(partial, nil, 0o600); err != nil {
		return err
	}
	if _, err := pool.ExecContext(ctx, `VACUUM INTO ?`, partial); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

// Backups lists the copies of the database that were made before migrations.
func (r *Reader) Backups() ([]string, error) {
	folder, name := filepath.Split(r.path)
	entries, err := os.ReadDir(folder)
	var backups []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), name+backupInfix) {
			backups = append(backups, filepath.Join(folder, entry.Name()))
		}
	}
	return backups, err
}

func upgrade(ctx context.Context, pool *sql.DB, path string) error {
	return migrate(ctx, pool, path, migrations.Files, migrations.Latest)
}
