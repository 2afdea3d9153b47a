package index

import (
	"context"
	"database/sql"
	"hash/fnv"
	"path"
	"strings"

	"github.com/pawl/pawl/internal/index/prose"
)

const maxPassageBytes = 4000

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

// passage is a part of a document's text, with its terms: a line for each sentence.
type passage struct {
	start, end int
	terms      []byte
}

// cut gives at least one passage, and the count of all their terms.
func (w *writer) cut(text string) (passages []passage, length int) {
	passages = make([]passage, 1)
	for s := range prose.Sentences(text) {
		p, end := &passages[len(passages)-1], s.Offset+len(s.Text)
		if p.end > 0 && end-p.start > maxPassageBytes {
			start := s.Offset
			if s.Heading { // with its marker
				start = max(p.end, strings.LastIndexByte(text[:start], '#'))
			}
			passages = append(passages, passage{start: start})
			p = &passages[len(passages)-1]
		}
		for word := range w.analyzer.Words(s.Text) {
			p.terms = append(append(p.terms, word.Term...), ' ')
			length++
		}
		p.end, p.terms = end, append(p.terms, '\n')
	}
	return passages, length
}

// write stores a document under key, or under a new one if that is 0.
func (w *writer) write(ctx context.Context, key int64, d document, source string, digest []byte) (int64, error) {
	passages, length := w.cut(d.text)
	name := ""
	if d.line == 0 {
		name = path.Base(d.id)
	}
	result, err := w.exec(ctx, `INSERT INTO documents VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		key, d.id, d.numeric, d.title, nameHash(d.title), nameHash(name), source, digest, len(passages), length)
	if err == nil {
		key, err = result.LastInsertId()
	}
	title := strings.Join(w.analyzer.Terms(d.title), " ")
	for i := 0; err == nil && i < len(passages); i++ {
		p, at := passages[i], key<<passageBits+int64(i)
		if _, err = w.exec(ctx, `INSERT INTO passages VALUES (?, ?, ?)`, at, p.start, d.text[p.start:p.end]); err == nil {
			_, err = w.exec(ctx, `INSERT INTO terms (rowid, title, body) VALUES (?, ?, ?)`, at, title, string(p.terms))
		}
	}
	return key, err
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
	h := fnv.New64a()
	h.Write([]byte(name))
	return int64(h.Sum64())
}
