package research_test

import (
	"bufio"
	"compress/gzip"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/search/index"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

type abstract struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Text  string `json:"text"`
}

func scifactCorpus(t testing.TB) string {
	return filepath.Join(testenv.Data(t, "scifact"), "corpus.jsonl.gz")
}

func readLines[T any](t testing.TB, name string) (all []T) {
	t.Helper()
	file, err := os.Open(name)
	must.NoError(t, err)
	defer file.Close()
	decoder := json.NewDecoder(file)
	if strings.HasSuffix(name, ".gz") {
		unzipped, err := gzip.NewReader(file)
		must.NoError(t, err)
		decoder = json.NewDecoder(unzipped)
	}
	for decoder.More() {
		var v T
		must.NoError(t, decoder.Decode(&v))
		all = append(all, v)
	}
	return all
}

// bare is FTS5 and nothing else, filled in one transaction.
func bare(t testing.TB, abstracts []abstract) *sql.DB {
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "bare.db"))
	must.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	tx, err := db.Begin()
	must.NoError(t, err)
	_, err = tx.Exec(`CREATE VIRTUAL TABLE docs USING fts5(id UNINDEXED, title, text, tokenize = 'porter unicode61')`)
	must.NoError(t, err)
	insert, err := tx.Prepare(`INSERT INTO docs VALUES (?, ?, ?)`)
	must.NoError(t, err)
	for _, a := range abstracts {
		_, err = insert.Exec(a.ID, a.Title, a.Text)
		must.NoError(t, err)
	}
	must.NoError(t, tx.Commit())
	return db
}

var bareWord = regexp.MustCompile(`[\pL\pN]+`)

func bareSearch(t testing.TB, db *sql.DB, query string) (ids []string) {
	rows, err := db.Query(`SELECT id FROM docs WHERE docs MATCH ? ORDER BY rank LIMIT 10`, `"`+strings.Join(bareWord.FindAllString(query, -1), `" OR "`)+`"`)
	must.NoError(t, err)
	defer rows.Close()
	for rows.Next() {
		ids = append(ids, "")
		must.NoError(t, rows.Scan(&ids[len(ids)-1]))
	}
	must.NoError(t, rows.Err())
	return ids
}

func timed(total *time.Duration, work func()) {
	began := time.Now()
	work()
	*total += time.Since(began)
}

// BenchmarkIndex compares indexing SciFact from its file with inserting the same
// abstracts, already parsed, straight into FTS5.
func BenchmarkIndex(b *testing.B) {
	abstracts := readLines[abstract](b, scifactCorpus(b))
	var ours, straight time.Duration
	for b.Loop() {
		timed(&ours, func() { indexInto(b, filepath.Join(b.TempDir(), "index"), scifactCorpus(b)) })
		timed(&straight, func() { bare(b, abstracts) })
	}
	b.ReportMetric(ours.Seconds()/float64(b.N), "s/index")
	b.ReportMetric(float64(ours)/float64(straight), "x-bare")
}

// BenchmarkQuery compares a whole run, with its durable journal, with one search of
// FTS5 on an open connection.
func BenchmarkQuery(b *testing.B) {
	claims, db := scifactClaims(b), bare(b, readLines[abstract](b, scifactCorpus(b)))
	d := newFixture(b)
	indexInto(b, d.index.Path, scifactCorpus(b))
	var ours, straight time.Duration
	for i := 0; b.Loop(); i++ {
		claim := claims[i%len(claims)].Claim
		timed(&ours, func() { d.ask(claim) })
		timed(&straight, func() { bareSearch(b, db, claim) })
	}
	b.ReportMetric(ours.Seconds()*1000/float64(b.N), "ms/run")
	b.ReportMetric(float64(ours)/float64(straight), "x-bare")
}

// BenchmarkTenfold indexes ten copies of SciFact, each with words of its own, so that
// the vocabulary grows too. Run it alone: the memory is the whole process's peak.
func BenchmarkTenfold(b *testing.B) {
	abstracts, word := readLines[abstract](b, scifactCorpus(b)), regexp.MustCompile(`[a-z]{11,}`)
	copies := func(n int) string {
		file, err := os.Create(filepath.Join(b.TempDir(), "corpus.jsonl"))
		must.NoError(b, err)
		out := bufio.NewWriter(file)
		for _, a := range abstracts {
			marked := word.ReplaceAllString(a.Text, "\x00$0")
			for i := range n {
				must.NoError(b, json.NewEncoder(out).Encode(abstract{fmt.Sprint(i, "-", a.ID), a.Title, strings.ReplaceAll(marked, "\x00", string(rune('a'+i)))}))
			}
		}
		must.NoError(b, out.Flush())
		must.NoError(b, file.Close())
		return file.Name()
	}
	one, ten := copies(1), copies(10)
	var small, large time.Duration
	for b.Loop() {
		timed(&small, func() { indexInto(b, filepath.Join(b.TempDir(), "index"), one) })
		timed(&large, func() { indexInto(b, filepath.Join(b.TempDir(), "index"), ten) })
	}
	b.ReportMetric(float64(large)/float64(small), "x-one")
	if status, err := os.ReadFile("/proc/self/status"); err == nil {
		var kilobytes float64
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		_, err = fmt.Sscan(peak, &kilobytes)
		must.NoError(b, err)
		b.ReportMetric(kilobytes/1000, "peak-MB")
	}
}

func indexInto(t testing.TB, path string, documents ...string) {
	t.Helper()
	x, err := index.Create(t.Context(), path)
	must.NoError(t, err)
	_, err = x.Update(t.Context(), index.Request{Paths: documents})
	must.NoError(t, err)
	must.NoError(t, x.Close())
}
