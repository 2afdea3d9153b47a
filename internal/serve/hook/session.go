package hook

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/gofrs/flock"

	"github.com/pawl/pawl/internal/backend/footprint"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

// A session's first run has the session's id. Its later ones, under an edited machine or
// another machine, have @2, @3 and so on after it. None ends with the session, which the
// client may resume.

const (
	sessionDomain = "pawl/hook-session/1"
	// turnWait is how long a hook waits for its turn before it goes ahead anyway.
	turnWait = 3 * time.Second
	turnPoll = 2 * time.Millisecond
)

func runID(session string, n int) journal.RunID {
	if plain, _ := regexp.MatchString(`^[A-Za-z0-9][\w.:-]*$`, session); !plain || len(session) > 100 {
		session = value.Sum(sessionDomain, []byte(session)).String()[:32]
	}
	if n > 1 {
		session += fmt.Sprint("@", n)
	}
	return journal.RunID(session)
}

// runOf gives the run in which an event's session goes on, and starts it if need be.
func (h *Hook) runOf(ctx context.Context, e *Event) (*runner.Run, error) {
	h.Runner.Remember(h.Machine)
	for {
		previous, next, err := h.findRuns(ctx, e.Session)
		if err != nil {
			return nil, err
		}
		o := runner.Options{ID: next, Dir: h.Dir, Principal: h.User, Session: &core.Session{}}
		workspace := footprint.RealPath(e.Dir)
		if previous != "" {
			run, err := h.Runner.LoadForAgent(ctx, previous)
			switch {
			case err != nil:
				return nil, err
			case run.Origin().Session == nil:
				return nil, fmt.Errorf("the run %s has this session's id, and no hook started it", previous)
			case run.Machine().Hash == h.Machine.Hash && run.Origin().Observe == h.Runner.Observe:
				return run, nil
			}
			workspace, o.Session = workspaceOf(run), run.SessionFor(h.Machine)
		}
		o.Input = footprint.Place{Workspace: workspace, Home: h.Place.Home}.Input()
		run, found, err := h.Runner.Create(ctx, h.Machine, o)
		// If another hook has got in first, its run is found in the next round.
		if _, taken := errors.AsType[*runner.TakenError](err); !found && !taken {
			return run, err
		} else if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
}

// findRuns gives a session's latest run of the hook's machine, or else of any, and the id for its next.
func (h *Hook) findRuns(ctx context.Context, session string) (latest, next journal.RunID, err error) {
	ofMachine := false
	for n := 1; ; n++ {
		info, err := h.Runner.Store.Run(ctx, runID(session, n))
		if errors.Is(err, journal.ErrNotFound) {
			return latest, runID(session, n), nil
		} else if err != nil {
			return "", "", err
		}
		if same := info.Machine == h.Machine.Name; same || !ofMachine {
			latest, ofMachine = info.ID, same
		}
	}
}

func workspaceOf(run *runner.Run) string { return footprint.PlaceOf(run.Origin().Input).Workspace }

// takeTurn only saves work: the store decides a race correctly without it.
func (h *Hook) takeTurn(ctx context.Context) (done func()) {
	ctx, cancel := context.WithTimeout(ctx, turnWait)
	defer cancel()
	lock := flock.New(h.Lock)
	_, _ = lock.TryLockContext(ctx, turnPoll)
	return func() { _ = lock.Close() }
}
