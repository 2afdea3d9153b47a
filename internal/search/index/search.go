package index

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/search/prose"
)

const (
	maxTerms = 64
	// FTS5 picks this many documents for ranking, with up to hitPassages of each.
	candidates  = 30
	hitPassages = 8
	// maxNamed bounds the documents that share a title and come first for it.
	maxNamed = 5
)

// Query is text, in which nothing is syntax.
type Query struct {
	Text string
	// Context is further words, which count for less.
	Context string
	// Vague has terms of Text that count for less too.
	Vague prose.Set
	// Omit is words of Text that are not searched for.
	Omit string
	// Whole is the question of which Text is a part. It may name a document.
	Whole string
}

// Term is a word of a query.
type Term struct {
	prose.Word
	// Weight is the higher, the fewer passages have the term.
	Weight float64
	// Passages is how many have it.
	Passages int
	// Context says that it is from the query's context alone.
	Context bool
	// Vague says that it is one of the query's vague terms.
	Vague bool
}

// Hit is a document that was found.
type Hit struct {
	// Doc is its id as it was given: a string or a [json.Number].
	Doc   any
	Title string
	// Named says that the query asked for it by id, title or file name.
	Named bool
	// Score is comparable only within one search.
	Score float64
	// Passages are the best of its text, best first.
	Passages []Passage

	id string
}

// Passage is a part of a document's text, unchanged.
type Passage struct {
	// Offset is where it starts, in bytes.
	Offset int
	Text   string
	// Headings has the terms of the document's title, and of the headings that the passage is under.
	Headings prose.Set
	// Score is comparable only within one search.
	Score float64
}

// Results is what a search found, best first, and the terms that it looked for.
type Results struct {
	Hits  []*Hit
	Terms []Term
}

// search is one search, on one snapshot of the index.
type search struct {
	Results
	tx *sql.Tx
	// keys lists the passages to rank, and named has the keys of documents.
	keys  []any
	named map[int64]bool
}

// Search gives up to 30 documents. The same query and documents give the same results.
func (x *Index) Search(ctx context.Context, q Query) (Results, error) {
	tx, err := x.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return Results{}, x.explain(err)
	}
	defer func() { _ = tx.Rollback() }()
	s := &search{tx: tx, named: map[int64]bool{}}
	var passages, length float64
	err = tx.QueryRowContext(ctx, `SELECT passages, length FROM totals`).Scan(&passages, &length)
	if err == nil {
		err = s.weigh(ctx, q, passages)
	}
	if err == nil {
		err = s.lookUp(ctx, q)
	}
	if err == nil {
		err = s.match(ctx)
	}
	if err == nil {
		err = s.rank(ctx, newRanker(s.Terms, max(length, 1)/max(passages, 1)))
	}
	return s.Results, x.explain(err)
}

// phrase is safe because a term holds only letters, marks, digits and points.
func phrase(term string) string { return `"` + term + `"` }

// weigh finds the terms, in the query's order. Of too many, it keeps the rarest.
func (s *search) weigh(ctx context.Context, q Query, passages float64) error {
	var analyzer prose.Analyzer
	var phrases []string
	have := prose.NewSet(strings.Join(analyzer.Terms(q.Omit), " "))
	for i, text := range []string{q.Text, q.Context} {
		if text == strings.ToUpper(text) && strings.Count(text, " ") > 2 {
			text = strings.ToLower(text) // shouted, and so no sign of acronyms
		}
		for word := range analyzer.Words(text) {
			if !have[word.Term] {
				have[word.Term] = true
				s.Terms, phrases = append(s.Terms, Term{Word: word, Context: i > 0, Vague: q.Vague[word.Term]}), append(phrases, phrase(word.Term))
			}
		}
	}
	var i, n int
	const query = `SELECT key, (SELECT count(*) FROM terms WHERE terms MATCH value) FROM json_each(?)`
	err := each(ctx, s.tx, query, []any{string(value.Canonical(phrases))}, []any{&i, &n}, func() bool {
		s.Terms[i].Passages, s.Terms[i].Weight = n, math.Log(1+(passages-float64(n)+0.5)/(float64(n)+0.5))
		return true
	})
	if len(s.Terms) > maxTerms {
		rarity := func(t Term) int { return cmp.Or(t.Passages, math.MaxInt) }
		rarest := slices.SortedStableFunc(slices.Values(s.Terms), func(a, b Term) int { return cmp.Compare(rarity(a), rarity(b)) })[:maxTerms]
		s.Terms = slices.DeleteFunc(s.Terms, func(t Term) bool { return !slices.Contains(rarest, t) })
	}
	return err
}

