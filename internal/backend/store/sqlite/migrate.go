package sqlite

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
)

const (
	// ApplicationID marks the file's header as a store's. It spells "pawl".
	ApplicationID = 0x7061776c
	// latestVersion is the number of the last migration.
	latestVersion   = 3
	onceSecretBytes = 32
	// setupWait is how long to wait for another process to finish migrating.
	setupWait = time.Minute
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// upgrade brings the store's tables up to date. If they are, it only reads.
func upgrade(ctx context.Context, reader *sql.DB, file storeFile, wait time.Duration) error {
	if current, err := upToDate(ctx, reader); current || err != nil {
		return err
	}
	lock := flock.New(file.path+"-setup", flock.SetPermissions(file.perm))
	waiting, cancel := context.WithTimeoutCause(ctx, setupWait, errLocked)
	defer cancel()
	if _, err := lock.TryLockContext(waiting, 5*lockPoll); err != nil {
		if waiting.Err() != nil {
			return context.Cause(waiting)
		}
		return err
	}
	current, err := upToDate(ctx, reader)
	if !current && err == nil {
		err = migrate(ctx, file, wait)
	}
	if err := errors.Join(err, lock.Unlock()); err != nil {
		return err
	}
	// Removing a lock file can let two processes hold it at once. By now that is
	// harmless, as is failing to remove it: they will find nothing to do.
	_ = os.Remove(lock.Path())
	return nil
}

// upToDate reports whether no migration is due. It fails on a file that this
// release must not write to.
func upToDate(ctx context.Context, db *sql.DB) (bool, error) {
	var id, objects, version int64
	var versioned bool
	err := db.QueryRowContext(ctx, `
		SELECT application_id, (SELECT count(*) FROM sqlite_schema),
			EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'migrations')
		FROM pragma_application_id`).Scan(&id, &objects, &versioned)
	switch {
	case err != nil:
		return false, err
	case id != ApplicationID && (id != 0 || objects > 0):
		return false, errForeign
	case !versioned:
		return false, nil
	}
	if err := db.QueryRowContext(ctx, `SELECT max(version_id) FROM migrations`).Scan(&version); err != nil {
		return false, err
	}
	if version > latestVersion {
		return false, fmt.Errorf("it was written by a newer release (its version is %d, and this release reads up to %d); upgrade pawl", version, latestVersion)
	}
	return version == latestVersion, nil
}

func migrate(ctx context.Context, file storeFile, wait time.Duration) (err error) {
	db, err := file.connect(wait, durable...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	// The id goes first, so that a store whose set-up was cut short is known for one.
	if _, err := db.ExecContext(ctx, fmt.Sprintf("PRAGMA application_id = %d", ApplicationID)); err != nil {
		return err
	}
	files, err := fs.Sub(migrationFiles, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files,
		goose.WithTableName("migrations"),
		goose.WithDisableGlobalRegistry(true),
		goose.WithGoMigrations(goose.NewGoMigration(2, &goose.GoFunc{RunTx: addOnceSecret}, nil)))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// addOnceSecret is written in Go because SQLite's randomblob is not promised to be
// fit for keys.
func addOnceSecret(ctx context.Context, tx *sql.Tx) error {
	key := make([]byte, onceSecretBytes)
	rand.Read(key)
	_, err := tx.ExecContext(ctx, `INSERT INTO settings (name, value) VALUES ('claim_key', ?)`, key)
	return err
}
