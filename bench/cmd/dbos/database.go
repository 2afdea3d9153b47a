package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"modernc.org/sqlite"
)

// database is a view of the very pool that DBOS is given.
type database struct {
	*sql.DB
	version string            // a query
	durable map[string]string // queries, with the answers that mean full durability
	discard func() error      // for when DBOS has shut down
}

// openSQLite keeps DBOS's own options, but for synchronous, which it sets to NORMAL,
// and a longer wait for the lock.
func openSQLite(config *dbos.Config, size int) (*database, error) {
	if _, err := sqlite.Fdatasync(true); err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", "dbos.db?_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=foreign_keys(ON)"+
		"&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	config.SQLiteSystemDB = db
	return &database{
		DB: db, version: `SELECT 'SQLite ' || sqlite_version()`, discard: db.Close,
		durable: map[string]string{"PRAGMA journal_mode": "wal", "PRAGMA synchronous": "2"},
	}, nil
}

// openPostgres makes a new database. Dropping it leaves the server nothing to write or
// vacuum during another contender's trial.
func openPostgres(ctx context.Context, config *dbos.Config, size int, socket string) (*database, error) {
	options, err := pgxpool.ParseConfig("host=/ port=5432 user=postgres dbname=postgres sslmode=disable")
	if err != nil {
		return nil, err
	}
	options.ConnConfig.Host = socket
	admin, err := pgx.ConnectConfig(ctx, options.ConnConfig.Copy())
	if err != nil {
		return nil, err
	}
	if _, err := admin.Exec(ctx, "CREATE DATABASE trial"); err != nil {
		return nil, err
	}
	options.ConnConfig.Database, options.ConnConfig.RuntimeParams["search_path"] = "trial", "dbos"
	options.MinConns, options.MaxConns = int32(size), int32(size)
	if config.SystemDBPool, err = pgxpool.NewWithConfig(ctx, options); err != nil {
		return nil, err
	}
	return &database{
		DB: stdlib.OpenDBFromPool(config.SystemDBPool), version: `SELECT 'PostgreSQL ' || current_setting('server_version')`,
		durable: map[string]string{"SHOW fsync": "on", "SHOW synchronous_commit": "on", "SHOW full_page_writes": "on"},
		discard: func() error {
			_, err := admin.Exec(ctx, "DROP DATABASE trial WITH (FORCE)")
			return errors.Join(err, admin.Close(ctx))
		},
	}, nil
}

// checkDurability reads the settings back. SQLite's belong to a connection, so it holds
// each that is open until all have answered.
func (db *database) checkDurability(ctx context.Context) error {
	for range max(1, db.Stats().OpenConnections) {
		conn, err := db.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		for query, want := range db.durable {
			var got string
			if err := conn.QueryRowContext(ctx, query).Scan(&got); err != nil {
				return err
			} else if got != want {
				return fmt.Errorf("%s gives %s, not %s", query, got, want)
			}
		}
	}
	return nil
}
