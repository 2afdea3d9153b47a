package index

import (
	"context"
	"database/sql"
	"hash/fnv"
	"path"
	"strings"

	"github.com/pawl/pawl/internal/search/prose"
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

// analysis is a document as FTS5 takes it.
type analysis struct {
	titleTerms string
	// passages has at least one, and length counts all their terms.
	passages []passage
	length   int
}

// passage is a part of a document's text, with its terms: a line for each sentence.
type passage struct {
	start, end int
	terms      []byte
}

func analyze(analyzer *prose.Analyzer, d document) *analysis {
	open := func(start int) passage {
		return passage{start: start, end: start, terms: make([]byte, 0, min(len(d.text)-start, maxPassageBytes))}
	}
	a := &analysis{titleTerms: strings.Join(analyzer.Terms(d.title), " "), passages: []passage{open(d.start)}}
	for s := range prose.Sentences(d.text[d.start:]) {
		s.Offset += d.start
		p, end := &a.passages[len(a.passages)-1], s.Offset+len(s.Text)
		if p.end > p.start && end-p.start > maxPassageBytes {
			start := s.Offset
			if s.Heading { // with its marker
				start = p.end + strings.LastIndexByte(d.text[p.end:start], '\n') + 1
			}
			a.passages = append(a.passages, open(start))
			p = &a.passages[len(a.passages)-1]
		}
		if end-p.start > maxPassageBytes { // by the space before its first sentence
			p.start = s.Offset
		}
		for word := range analyzer.Words(s.Text) {
			p.terms = append(append(p.terms, word.Term...), ' ')
			a.length++
		}
		p.end, p.terms = end, append(p.terms, '\n')
	}
	return a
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
		key, d.id, d.numeric, d.title, nameHash(d.title), nameHash(name), d.source, d.digest[:], len(a.passages), a.length)
	if err == nil {
		key, err = result.LastInsertId()
	}
	for i := 0; err == nil && i < len(a.passages); i++ {
		p, at := a.passages[i], key<<passageBits+int64(i)
		if _, err = w.exec(ctx, `INSERT INTO passages VALUES (?, ?, ?)`, at, p.start, d.text[p.start:p.end]); err == nil {
			_, err = w.exec(ctx, `INSERT INTO terms (rowid, title, body) VALUES (?, ?, ?)`, at, a.titleTerms, string(p.terms))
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
	return int64(hash(name))
}

func hash(s string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(s))
	return h.Sum64()
}
