package index

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/search/prose"
)

// subjectPaths has each path that was given with a subject. It is made on first use.
const subjectPaths = `CREATE TABLE IF NOT EXISTS subject_paths (subject TEXT NOT NULL, source TEXT NOT NULL, PRIMARY KEY (subject, source)) WITHOUT ROWID`

// claimPaths gives the request's subject to its paths, and learns those of all paths.
func (u *update) claimPaths(ctx context.Context, roots []file) error {
	_, err := u.tx.ExecContext(ctx, subjectPaths)
	for i := 0; err == nil && u.Subject != "" && i < len(roots); i++ {
		_, err = u.exec(ctx, `INSERT OR IGNORE INTO subject_paths VALUES (?, ?)`, u.Subject, roots[i].source)
	}
	if err != nil {
		return err
	}
	var subject, source string
	u.subjects = map[string][]string{}
	return each(ctx, u.tx, `SELECT subject, source FROM subject_paths`, nil, []any{&subject, &source}, func() bool {
		u.subjects[source] = append(u.subjects[source], subject)
		return true
	})
}

// subjectsAt gives those of a file, and of every folder above it.
func (u *update) subjectsAt(source string) (subjects []string) {
	for below := ""; len(u.subjects) > 0 && source != below; below, source = source, filepath.Dir(source) {
		subjects = append(subjects, u.subjects[source]...)
	}
	return subjects
}

func (u *update) tag(ctx context.Context, key int64, subjects []string) error {
	for _, subject := range subjects {
		if _, err := u.exec(ctx, `INSERT OR IGNORE INTO subjects VALUES (?, ?)`, subject, key); err != nil {
			return err
		}
	}
	return nil
}

// followMoves gives a document that was just written the subjects of any with the
// same text that is stale, or whose file has gone.
func (u *update) followMoves(ctx context.Context, stale []int64) error {
	if len(u.written) == 0 {
		return nil
	}
	slices.Sort(stale)
	var key int64
	var subject, source string
	left := map[int64][]string{}
	const query = `SELECT key, source, subject FROM subjects JOIN documents ON key = document`
	err := each(ctx, u.tx, query, nil, []any{&key, &source, &subject}, func() bool {
		if _, isStale := slices.BinarySearch(stale, key); isStale || !u.seen[key] && gone(source) {
			left[key] = append(left[key], subject)
		}
		return true
	})
	if err != nil || len(left) == 0 {
		return err
	}
	byText := map[digest][]string{}
	for key, subjects := range left {
		d, err := u.textDigest(ctx, key)
		if err != nil {
			return err
		}
		byText[d] = append(byText[d], subjects...)
	}
	for _, key := range u.written {
		d, err := u.textDigest(ctx, key)
		if err == nil {
			err = u.tag(ctx, key, byText[d])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// textDigest leaves out the title, which may be the file's name, unless that is all. It
// also leaves out spaces and the marks of lists, which depend on where passages were cut.
func (u *update) textDigest(ctx context.Context, key int64) (digest, error) {
	var text string
	query := fmt.Sprintf(`
		SELECT coalesce(nullif(group_concat(p.text, char(10, 10) ORDER BY p.key), ''), d.title)
		FROM documents d JOIN passages p ON p.key BETWEEN d.key << %[1]d AND ((d.key + 1) << %[1]d) - 1
		WHERE d.key = ?`, passageBits)
	err := u.row(ctx, query, []any{key}, &text)
	sum := sha256.New()
	for s := range prose.Sentences(text) {
		sum.Write([]byte(strings.Join(strings.Fields(s.Text), "")))
	}
	return digest(sum.Sum(nil)), err
}
