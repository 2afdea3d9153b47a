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
	patience       = 3 * time.Minute
	patienceEvents = 50_000
)

var errCrashed = errors.New("the process has crashed")

// op is a goroutine that has parked.
type op struct {
	p    *process
	task int
	// name says what it is about to do, in words that no random id is part of.
	name string
	// faults are those that can strike it.
	faults []Fault
	// do runs in the scheduler, when its turn comes. It must see that the op is answered.
	do func(o *op)

	dice  *dice
	fault Fault
	err   error
	gate  chan struct{}
	// dead says that its process has crashed.
	dead bool
	// twins parked at the same instant under the same name. They can't be told apart, so
	// they share its turn. Only reads have any.
	twins []*op
}

// event is something that the scheduler will do.
type event struct {
	at time.Time
	// p, unless nil, is the process that it happens in: it waits out a pause, and dies in a crash.
	p  *process
	do func()
}

// park blocks until the scheduler answers.
func (p *process) park(ctx context.Context, name string, faults []Fault, do func(o *op)) error {
	w := p.world
	o := &op{p: p, name: name, faults: faults, do: do, gate: make(chan struct{})}
	o.task, _ = ctx.Value(taskKey{}).(int)
	w.mu.Lock()
	dead := p.dead
	if !dead {
		w.arrived, p.parked[o] = append(w.arrived, o), true
	}
	w.mu.Unlock()
	if dead {
		return errCrashed
	}
	select {
	case w.bell <- struct{}{}:
	default:
	}
	<-o.gate
	return o.err
}

// answer lets an op's goroutine go on, after a delay.
func (w *world) answer(o *op, delay time.Duration, err error) {
	if delay > 0 || o.p.paused() {
		w.in(o.p, delay, func() { w.answer(o, 0, err) })
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if o.p.parked[o] {
		delete(o.p.parked, o)
		o.err = err
		close(o.gate)
	}
}

// after has something happen outside any process.
func (w *world) after(delay time.Duration, do func()) { w.in(nil, delay, do) }

// in has something happen in a process. Events fall on odd nanoseconds and a run's alarms
// on whole milliseconds, so a driver's poll and its alarm never fire together.
func (w *world) in(p *process, delay time.Duration, do func()) {
	at := time.Unix(0, time.Now().Add(delay).UnixNano()|1)
	i := len(w.events)
	for i > 0 && w.events[i-1].at.After(at) {
		i--
	}
	w.events = slices.Insert(w.events, i, event{at, p, do})
}

// settle waits until every goroutine is blocked, and gives each that has parked its turn.
func (w *world) settle() {
	synctest.Wait()
	select {
	case <-w.bell:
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
			last.twins = append(last.twins, o)
			continue
		}
		last, o.dice = o, w.roll(o.name)
		var delay time.Duration
		if o.faults != nil && o.dice.percent(w.SlowPercent) {
			delay = o.dice.ms(0, oneOf(o.dice, 1, 5, 40))
		}
		w.in(o.p, delay, func() { w.turn(o) })
	}
}

func (w *world) turn(o *op) {
	if o.fault = w.strike(o.dice, o.p, o.faults); o.fault == CrashBeforeCommit || o.fault == CrashBeforeEffect {
		w.crash(o.p)
		return
	}
	w.disturb(o)
	o.do(o)
	for _, twin := range o.twins {
		twin.dice, twin.fault = o.dice, o.fault
		twin.do(twin)
	}
}

// play is the scheduler.
func (w *world) play() {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for w.settle(); w.check.Violation == nil && len(w.events) > 0; w.settle() {
		next := w.events[0]
		if w.calm++; time.Since(w.lastFault) > patience || w.calm > patienceEvents {
			w.check.Failf(check.Finishes, "%s", w.stuck())
		} else if wait := time.Until(next.at); wait > 0 {
			timer.Reset(wait)
			select {
			case <-timer.C:
			case <-w.bell:
			}
		} else if w.events = w.events[1:]; next.p != nil && next.p.paused() {
			w.in(next.p, time.Until(next.p.wakes), next.do)
		} else {
			next.do()
		}
	}
}
