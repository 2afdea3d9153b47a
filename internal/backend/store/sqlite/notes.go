package sqlite

import (
	"bytes"
	"context"

	"github.com/pawl/pawl/internal/journal"
)

// Notes implements [journal.Store].
func (s *Store) Notes(ctx context.Context, topic, from string, limit int) ([]journal.Note, error) {
	notes, err := readNotes(ctx, s.reads, topic, from, limit)
	return notes, s.explain(err)
}

func readNotes(ctx context.Context, db *statements, topic, from string, limit int) (notes []journal.Note, err error) {
	rows, err := db.query(ctx, `SELECT key, value FROM notes WHERE shelf = ? AND key >= ? ORDER BY key`, topic, from)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for (limit <= 0 || len(notes) < limit) && rows.Next() {
		note := journal.Note{Topic: topic}
		if err := rows.Scan(&note.Key, &note.Value); err != nil {
			return nil, err
		}
		notes = append(notes, note)
	}
	return notes, rows.Err()
}

// ChangeNote implements [journal.Store].
func (s *Store) ChangeNote(ctx context.Context, topic, key string, change func(old []byte) []byte) error {
	return s.explain(s.writer.do(ctx, func(ctx context.Context, tx *statements) error {
		found, err := readNotes(ctx, tx, topic, key, 1)
		if err != nil {
			return err
		}
		return writeNote(ctx, tx, journal.Note{Topic: topic, Key: key, Value: change(journal.NoteAt(found, key))})
	}))
}

// checkUnchanged refuses a commit that relies on a note which has changed.
func checkUnchanged(ctx context.Context, tx *statements, commit journal.Commit) error {
	for _, note := range commit.Unchanged {
		if last := tx.lastNote; last == nil || last.Topic != note.Topic || last.Key != note.Key {
			stored := &journal.Note{Topic: note.Topic, Key: note.Key}
			if _, err := tx.getBy(ctx, `SELECT value FROM notes WHERE shelf = ? AND key = ?`, []any{note.Topic, note.Key}, &stored.Value); err != nil {
				return err
			}
			tx.lastNote = stored
		}
		if !bytes.Equal(tx.lastNote.Value, note.Value) {
			return journal.Refuse(commit.Record.Run, journal.ErrConflict)
		}
	}
	return nil
}

func writeNote(ctx context.Context, tx *statements, note journal.Note) (err error) {
	tx.lastNote = nil
	if len(note.Value) == 0 {
		_, err = tx.exec(ctx, `DELETE FROM notes WHERE shelf = ? AND key = ?`, note.Topic, note.Key)
	} else {
		_, err = tx.exec(ctx, `INSERT OR REPLACE INTO notes (shelf, key, value) VALUES (?, ?, ?)`, note.Topic, note.Key, note.Value)
	}
	return err
}
