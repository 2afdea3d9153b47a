package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// A run has a note for each key or total that its waiting calls want, which commits with the
// record that makes them wait. After a commit, a runner tests the notes that it has just written,
// and those of the keys that it has taken and the totals to which it has given back. So of two
// commits that race, the later one finds the other. [Runner.RecheckWaiting] makes up for a
// process that died in between.

const (
	wantsTopic = "wants"
	// A search reads firstPage notes, since it seldom finds any, and then fullPage at a time.
	firstPage, fullPage = 2, 500
	// Rivals are looked up for so many of a run's requests, and so many are named for each.
	mostRequests, mostRivals = 200, 10
)

// want is the value of a note. The note's key is [Runner.wantPrefix] and then the run's id.
type want struct {
	Run journal.RunID `json:"run"`
	// Keys are the digests of a `once` key, or else of a total, under each of the run's scopes.
	Keys []value.Digest `json:"keys"`
	// Used is what the total was from Since on. It is nil for a `once` key.
	Used  *apd.Decimal `json:"used,omitzero"`
	Since int64        `json:"since,omitzero"`
}

// wantPrefix leaves the scope out, since runs of different scopes can share a key.
func (r *Runner) wantPrefix(w core.Want, space string) string {
	return r.keyedDigest(w, space).String() + " "
}

// wantNotes gives the notes that a decision writes or deletes, and the values of those that it writes.
func (l *lookup) wantNotes(d *core.Decision) (notes []journal.Note, added []want) {
	run, before, after := l.run, l.wanted, l.run.Wants()
	note := func(w core.Want, text []byte) {
		notes = append(notes, journal.Note{Topic: wantsTopic, Key: run.runner.wantPrefix(w, run.Origin().Space) + string(run.ID()), Value: text})
	}
	for w := range before {
		if !after[w] {
			note(w, nil)
		}
	}
	for w := range after {
		wanted := want{Run: run.ID()}
		switch since, used := d.Awaited(w.Total); {
		case used != nil:
			wanted.Keys, wanted.Since, wanted.Used = l.totalDigests(w.Total), since, used
		// An earlier release wrote no notes.
		case w.Key.Tool != "" && (!before[w] || d.Input.Kind == core.InputUpgrade):
			wanted.Keys = l.keyDigests(w.Key)
		default:
			continue
		}
		note(w, value.Canonical(wanted))
		added = append(added, wanted)
	}
	slices.SortFunc(notes, func(a, b journal.Note) int { return strings.Compare(a.Key, b.Key) })
	slices.SortFunc(added, func(a, b want) int { return slices.Compare(a.Keys[0][:], b.Keys[0][:]) })
	return notes, added
}

// tellWaiting has other runs look again at what a committed decision has changed, and this one at
// what it has begun to want. The record stands even if that fails.
func (run *Run) tellWaiting(ctx context.Context, d *core.Decision, added []want) {
	r, origin := run.runner, run.Origin()
	if origin.Dry {
		return
	}
	for _, w := range added {
		_ = r.recheckIfChanged(ctx, w)
	}
	for _, changed := range d.Changed() {
		_ = r.recheckWanting(ctx, r.wantPrefix(changed, origin.Space), run.ID())
	}
}

// RecheckWaiting withdraws every request whose `once` key has been taken, and makes every run
// ready for which room has been given back. It finds work only after a crash or a store's fault.
func (r *Runner) RecheckWaiting(ctx context.Context) error { return r.recheckWanting(ctx, "", "") }

func (r *Runner) recheckWanting(ctx context.Context, prefix string, except journal.RunID) error {
	var failures error
	err := r.eachWant(ctx, prefix, func(key string, w want) (more bool) {
		if w.Run == except {
			return true
		}
		err := r.recheckIfChanged(ctx, w)
		if errors.Is(err, journal.ErrErased) {
			err = r.Store.ChangeNote(ctx, wantsTopic, key, func([]byte) []byte { return nil })
		}
		failures = errors.Join(failures, err)
		return ctx.Err() == nil
	})
	return errors.Join(err, failures)
}

