package index

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Request says what to index.
type Request struct {
	// Paths are files and folders. One that is relative starts from Dir, or else from
	// the current folder.
	Paths []string
	Dir   string
	// Subject, unless empty, lets [Index.Erase] remove these documents, and any that a
	// later update finds at the paths.
	Subject string
	// Skipped, unless nil, is told of each file or line that is left out.
	Skipped func(Skip)
	// Progress, unless nil, is told of each document.
	Progress func(path string, soFar Summary)
}

// Skip is something that was left out, and why.
type Skip struct {
	Path   string `json:"path"`
	Line   int    `json:"line,omitzero"`
	Reason string `json:"reason"`
}

// Summary counts documents.
type Summary struct {
	Added     int `json:"added"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged"`
	Removed   int `json:"removed"`
	// Documents is all that the index holds.
	Documents int `json:"documents"`
}

// Found is how many documents the paths held.
func (s Summary) Found() int { return s.Added + s.Updated + s.Unchanged }

// MissingError names a path that neither exists nor was ever indexed.
type MissingError struct{ Path string }

func (e *MissingError) Error() string { return "there is no file or folder " + e.Path }

// update is one [Index.Update] in progress.
type update struct {
	Request
	Summary
	*writer
	roots []string
	// seen has the keys of the documents that were found.
	seen map[int64]bool
	// unread lists what could not be read, whose documents stay.
	unread []string
	// files has each source that was indexed before, with its id if it is one document.
	files map[string]string
	// digests has those of the documents that were indexed before.
	digests map[digest]bool
	// ids has a hash of each id in use, which spares a new one its look-up.
	ids map[uint64]bool
	// subjects has those of each path that was ever given with one.
	subjects map[string][]string
	// written has the keys of the documents that were added or updated.
	written []int64
}

// Update makes the index match what is at the paths, all at once or not at all. It
// writes only documents whose text changed, and removes those that have gone.
func (x *Index) Update(ctx context.Context, request Request) (Summary, error) {
	tx, err := x.db.BeginTx(ctx, nil)
	if err != nil {
		return Summary{}, x.explain(err)
	}
	defer func() { _ = tx.Rollback() }()
	u := &update{Request: request, writer: newWriter(tx), seen: map[int64]bool{}}
	if err = u.run(ctx); err == nil && u.Found()+u.Removed > 0 {
		err = tx.Commit()
	}
	if _, missing := errors.AsType[*MissingError](err); missing {
		return Summary{}, err
	} else if err != nil && ctx.Err() != nil {
		return Summary{}, ctx.Err()
	}
	return u.Summary, x.explain(err)
}

