package postgres

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

const (
	// Version is the number of the last migration.
	Version         = 3
	onceSecretBytes = 32
	// setupLock is the advisory lock under which a store is set up.
	setupLock int64 = 0x7061776c_00000001
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// upgrade brings the tables up to date, and gives the once secret. If they are, it
// only reads, so an account that can't change tables will do.
func upgrade(ctx context.Context, pool *pgxpool.Pool) (onceSecret []byte, err error) {
	if onceSecret, err = current(ctx, pool); onceSecret != nil || err != nil {
		return onceSecret, err
	}
	// goose's own lock comes too late for making the schema, and polls each second.
	pooled, err := pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	lock := pooled.Hijack()
	defer lock.Close(context.WithoutCancel(ctx))
	if _, err := lock.Exec(ctx, `SELECT pg_advisory_lock($1)`, setupLock); err != nil {
		return nil, err
	} else if onceSecret, err = current(ctx, pool); onceSecret != nil || err != nil {
		return onceSecret, err
	} else if err := migrate(ctx, pool); err != nil {
		return nil, fmt.Errorf("setting up its tables: %w", err)
	}
	return current(ctx, pool)
}

// current gives the once secret of a store that is up to date, and nil if it is not.
func current(ctx context.Context, pool *pgxpool.Pool) (onceSecret []byte, err error) {
	var versioned, occupied bool
	var version int64
	err = pool.QueryRow(ctx, `
		SELECT count(*) FILTER (WHERE relname = 'migrations') > 0, count(*) > 0
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = 'pawl'`).Scan(&versioned, &occupied)
	if err == nil && versioned {
		err = pool.QueryRow(ctx, `SELECT coalesce(max(version_id), 0) FROM pawl.migrations`).Scan(&version)
	}
	switch {
	case err != nil:
	case occupied && !versioned:
		err = errors.New("its schema pawl is not a pawl store, and was left as it is; name another database")
	case version > Version:
		err = fmt.Errorf("it was written by a newer release (its version is %d, and this release reads up to %d); upgrade pawl", version, Version)
	case version == Version:
		err = pool.QueryRow(ctx, `SELECT (SELECT value FROM pawl.settings WHERE name = 'claim_key')`).Scan(&onceSecret)
	}
	return onceSecret, err
}

func migrate(ctx context.Context, pool *pgxpool.Pool) error {
	// IF NOT EXISTS would ask for the right to make schemas, even of an account that was given one.
	if _, err := pool.Exec(ctx, `DO $$ BEGIN IF to_regnamespace('pawl') IS NULL THEN CREATE SCHEMA pawl; END IF; END $$`); err != nil {
		return err
	}
	files, err := fs.Sub(migrationFiles, "migrations")
	if err != nil {
		return err
	}
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files, goose.WithTableName("pawl.migrations"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	} else if _, err := provider.Up(ctx); err != nil {
		return err
	}
	key := make([]byte, onceSecretBytes)
	rand.Read(key)
	_, err = pool.Exec(ctx, `INSERT INTO pawl.settings VALUES ('claim_key', $1) ON CONFLICT DO NOTHING`, key)
	return err
}