// eachWant visits the notes whose keys have a prefix, for as long as visit asks for more.
func (r *Runner) eachWant(ctx context.Context, prefix string, visit func(key string, w want) (more bool)) error {
	for from, page := prefix, firstPage; ; page = fullPage {
		notes, err := r.Store.Notes(ctx, wantsTopic, from, page)
		if err != nil {
			return err
		}
		for _, note := range notes {
			if !strings.HasPrefix(note.Key, prefix) {
				return nil
			}
			var w want
			if err := value.Unmarshal(note.Value, &w); err != nil || !visit(note.Key, w) {
				return err
			}
			from = note.Key + " "
		}
		if len(notes) < page {
			return nil
		}
	}
}

// findRivals notes the other waiting runs that want the keys of this one's requests.
func (run *Run) findRivals(ctx context.Context) error {
	run.rivals = nil
	if len(run.Wants()) == 0 {
		return nil
	}
	run.rivals = map[core.OnceKey][]string{}
	r, l, waiting := run.runner, &lookup{ctx: ctx, run: run}, run.Run.View().Waiting
	for _, request := range waiting[:min(len(waiting), mostRequests)] {
		key := request.Key
		if key.Tool == "" {
			continue
		}
		own := l.keyDigests(key)
		err := r.eachWant(ctx, r.wantPrefix(core.Want{Key: key}, run.Origin().Space), func(_ string, w want) (more bool) {
			if w.Run == run.ID() || !slices.ContainsFunc(w.Keys, func(digest value.Digest) bool { return slices.Contains(own, digest) }) {
				return true
			}
			if other, err := r.Store.Run(ctx, w.Run); l.answer(err == nil && !other.Erased, err) {
				run.rivals[key] = append(run.rivals[key], string(w.Run))
			}
			return len(run.rivals[key]) < mostRivals
		})
		l.err = errors.Join(l.err, err)
	}
	return l.err
}

// recheckIfChanged reads a run only if its key is taken, or its total has fallen.
func (r *Runner) recheckIfChanged(ctx context.Context, w want) error {
	if w.Used != nil {
		used, err := r.reserved(ctx, w.Keys, w.Since)
		if err != nil || used.Cmp(w.Used) >= 0 {
			return err
		}
		return r.Recheck(ctx, w.Run)
	}
	for _, key := range w.Keys {
		if taken, err := r.Store.KeyTaken(ctx, key); err != nil {
			return err
		} else if taken {
			return r.Recheck(ctx, w.Run)
		}
	}
	return nil
}

// Recheck has a run's waiting calls look at their keys and limits again. It starts nothing, and
// may leave the run running, for a driver to resume.
func (r *Runner) Recheck(ctx context.Context, id journal.RunID) error {
	run, err := r.load(ctx, id, nil)
	if err != nil {
		return err
	}
	_, err = run.submit(ctx, core.Input{Kind: core.InputRecheck})
	switch {
	case errors.Is(err, core.ErrEnded):
		return nil
	case err != nil || run.Status() == core.Waiting:
		return err
	}
	return run.wakeAncestors(ctx)
}

func (run *Run) noteMetKeys(in *core.Input) {
	if len(in.Taken) > 0 {
		run.metKeys = slices.Clone(in.Taken[:min(len(in.Taken), mostRivals)])
	}
}

// KeyHolders says which other runs hold the `once` keys that last stopped a call of this one.
func (run *Run) KeyHolders(ctx context.Context) (holders []string) {
	m := run.Machine()
	for _, key := range run.metKeys {
		for _, digest := range run.runner.keyDigests(key.Plain(), slices.Compact([]string{m.Scope, m.Name}), run.Origin().Space) {
			// It only adds to a denial, so a failure leaves it out.
			if holder, _ := run.runner.Store.KeyHolder(ctx, digest); holder != "" && holder != run.ID() {
				holders = append(holders, fmt.Sprintf("the run %s holds the key %s of %s", holder, key.Key, key.Tool))
				break
			}
		}
	}
	return holders
}