func (u *update) run(ctx context.Context) error {
	err := identify(ctx, u.tx)
	if errors.Is(err, ErrNone) {
		_, err = u.tx.ExecContext(ctx, fmt.Sprintf("%s PRAGMA application_id = %d; PRAGMA user_version = %d", schema, applicationID, format))
	}
	if err != nil {
		return err
	}
	roots, err := u.survey(ctx)
	if err == nil {
		err = u.claimPaths(ctx, roots)
	}
	if err != nil {
		return err
	}
	for it := range scan(ctx, roots, u.digests) {
		if it.problem != nil {
			u.skip(it.file, it.line, it.problem)
		} else if err := u.put(ctx, it); err != nil {
			return err
		} else if u.Progress != nil {
			u.Progress(it.name, u.Summary)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := u.prune(ctx); err != nil {
		return err
	}
	return u.tx.QueryRowContext(ctx, recount+" RETURNING documents").Scan(&u.Documents)
}

// survey gives the paths that exist. One that doesn't is an error, unless there are
// documents of it to remove.
func (u *update) survey(ctx context.Context) (existing []file, err error) {
	var source, id string
	var stored []byte
	u.files, u.digests, u.ids = map[string]string{}, map[digest]bool{}, map[uint64]bool{}
	err = each(ctx, u.tx, `SELECT source, id, digest FROM documents`, nil, []any{&source, &id, &stored}, func() bool {
		var d digest
		copy(d[:], stored)
		u.files[source], u.digests[d], u.ids[hash(id)] = id, true, true
		return true
	})
	if err != nil {
		return nil, err
	}
	for _, path := range u.Paths {
		root, err := locate(u.Dir, path)
		if err != nil {
			u.skip(root, 0, unreadable{err})
			continue
		}
		u.roots = append(u.roots, root.source)
		if !gone(root.source) && path != "" {
			existing = append(existing, root)
			continue
		}
		known := false
		for source := range u.files {
			known = known || within([]string{root.source}, source)
		}
		if !known || path == "" {
			return nil, &MissingError{path}
		}
	}
	return existing, nil
}

func gone(source string) bool {
	_, err := os.Stat(source)
	return errors.Is(err, fs.ErrNotExist)
}

func (u *update) skip(f file, line int, why error) {
	if _, ok := errors.AsType[unreadable](why); ok && f.source != "" {
		u.unread = append(u.unread, f.source)
	}
	if u.Skipped != nil {
		u.Skipped(Skip{f.name, line, why.Error()})
	}
}

// put gives an id to the first document that has it. One that is indexed already
// gives way only if its file has gone, or is yet to be read in this update.
func (u *update) put(ctx context.Context, d item) error {
	if id, known := u.files[d.source]; known && d.line == 0 {
		d.id = id // however its path is spelt now
	}
	var key int64
	var source string
	var stored []byte
	var err error
	if u.ids[hash(d.id)] {
		err = u.row(ctx, `SELECT key, source, digest FROM documents WHERE id = ?`, []any{d.id}, &key, &source, &stored)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
	}
	if key != 0 && (u.seen[key] || !within(u.roots, source) && !gone(source)) {
		if absolute := filepath.ToSlash(d.source); d.line == 0 && d.id != absolute {
			delete(u.files, d.source)
			d.id = absolute
			return u.put(ctx, d)
		} else if source == d.source {
			source = "this file"
		}
		u.skip(d.file, d.line, fmt.Errorf("the id %q is taken by a document in %s", d.id, source))
		return nil
	}
	switch {
	case key == 0:
		u.Added, u.ids[hash(d.id)] = u.Added+1, true
		key, err = u.write(ctx, 0, d)
		u.written = append(u.written, key)
	case !bytes.HasPrefix(stored, d.digest[:]):
		u.Updated, u.written = u.Updated+1, append(u.written, key)
		err = u.rewrite(ctx, key, d)
	case !bytes.Equal(stored, d.digest.stored()): // The text is the same, and its analysis is out of date.
		u.Unchanged++
		err = u.rewrite(ctx, key, d)
	case source != d.source:
		_, err = u.exec(ctx, `UPDATE documents SET source = ? WHERE key = ?`, d.source, key)
		fallthrough
	default:
		u.Unchanged++
	}
	if u.seen[key] = true; err == nil {
		err = u.tag(ctx, key, u.subjectsAt(d.source))
	}
	return err
}

// prune removes what has gone from the paths. A hidden file that was indexed by its
// own name stays, though a walk passes over it.
func (u *update) prune(ctx context.Context) error {
	var key int64
	var source string
	var stale []int64
	err := each(ctx, u.tx, `SELECT key, source FROM documents`, nil, []any{&key, &source}, func() bool {
		if !u.seen[key] && within(u.roots, source) && !within(u.unread, source) &&
			(!u.passedOver(source) || gone(source)) {
			stale = append(stale, key)
		}
		return true
	})
	if err == nil {
		err = u.followMoves(ctx, stale)
	}
	for i := 0; err == nil && i < len(stale); i++ {
		err = u.remove(ctx, stale[i])
	}
	u.Removed = len(stale)
	return err
}

// passedOver reports whether every path that holds the source has it hidden.
func (u *update) passedOver(source string) bool {
	return !slices.ContainsFunc(u.roots, func(root string) bool {
		return within([]string{root}, source) && !strings.Contains(source[len(root):], string(filepath.Separator)+".")
	})
}
