package notice

import (
	"context"
	"fmt"
	"time"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// outbox begins the name of the topic of a machine's notes. Their keys sort by when they are due,
// so finding work costs the same however many letters wait for a later attempt.
const outbox = "outbox/"

// Letter is a notice in the outbox. Its times are in milliseconds since 1970.
type Letter struct {
	// ID is the same for every attempt.
	ID     string `json:"id"`
	Notice Notice `json:"notice"`
	// Failures counts the attempts so far.
	Failures int   `json:"failures,omitzero"`
	Due      int64 `json:"due"`
	// Held is the time until which one sender has it.
	Held int64 `json:"held,omitzero"`
}

func (l Letter) note() journal.Note {
	return journal.Note{Topic: outbox + l.Notice.Data.Machine, Key: fmt.Sprintf("%016d/%s", l.Due, l.ID), Value: value.Canonical(l)}
}

func put(ctx context.Context, store journal.Store, note journal.Note) error {
	return store.ChangeNote(ctx, note.Topic, note.Key, func([]byte) []byte { return note.Value })
}

// Due lists those of a machine's first letters, up to a limit, that are due and that
// nobody holds. One that can't be read is reported, and hides no other.
func Due(ctx context.Context, store journal.Store, machine string, now time.Time, limit int) (due []Letter, err error) {
	notes, err := store.Notes(ctx, outbox+machine, "", limit)
	for _, note := range notes {
		var l Letter
		if bad := value.Unmarshal(note.Value, &l); bad != nil {
			err = fmt.Errorf("the notice %s can't be read: %w", note.Key, bad)
		} else if l.Due > now.UnixMilli() {
			break
		} else if l.Held <= now.UnixMilli() {
			due = append(due, l)
		}
	}
	return due, err
}

// Hold takes a letter for a time. It reports false if another sender has had it
// since it was listed.
func (l Letter) Hold(ctx context.Context, store journal.Store, until time.Time) (held bool, err error) {
	listed := l.Held
	l.Held = until.UnixMilli()
	note := l.note()
	err = store.ChangeNote(ctx, note.Topic, note.Key, func(old []byte) []byte {
		var stored Letter
		if held = value.Unmarshal(old, &stored) == nil && stored.Held == listed; held {
			return note.Value
		}
		return old
	})
	return held && err == nil, err
}

// Remove takes a letter out for good.
func (l Letter) Remove(ctx context.Context, store journal.Store) error {
	note := l.note()
	note.Value = nil
	return put(ctx, store, note)
}

// Postpone lets go of a letter, and makes it due later. A crash half-way leaves it
// in the outbox twice, and never loses it.
func (l Letter) Postpone(ctx context.Context, store journal.Store, until time.Time) error {
	next := l
	next.Due, next.Held = max(until.UnixMilli(), l.Due+1), 0
	if err := put(ctx, store, next.note()); err != nil {
		return err
	}
	return l.Remove(ctx, store)
}
