package index

import (
	"context"
	"database/sql"
	"hash/fnv"
	"path"

	"github.com/pawl/pawl/internal/search/prose"
)

// writer changes documents within a transaction, and prepares each statement once.
type writer struct {
	tx       *sql.Tx
	prepared map[string]*sql.Stmt
	analyzer prose.Analyzer
}

func newWriter(tx *sql.Tx) *writer { return &writer{tx: tx, prepared: map[string]*sql.Stmt{}} }

func (w *writer) prepare(ctx context.Context, query string) (stmt *sql.Stmt, err error) {
	if stmt = w.prepared[query]; stmt == nil {
		stmt, err = w.tx.PrepareContext(ctx, query)
		w.prepared[query] = stmt
	}
	return stmt, err
}

// exec and row run a short statement to its end, which spares the driver a goroutine
// to interrupt it. The transaction still ends with ctx.
func (w *writer) exec(ctx context.Context, query string, args ...any) (sql.Result, error) {
	stmt, err := w.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return stmt.Exec(args...)
}

func (w *writer) row(ctx context.Context, query string, args []any, columns ...any) error {
	stmt, err := w.prepare(ctx, query)
	if err != nil {
		return err
	}
	return stmt.QueryRow(args...).Scan(columns...)
}

// write stores a document under key, or under a new one if that is 0.
func (w *writer) write(ctx context.Context, key int64, d item) (int64, error) {
	a := d.analysis
	if a == nil {
		a = analyze(&w.analyzer, d.document)
	}
	name := ""
	if d.line == 0 {
		name = path.Base(d.id)
	}
	result, err := w.exec(ctx, `INSERT INTO documents VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		key, d.id, d.numeric, d.title, nameHash(d.title), nameHash(name), d.source, d.digest.stored(), len(a.passages), a.length)
	if err == nil {
		key, err = result.LastInsertId()
	}
	for i := 0; err == nil && i < len(a.passages); i++ {
		p, at := a.passages[i], key<<passageBits+int64(i)
		if _, err = w.exec(ctx, `INSERT INTO passages VALUES (?, ?, ?)`, at, p.start, d.text[p.start:p.end]); err == nil {
			_, err = w.exec(ctx, `INSERT INTO terms (rowid, title, body) VALUES (?, ?, ?)`, at, p.titleTerms, string(p.terms))
		}
	}
	return key, err
}

func (w *writer) rewrite(ctx context.Context, key int64, d item) error {
	err := w.remove(ctx, key)
	if err == nil {
		_, err = w.write(ctx, key, d)
	}
	return err
}

func (w *writer) remove(ctx context.Context, key int64) error {
	first, last := key<<passageBits, (key+1)<<passageBits-1
	_, err := w.exec(ctx, `DELETE FROM documents WHERE key = ?`, key)
	if err == nil {
		_, err = w.exec(ctx, `DELETE FROM passages WHERE key BETWEEN ? AND ?`, first, last)
	}
	if err == nil {
		_, err = w.exec(ctx, `DELETE FROM terms WHERE rowid BETWEEN ? AND ?`, first, last)
	}
	return err
}

// nameHash is the same for names that differ only in case, accents and punctuation.
// It is nil for a name with no word.
func nameHash(name string) any {
	if name = prose.Plain(name); name == "" {
		return nil
	}
	return int64(hash(name))
}

func hash(s string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(s))
	return h.Sum64()
}
