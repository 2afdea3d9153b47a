package runner

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner/inforce"
)

// A run that is held has no driver and no timer, so a change must wake it. The commit that holds
// it leaves a note, and its driver then looks once more at what is in force. So either the
// change finds the note, or the driver finds the change. Servers wake what a crash has left.

const heldTopic = "held"

// heldNote says what a run waits for, and under which revision that was last found so.
type heldNote struct {
	For      core.WaitKind `json:"for"`
	Revision int64         `json:"revision"`
}

// noteIfHeld gives the note to commit with a decision, or nil.
func (run *Run) noteIfHeld(d *core.Decision, wasHeld bool) *journal.Note {
	held := run.Held()
	switch {
	case held == "" && wasHeld:
		return &journal.Note{Topic: heldTopic, Key: string(run.ID())}
	case held != "" && slices.ContainsFunc(d.Events, func(e core.Event) bool { return e.Kind == core.EventHold }):
		return &journal.Note{Topic: heldTopic, Key: string(run.ID()), Value: value.Canonical(heldNote{held, run.revision})}
	}
	return nil
}

// HeldRuns says what each run that is held waits for.
func HeldRuns(ctx context.Context, store journal.Store) (map[journal.RunID]core.WaitKind, error) {
	notes, err := store.Notes(ctx, heldTopic, "", 0)
	held := make(map[journal.RunID]core.WaitKind, len(notes))
	for _, note := range notes {
		held[journal.RunID(note.Key)] = readHeldNote(note).For
	}
	return held, err
}

func readHeldNote(note journal.Note) (held heldNote) {
	_ = json.Unmarshal(note.Value, &held) // The run of an unreadable note is looked at again.
	return held
}

// outdatedHold reports whether the run is held, and what is in force has changed since.
func (run *Run) outdatedHold(ctx context.Context, maxAge time.Duration) (bool, error) {
	if run.Held() == "" {
		return false, nil
	}
	now, err := run.lookUpInForce(ctx, run.Origin(), maxAge)
	return err == nil && !now.Same(run.InForce()), err
}

// WakeHeld gives work to each run that was held under something that is no longer in force, and
// lists them. It drives none. A run that fails does not keep the others asleep.
func (r *Runner) WakeHeld(ctx context.Context) (woken []journal.RunID, err error) {
	notes, err := r.Store.Notes(ctx, heldTopic, "", 0)
	if err != nil || len(notes) == 0 {
		return nil, err
	}
	state, err := inforce.Read(ctx, r.Store)
	if err != nil {
		return nil, err
	}
	for _, note := range notes {
		if readHeldNote(note).Revision == state.Revision || ctx.Err() != nil {
			continue
		}
		woke, failure := r.wake(ctx, note)
		if err = errors.Join(err, failure); woke {
			woken = append(woken, journal.RunID(note.Key))
		}
	}
	return woken, err
}

func (r *Runner) wake(ctx context.Context, note journal.Note) (woke bool, err error) {
	replace := func(with []byte) error {
		return r.Store.ChangeNote(ctx, heldTopic, note.Key, func(old []byte) []byte {
			if bytes.Equal(old, note.Value) {
				return with
			}
			return old
		})
	}
	run, err := r.load(ctx, journal.RunID(note.Key), nil)
	if errors.Is(err, journal.ErrErased) || errors.Is(err, journal.ErrNotFound) {
		return false, replace(nil)
	} else if err != nil {
		return false, err
	}
	outdated, err := run.outdatedHold(ctx, 0)
	if err != nil || run.Held() == "" {
		return false, err
	} else if !outdated {
		return false, replace(value.Canonical(heldNote{run.Held(), run.revision}))
	}
	run.watch = r.Watch
	if _, err := run.submit(ctx, core.Input{Kind: core.InputRecheck}); errors.Is(err, core.ErrEnded) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, run.wakeAncestors(ctx)
}
