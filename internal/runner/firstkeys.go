package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// firstKeysTopic has one note, a [FirstKeys]. A store's migration to schema 3 leaves it, if there are runs.
const firstKeysTopic = "first-keys"

// FirstKeys says what a store has of `once` keys from the first semantics, which may hold
// 3.3000000000000003 where the same work now gives 3.3.
type FirstKeys struct {
	// Rounded says that it has such runs, and that their keys have been taken in rounded form too, and as they would be computed now.
	Rounded bool `json:"rounded"`
	// Unread lists, by machine, runs for which that could not be done, as they were erased or
	// damaged. It has one for each definition. See firsttwin.go.
	Unread map[string][]journal.RunID `json:"unread"`
}

// UpgradeKeys finishes a store's migration, and sets r.FirstKeys. It reads the runs only the
// first time, and is safe to interrupt and to repeat.
func (r *Runner) UpgradeKeys(ctx context.Context) error {
	notes, err := r.Store.Notes(ctx, firstKeysTopic, "", 1)
	if err != nil || len(notes) == 0 {
		return err
	} else if err := json.Unmarshal(notes[0].Value, &r.FirstKeys); err != nil || r.FirstKeys.Rounded {
		return err
	} else if errors.Is(r.Store.Check(ctx), journal.ErrMoved) {
		return nil
	}
	if r.FirstKeys, err = r.roundFirstKeys(ctx); err != nil {
		return fmt.Errorf("upgrading the store's once keys: %w", err)
	}
	done, err := json.Marshal(r.FirstKeys)
	if err != nil {
		return err
	}
	return r.Store.ChangeNote(ctx, firstKeysTopic, notes[0].Key, func([]byte) []byte { return done })
}

func (r *Runner) roundFirstKeys(ctx context.Context) (FirstKeys, error) {
	found, listed := FirstKeys{Rounded: true, Unread: map[string][]journal.RunID{}}, map[value.Digest]bool{}
	for runs, err := range journal.Pages(ctx, r.Store, journal.Filter{}) {
		if err != nil {
			return found, err
		}
		var keys []value.Digest
		for _, info := range runs {
			rounded, err := r.roundedKeysOf(ctx, info.ID)
			if errors.Is(err, journal.ErrUnavailable) || ctx.Err() != nil {
				return found, errors.Join(err, ctx.Err())
			} else if err != nil && !listed[info.Definition] {
				found.Unread[info.Machine], listed[info.Definition] = append(found.Unread[info.Machine], info.ID), true
			}
			keys = append(keys, rounded...)
		}
		if _, err := r.Store.AddKeys(ctx, keys); err != nil {
			return found, err
		}
	}
	return found, nil
}

func (r *Runner) roundedKeysOf(ctx context.Context, id journal.RunID) (keys []value.Digest, err error) {
	m, err := r.machineOf(ctx, id)
	if err != nil || !hasOnce(m) {
		return nil, err
	}
	run, err := r.load(ctx, id, nil)
	if err != nil || run.Origin().Dry {
		return nil, err
	}
	for _, key := range run.HeldKeys() {
		others, err := run.presentSpellings(ctx, key)
		if err != nil {
			return nil, err
		}
		for _, other := range others {
			keys = append(keys, r.keyDigests(other, []string{m.Name}, run.Origin().Space)...)
		}
	}
	return keys, nil
}

func hasOnce(m *machine.Machine) bool {
	for _, t := range m.Tools {
		if t.Once != nil {
			return true
		}
	}
	return false
}

// presentSpellings gives what a run that began under the first semantics holds beside a key: its rounded form,
// and the key that its call would have now. That can differ in more than its last digits, as a quotient does.
func (run *Run) presentSpellings(ctx context.Context, key core.OnceKey) (others []core.OnceKey, err error) {
	if run.Origin().Semantics != semantics.First || key.Family != "" {
		return nil, nil
	} else if run.respelt == nil {
		twins, err := run.presentTwins(ctx)
		if err != nil {
			return nil, err
		}
		own := run.OnceKeys()
		run.respelt = map[core.OnceKey][]core.OnceKey{}
		for _, t := range twins {
			for call, now := range t.OnceKeys() {
				if was := own[call]; was.Tool == now.Tool {
					run.respelt[was] = append(run.respelt[was], now)
				}
			}
		}
	}
	for _, other := range append([]core.OnceKey{key.Rounded()}, run.respelt[key.Plain()]...) {
		if other != key.Plain() && !slices.Contains(others, other) {
			others = append(others, other)
		}
	}
	return others, nil
}

// presentDigests gives those as the store holds them.
func (l *lookup) presentDigests(key core.OnceKey) (digests []value.Digest) {
	others, err := l.run.presentSpellings(l.ctx, key)
	l.answer(false, err)
	for _, other := range others {
		digests = append(digests, l.keyDigests(other)...)
	}
	return digests
}

// spellings lists the forms in which the store may hold a key.
func (l *lookup) spellings(key core.OnceKey) []core.OnceKey {
	run := l.run
	all, first := key.Spellings(), run.runner.FirstKeys
	if first.Rounded && key.Rounded() != all[0] {
		all = append(all, key.Rounded())
	}
	if len(first.Unread[run.Machine().Name]) > 0 && key.Family == "" {
		all = append(all, l.firstSpellings(key)...)
	}
	return all
}
