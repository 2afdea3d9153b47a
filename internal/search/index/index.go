// Package index keeps a person's documents in a SQLite file, and searches them.
//
// A document is stored as passages, each an unchanged part of one section of its text.
// FTS5 holds their terms and picks candidates, which [Index.Search] then ranks. An update is one
// transaction, so a reader sees the index as it was before or after, never between.
package index

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

const (
	applicationID = 0x70776978 // "pwix"
	format        = 1
	// A passage's key is its document's, shifted by passageBits, plus its number.
	passageBits = 16
)

// lockWait is how long a writer waits for another, and an erasure for readers.
var lockWait = 10 * time.Second

// A row of subjects outlives its document, whose terms may linger in FTS5's
// segments; keys are never used again.
const schema = `
CREATE TABLE documents (
	key INTEGER PRIMARY KEY AUTOINCREMENT,
	id TEXT NOT NULL UNIQUE,
	numeric INTEGER NOT NULL,
	title TEXT NOT NULL,
	title_hash INTEGER,
	name_hash INTEGER,
	source TEXT NOT NULL,
	digest BLOB NOT NULL,
	passages INTEGER NOT NULL,
	length INTEGER NOT NULL
);
CREATE INDEX documents_title ON documents (title_hash) WHERE title_hash IS NOT NULL;
CREATE INDEX documents_name ON documents (name_hash) WHERE name_hash IS NOT NULL;
CREATE TABLE passages (key INTEGER PRIMARY KEY, start INTEGER NOT NULL, text TEXT NOT NULL);
CREATE VIRTUAL TABLE terms USING fts5(title, body, tokenize = "ascii tokenchars '.'");
INSERT INTO terms (terms, rank) VALUES ('hashsize', 16777216);
CREATE TABLE subjects (subject TEXT NOT NULL, document INTEGER NOT NULL, PRIMARY KEY (subject, document)) WITHOUT ROWID;
CREATE TABLE totals (documents INTEGER NOT NULL, passages INTEGER NOT NULL, length INTEGER NOT NULL);
INSERT INTO totals VALUES (0, 0, 0);`

const recount = `UPDATE totals SET (documents, passages, length) = (SELECT count(*), total(passages), total(length) FROM documents)`

// ErrNone says that no document has ever been indexed at a location.
var ErrNone = errors.New("nothing has been indexed there")

var errForeign = errors.New("it is not an index of pawl's; name another file")

// Index is an open index.
type Index struct {
	db   *sql.DB
	path string
}

// Open opens an index to search or erase. It makes none, and may give [ErrNone].
func Open(ctx context.Context, path string) (*Index, error) {
	x := &Index{path: path}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, x.explain(ErrNone)
	}
	if err := x.connect(); err != nil {
		return nil, x.explain(err)
	}
	if err := identify(ctx, x.db); err != nil {
		return nil, x.explain(errors.Join(err, x.Close()))
	}
	return x, nil
}

// Create opens an index to update, and makes its file if need be.
func Create(ctx context.Context, path string) (*Index, error) {
	x := &Index{path: path}
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		var file *os.File
		if file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			err = file.Close()
		}
	}
	if err == nil || errors.Is(err, fs.ErrExist) {
		err = x.connect()
	}
	if err != nil {
		return nil, x.explain(err)
	}
	if err = identify(ctx, x.db); errors.Is(err, ErrNone) {
		err = x.useLog(ctx)
	}
	if err != nil {
		return nil, x.explain(errors.Join(err, x.Close()))
	}
	return x, nil
}

// useLog tries again by itself: SQLite does not wait when two processes race here.
func (x *Index) useLog(ctx context.Context) error {
	for deadline := time.Now().Add(lockWait); ; time.Sleep(10 * time.Millisecond) {
		_, err := x.db.ExecContext(ctx, "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL")
		if code(err) != codes.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
	}
}

// InMemory gives an empty index that lasts until it is closed.
func InMemory() (*Index, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	return &Index{db: db}, nil
}

func (x *Index) connect() (err error) {
	if info, err := os.Stat(x.path); err != nil {
		return err
	} else if !info.Mode().IsRegular() || info.Size() == 1 { // SQLite takes one byte for none
		return errForeign
	}
	query := url.Values{
		"mode": {"rw"}, "_txlock": {"immediate"},
		"_pragma": {fmt.Sprintf("busy_timeout(%d)", lockWait.Milliseconds())},
	}
	if x.db, err = sql.Open("sqlite", "file:"+url.PathEscape(x.path)+"?"+query.Encode()); err == nil {
		x.db.SetMaxOpenConns(1)
	}
	return err
}

type rowQuerier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// identify gives ErrNone for an empty database: the tables come with the first
// documents.
func identify(ctx context.Context, db rowQuerier) error {
	var id, version, tables int
	const query = `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version`
	switch err := db.QueryRowContext(ctx, query).Scan(&id, &version, &tables); {
	case err != nil:
		return err
	case id == 0 && tables == 0:
		return ErrNone
	case id != applicationID:
		return errForeign
	case version != format:
		return fmt.Errorf("it has format %d, and this release reads %d; delete it, and index again", version, format)
	}
	return nil
}

// Close closes the index.
func (x *Index) Close() error { return x.db.Close() }

func code(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

func (x *Index) explain(err error) error {
	switch code(err) {
	case codes.SQLITE_NOTADB:
		err = errForeign
	case codes.SQLITE_BUSY:
		err = errors.New("another process is changing it; try again when that one has finished")
	case codes.SQLITE_CORRUPT:
		err = errors.New("it is damaged; delete it, and index again")
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("the index %s: %w", cmp.Or(x.path, "in memory"), err)
}

// each calls use after scanning each row into its columns, until use gives false.
func each(ctx context.Context, tx *sql.Tx, query string, args, columns []any, use func() bool) error {
	rows, err := tx.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil || !use() {
			return err
		}
	}
	return rows.Err()
}
