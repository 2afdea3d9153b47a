package runner

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

var errEventRepeated = errors.New("the event has started a run before")

// TriggerEvent names an event of one of a machine's triggers.
type TriggerEvent struct{ Machine, Trigger, ID string }

// eventKey is taken by the commit that stores the event's run. Like a `once` key it outlasts an
// erasure and an edit of the trigger, and gives none of the event away.
func (r *Runner) eventKey(e TriggerEvent) value.Digest {
	return r.keyedDigest(map[string]any{"machine": e.Machine, "trigger": e.Trigger, "event": e.ID}, "")
}

// EventSeen reports whether an event has started a run.
func (r *Runner) EventSeen(ctx context.Context, e TriggerEvent) (bool, error) {
	return r.Store.KeyTaken(ctx, r.eventKey(e))
}

// CreateForEvent is [Runner.Create] for a run whose starter is a trigger. It gives no run if
// the event has started one before, or if another event has started the same one.
func (r *Runner) CreateForEvent(ctx context.Context, m *machine.Machine, e TriggerEvent, o Options) (*Run, error) {
	key := r.eventKey(e)
	if o.ID == "" {
		o.ID = journal.RunID(e.Trigger + "-" + hex.EncodeToString(key[:10]))
	}
	o.Principal, o.event = core.Person{ID: "trigger:" + e.Trigger, Via: core.ByTrigger}, e.ID
	run, found, err := r.create(ctx, m, o, func(ctx context.Context, taking []value.Digest) ([]value.Digest, error) {
		if taken, err := r.Store.KeyTaken(ctx, key); err != nil {
			return nil, err
		} else if taken {
			return nil, errEventRepeated
		}
		return append(slices.Clip(taking), key), nil
	})
	switch {
	case errors.Is(err, errEventRepeated):
		return nil, nil
	case err == nil && found:
		_, err = r.Store.AddKeys(ctx, []value.Digest{key})
		return nil, err
	}
	return run, err
}
