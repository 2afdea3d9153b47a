// Package harness drives a trial run with nobody watching, for the lab and the evaluator.
// Its clock skips over pauses, and a function answers in place of people.
package harness

import (
	"context"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

// Harness drives one run at a time. The methods of its clock are safe to call from any goroutine.
type Harness struct {
	Runner *runner.Runner
	// Run is the latest run to be started, as it stood when it last ended or came to wait.
	Run *runner.Run

	mu sync.Mutex
	// skipped is how far the clock is ahead of the real one.
	skipped time.Duration
	// stoppedAt, unless zero, takes the place of the real clock.
	stoppedAt time.Time
	// realUntil is the time until which pauses are not skipped.
	realUntil time.Time
}

// New takes over the clock of r, which nothing else may be using.
func New(r *runner.Runner) *Harness {
	h := &Harness{Runner: r}
	r.Now, r.Sleep = h.now, h.sleep
	return h
}

func (h *Harness) now() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.shown()
}

// shown is the clock's time, for a caller that holds h.mu.
func (h *Harness) shown() time.Time {
	if h.stoppedAt.IsZero() {
		return time.Now().Add(h.skipped)
	}
	return h.stoppedAt.Add(h.skipped)
}

// SetClock has the clock go on from a time. Call it before a run starts.
func (h *Harness) SetClock(at time.Time) { h.skipped = time.Until(at) }

// StopClock has the clock stand at a time, and move only by skipping. Call it before a run
// starts, and only if nothing real will need a pause.
func (h *Harness) StopClock(at time.Time) { h.stoppedAt = at }

func (h *Harness) sleep(d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.shown().Before(h.realUntil) {
		h.skipped += d
	}
}

// Skip moves the clock forward. It never moves it back.
func (h *Harness) Skip(d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.skipped += max(d, 0)
}

// SkipPast moves the clock to just after the end of a wait.
func (h *Harness) SkipPast(w core.Waiter) { h.Skip(time.UnixMilli(w.Until + 1).Sub(h.now())) }

// PauseInRealTime has the runner's pauses take real time until the clock shows until.
// A real service that has failed must be given its backoff.
func (h *Harness) PauseInRealTime(until time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if until.After(h.realUntil) {
		h.realUntil = until
	}
}

// Start drives a new run until it ends or waits.
func (h *Harness) Start(ctx context.Context, m *machine.Machine, o runner.Options) (err error) {
	h.Run, err = h.Runner.Start(ctx, m, o)
	return err
}

// Resume drives the run on until it ends or waits again.
func (h *Harness) Resume(ctx context.Context) error {
	run, err := h.Runner.Resume(ctx, h.Run.ID())
	if run != nil {
		h.Run = run
	}
	return err
}

// Decide records a person's decision on the run, and does not drive it on.
func (h *Harness) Decide(ctx context.Context, in core.Input) error {
	_, err := h.Runner.Decide(ctx, h.Run.ID(), in)
	return err
}

// Drive gives answer what the run waits for, and then resumes the run. It repeats that
// until the run ends, or answer reports that it did nothing.
func (h *Harness) Drive(ctx context.Context, answer func(waiting []core.Waiter) (answered bool, err error)) error {
	for !h.Run.Ended() {
		if answered, err := answer(h.Run.View().Waiting); err != nil || !answered {
			return err
		}
		if err := h.Resume(ctx); err != nil {
			return err
		}
	}
	return nil
}
