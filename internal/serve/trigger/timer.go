package trigger

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

const (
	// topic has a note for each machine with schedules, which holds its [positions].
	topic     = "schedule"
	tickEvery = time.Second
	// missedAfter is how late a firing must be to count as missed.
	missedAfter = time.Minute
	// maxCaughtUp bounds the firings that `missed: all` starts after one outage.
	maxCaughtUp = 1000
)

// position says up to when a schedule's firings have been dealt with.
type position struct {
	Schedule string    `json:"schedule"`
	Through  time.Time `json:"through"`
}

// positions are by the names of triggers.
type positions map[string]position

// Timer fires the schedules of one machine. Any number of servers may each have one. A position
// moves only after its firing's run is stored, so a crash repeats a firing and never loses one.
type Timer struct {
	Machine *machine.Machine
	Store   journal.Store
	// Fire stores a firing's run, unless it has one. It is tried again after any error but a
	// [*core.BadInput] or [journal.ErrErased].
	Fire func(context.Context, *machine.Trigger, machine.Event) error
	Log  *slog.Logger

	// own is nil before the first tick. It is used where another server has since put an
	// edited schedule in the store.
	own positions
}

// Run ticks until ctx ends. For a machine with no schedule, it only drops those that it once had.
func (t *Timer) Run(ctx context.Context) {
	for failing := false; ; {
		err := t.Tick(ctx, time.Now())
		if err == nil && len(t.own) == 0 {
			return
		} else if err != nil && !failing && ctx.Err() == nil {
			t.Log.Warn("a schedule can't start its runs now, and will keep trying", "machine", t.Machine.Name, "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-time.After(tickEvery):
		}
	}
}

// Tick fires all that is due by now.
func (t *Timer) Tick(ctx context.Context, now time.Time) error {
	if err := t.readPositions(ctx, now); err != nil {
		return err
	}
	var failures []error
	for _, trigger := range t.Machine.Triggers {
		if trigger.Schedule != nil {
			failures = append(failures, t.fireDue(ctx, trigger, now))
		}
	}
	return errors.Join(failures...)
}

// readPositions brings own up to date. A schedule that is new or edited has missed nothing,
// so it begins now.
func (t *Timer) readPositions(ctx context.Context, now time.Time) error {
	note, err := journal.ReadNote(ctx, t.Store, topic, t.Machine.Name)
	if err != nil {
		return err
	}
	stored, own, first := decode(note), positions{}, t.own == nil
	for _, trigger := range t.Machine.Triggers {
		if trigger.Schedule == nil {
			continue
		}
		switch p, known := stored[trigger.Name]; {
		case p.Schedule == trigger.Schedule.String():
			own[trigger.Name] = p
		case known && !first:
			own[trigger.Name] = t.own[trigger.Name]
		default:
			own[trigger.Name] = position{trigger.Schedule.String(), now}
		}
	}
	if first && len(own)+len(stored) > 0 || len(stored) == 0 && len(own) > 0 {
		err = t.changeNote(ctx, func(stored positions) positions {
			for name, p := range own {
				if stored[name].Schedule == p.Schedule {
					own[name] = stored[name]
				}
			}
			return own
		})
	}
	if err == nil {
		t.own = own
	}
	return err
}

func (t *Timer) fireDue(ctx context.Context, trigger *machine.Trigger, now time.Time) error {
	s, log := trigger.Schedule, t.Log.With("machine", t.Machine.Name, "trigger", trigger.Name)
	var due []time.Time
	for at := s.Next(t.own[trigger.Name].Through); !at.IsZero() && !at.After(now); at = s.Next(at) {
		due = append(due, at)
	}
	if len(due) == 0 {
		return nil
	}
	if skipped := len(due) - startCount(s.Missed, len(due), now.Sub(due[len(due)-1])); skipped > 0 {
		if err := t.advance(ctx, trigger.Name, due[skipped-1]); err != nil {
			return err
		}
		log.Warn("firings were missed, and start no run", "count", skipped, "first", due[0], "last", due[skipped-1])
		due = due[skipped:]
	}
	for _, at := range due {
		err := t.Fire(ctx, trigger, s.Firing(at))
		if _, refused := errors.AsType[*core.BadInput](err); refused || errors.Is(err, journal.ErrErased) {
			log.Error("a firing can't start a run", "firing", at, "error", err)
		} else if err != nil {
			return err
		}
		if err := t.advance(ctx, trigger.Name, at); err != nil {
			return err
		}
	}
	return nil
}

// startCount says how many of the newest firings that are due start a run. Firings are at least
// a minute apart, so only the last can be on time.
func startCount(missed machine.Missed, due int, lastIsLateBy time.Duration) int {
	if missed == machine.StartAll {
		return min(due, maxCaughtUp)
	} else if missed == machine.StartNone && lastIsLateBy >= missedAfter {
		return 0
	}
	return 1
}

func (t *Timer) advance(ctx context.Context, name string, through time.Time) error {
	moved := position{t.own[name].Schedule, through}
	t.own[name] = moved
	return t.changeNote(ctx, func(stored positions) positions {
		if p, known := stored[name]; !known || p.Schedule == moved.Schedule && p.Through.Before(through) {
			stored[name] = moved
		}
		return stored
	})
}

func (t *Timer) changeNote(ctx context.Context, change func(positions) positions) error {
	return t.Store.ChangeNote(ctx, topic, t.Machine.Name, func(old []byte) []byte {
		changed := change(decode(old))
		if len(changed) == 0 {
			return nil
		}
		note, _ := json.Marshal(changed) // Texts and times can't fail.
		return note
	})
}

func decode(note []byte) positions {
	stored := positions{}
	_ = json.Unmarshal(note, &stored) // With no note, every schedule is new.
	return stored
}

// ForgetPositions has every schedule begin afresh. It is for a store that was put back from a
// copy, which would take the firings since then for missed, and start them a second time.
func ForgetPositions(ctx context.Context, store journal.Store) error {
	notes, err := store.Notes(ctx, topic, "", 0)
	for _, note := range notes {
		err = errors.Join(err, store.ChangeNote(ctx, topic, note.Key, func([]byte) []byte { return nil }))
	}
	return err
}
