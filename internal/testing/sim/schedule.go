package sim

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl/internal/testing/sim/check"
)

// A history is stuck if it goes on for this long, or this many events, after its last fault.
const (
	stuckAfter       = 3 * time.Minute
	stuckAfterEvents = 50_000
)

var errCrashed = errors.New("the process has crashed")

// op is an operation whose goroutine has parked.
type op struct {
	p    *process
	task int
	// name says what it is about to do, and contains no random id.
	name string
	// faults lists the faults that it can have.
	faults []Fault
	// do runs in the scheduler, and must arrange for the operation to be answered.
	do func(o *op)

	dice     *dice
	fault    Fault
	err      error
	answered chan struct{}
	// crashed says that its process has crashed.
	crashed bool
	// duplicates are reads that parked at the same instant under the same name. They can't be
	// told apart, so they run together with this one.
	duplicates []*op
}

// event is something that the scheduler will do.
type event struct {
	at time.Time
	// p, unless nil, is the process that it happens in: a pause delays it, and a crash drops it.
	p  *process
	do func()
}

// park blocks until the scheduler has run do and answered the operation.
func (p *process) park(ctx context.Context, name string, faults []Fault, do func(o *op)) error {
	w := p.world
	o := &op{p: p, name: name, faults: faults, do: do, answered: make(chan struct{})}
	o.task, _ = ctx.Value(taskKey{}).(int)
	w.mu.Lock()
	dead := p.crashed || o.task != 0 && o.task <= p.lastKilledTask
	if !dead {
		w.arrived, p.parked[o] = append(w.arrived, o), true
	}
	w.mu.Unlock()
	if dead {
		return errCrashed
	}
	select {
	case w.arrival <- struct{}{}:
	default:
	}
	<-o.answered
	return o.err
}

// answer lets an op's goroutine go on, after a delay.
func (w *world) answer(o *op, delay time.Duration, err error) {
	if delay > 0 || o.p.paused() {
		w.afterIn(o.p, delay, func() { w.answer(o, 0, err) })
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if o.p.parked[o] {
		delete(o.p.parked, o)
		o.err = err
		close(o.answered)
	}
}

// after schedules something that happens outside any process.
func (w *world) after(delay time.Duration, do func()) { w.afterIn(nil, delay, do) }

// afterIn schedules something that happens in a process. Events fall on odd nanoseconds and a
// run's alarms on whole milliseconds, so a driver's poll and its alarm never fire together.
func (w *world) afterIn(p *process, delay time.Duration, do func()) {
	at := time.Unix(0, time.Now().Add(delay).UnixNano()|1)
	i := len(w.events)
	for i > 0 && w.events[i-1].at.After(at) {
		i--
	}
	w.events = slices.Insert(w.events, i, event{at, p, do})
}

// scheduleArrivals waits until every goroutine is blocked, and schedules each operation that
// has just parked.
func (w *world) scheduleArrivals() {
	synctest.Wait()
	select {
	case <-w.arrival:
	default:
	}
	arrived := w.arrived
	w.arrived = nil
	order := func(a, b *op) int {
		return cmp.Or(cmp.Compare(a.p.name, b.p.name), cmp.Compare(a.name, b.name), cmp.Compare(a.task, b.task))
	}
	slices.SortFunc(arrived, order)
	var last *op
	for _, o := range arrived {
		if last != nil && order(last, o) == 0 {
			last.duplicates = append(last.duplicates, o)
			continue
		}
		last, o.dice = o, w.roll(o.name)
		var delay time.Duration
		if o.faults != nil && o.dice.percent(w.SlowPercent) {
			delay = o.dice.ms(0, oneOf(o.dice, 1, 5, 40))
		}
		w.afterIn(o.p, delay, func() { w.execute(o) })
	}
}

// execute picks an operation's fault, if any, and performs the operation.
func (w *world) execute(o *op) {
	if o.fault = w.pickFault(o.dice, o.p, o.faults); o.fault == CrashBeforeCommit || o.fault == CrashBeforeEffect {
		w.crash(o.p)
		return
	}
	w.applyFault(o)
	o.do(o)
	for _, duplicate := range o.duplicates {
		duplicate.dice, duplicate.fault = o.dice, o.fault
		duplicate.do(duplicate)
	}
}

// play is the scheduler. It runs events in order of time, until none is left or a promise is
// broken.
func (w *world) play() {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for w.scheduleArrivals(); w.check.Violation == nil && len(w.events) > 0; w.scheduleArrivals() {
		next := w.events[0]
		if w.eventsSinceFault++; time.Since(w.lastFault) > stuckAfter || w.eventsSinceFault > stuckAfterEvents {
			w.check.Failf(check.Finishes, "%s", w.describeStuck())
		} else if wait := time.Until(next.at); wait > 0 {
			timer.Reset(wait)
			select {
			case <-timer.C:
			case <-w.arrival:
			}
		} else if w.events = w.events[1:]; next.p != nil && next.p.paused() {
			w.afterIn(next.p, time.Until(next.p.pausedUntil), next.do)
		} else {
			next.do()
		}
	}
}