// lookUp finds the documents that the query names.
func (s *search) lookUp(ctx context.Context, q Query) error {
	ids, hashes := names(q.Text), []any{}
	if q.Whole != "" && q.Whole != q.Text {
		ids = append(ids, names(q.Whole)[:3]...) // a name within it is some part's own
	}
	for _, name := range ids {
		hashes = append(hashes, nameHash(name))
	}
	var key int64
	const query = `
		SELECT key, 0, id FROM documents WHERE id IN (SELECT value FROM json_each(?1)) UNION
		SELECT key, 1, id FROM documents WHERE title_hash IN (SELECT value FROM json_each(?2)) UNION
		SELECT key, 1, id FROM documents WHERE name_hash IN (SELECT value FROM json_each(?2)) ORDER BY 2, 3`
	args := []any{string(value.Canonical(ids)), string(value.Canonical(hashes))}
	return each(ctx, s.tx, query, args, []any{&key, new(int), new(string)}, func() bool {
		s.named[key], s.keys = true, append(s.keys, key<<passageBits)
		return len(s.named) < maxNamed
	})
}

// match takes the best passages by FTS5's BM25.
func (s *search) match(ctx context.Context) error {
	var phrases []string
	for _, t := range s.Terms {
		if t.Passages > 0 {
			phrases = append(phrases, phrase(t.Term))
		}
	}
	if len(phrases) == 0 {
		return nil
	}
	var key int64
	query := fmt.Sprintf(`SELECT rowid FROM terms WHERE terms MATCH ? ORDER BY bm25(terms, %v, 1), rowid LIMIT ?`, titleWeight)
	// A short list is quicker to sort, but long documents may fill it.
	for _, limit := range []int{2 * candidates, -1} {
		taken, keys, rows := map[int64]int{}, []any{}, 0
		err := each(ctx, s.tx, query, []any{strings.Join(phrases, " OR "), limit}, []any{&key}, func() bool {
			rows++
			if taken[key>>passageBits]++; taken[key>>passageBits] <= hitPassages {
				keys = append(keys, key)
			}
			return len(taken) < candidates
		})
		if err != nil || rows != limit || len(taken) == candidates {
			s.keys = append(s.keys, keys...)
			return err
		}
	}
	return nil
}

func (s *search) rank(ctx context.Context, r *ranker) error {
	var key int64
	var id, title, titleTerms, bodyTerms string
	var numeric bool
	var p Passage
	hits := map[int64]*Hit{}
	query := fmt.Sprintf(`
		SELECT d.key, d.id, d.numeric, d.title, p.start, p.text, t.title, t.body
		FROM passages p CROSS JOIN documents d ON d.key = p.key >> %d CROSS JOIN terms t ON t.rowid = p.key
		WHERE p.key IN (SELECT value FROM json_each(?))`, passageBits)
	columns := []any{&key, &id, &numeric, &title, &p.Offset, &p.Text, &titleTerms, &bodyTerms}
	err := each(ctx, s.tx, query, []any{string(value.Canonical(s.keys))}, columns, func() bool {
		hit := hits[key]
		if hit == nil {
			hit = &Hit{Doc: id, id: id, Title: title, Named: s.named[key]}
			if hits[key], s.Hits = hit, append(s.Hits, hit); numeric {
				hit.Doc = json.Number(id)
			}
		}
		p.Score, p.Headings = r.score(titleTerms, bodyTerms), prose.NewSet(titleTerms)
		hit.Score, hit.Passages = max(hit.Score, p.Score), append(hit.Passages, p)
		return true
	})
	best := 0.0
	for _, hit := range s.Hits {
		best = max(best, hit.Score)
		slices.SortStableFunc(hit.Passages, func(a, b Passage) int { return cmp.Compare(b.Score, a.Score) })
	}
	for _, hit := range s.Hits {
		if hit.Named {
			hit.Score += 2*best + 1
		}
	}
	slices.SortFunc(s.Hits, func(a, b *Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), strings.Compare(a.id, b.id)) })
	s.Hits = s.Hits[:min(len(s.Hits), candidates)]
	return err
}
