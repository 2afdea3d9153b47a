package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

const (
	// searchEvery is how soon a pool finds a timer that is due, or a decision that
	// another process has recorded.
	searchEvery = 200 * time.Millisecond
	// sweepEvery is how often it looks for work that only a crash can leave.
	sweepEvery = 30 * time.Second
	// A run that can't be driven is tried again after a pause that doubles between these.
	firstPause, longestPause = 500 * time.Millisecond, time.Minute
)

// Pool is the [Scheduler] of one process. A run that waits costs it nothing, and one that
// sleeps between attempts holds no slot. A free slot goes to the machine that has fewest.
type Pool struct {
	Runner *runner.Runner
	// Machines names those whose runs it drives.
	Machines []string
	// Workers is how many runs go at once, and Backlog how many more of one machine may
	// queue or sleep before its new ones are refused.
	Workers, Backlog int
	Log              *slog.Logger

	mu sync.Mutex
	// ctx is set while the pool runs.
	ctx      context.Context
	working  sync.WaitGroup
	active   int
	lanes    []*lane
	statuses map[journal.RunID]poolStatus
	pauses   map[journal.RunID]pause
	crashes  crashGuard
}

// lane has one machine's share of the work.
type lane struct {
	machine        string
	active, asleep int
	queue          []journal.RunID
	// waking has a channel for each run that has slept, and needs a slot again. They go first.
	waking []chan struct{}
}

func (p *Pool) lane(machine string) *lane {
	for _, l := range p.lanes {
		if l.machine == machine {
			return l
		}
	}
	p.lanes = append(p.lanes, &lane{machine: machine})
	return p.lanes[len(p.lanes)-1]
}

// poolStatus says whether a run is queued or being driven.
type poolStatus int

const (
	absent poolStatus = iota
	queued
	driven
	wokenAgain
)

// pause keeps the search from queueing a run that has failed. It does not delay
// [Pool.Wake].
type pause struct {
	until  time.Time
	length time.Duration
}

// Admit implements [Scheduler].
func (p *Pool) Admit(machine string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.lane(machine); len(l.queue)+l.asleep >= p.Backlog {
		return fmt.Errorf("%w: its limit of %d runs of %s are queued; try again later", ErrBusy, p.Backlog, machine)
	}
	return nil
}

// Load implements [Scheduler].
func (p *Pool) Load() (active, queued int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.lanes {
		queued += len(l.queue) + len(l.waking)
	}
	return p.active, queued
}

// Wake implements [Scheduler].
func (p *Pool) Wake(machine string, id journal.RunID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.statuses[id] == driven {
		p.statuses[id] = wokenAgain
	}
	p.enqueue(p.lane(machine), id)
}

func (p *Pool) enqueue(l *lane, id journal.RunID) {
	if p.statuses == nil {
		p.statuses, p.pauses = map[journal.RunID]poolStatus{}, map[journal.RunID]pause{}
	}
	if p.statuses[id] == absent {
		p.statuses[id], l.queue = queued, append(l.queue, id)
	}
	p.dispatch()
}

// nextLane gives the one whose turn it is, or nil. Among equals, that has waited longest.
func (p *Pool) nextLane() (next *lane) {
	for _, l := range p.lanes {
		if ready := len(l.waking) > 0 || len(l.queue) > 0 && l.asleep < p.Backlog; ready && (next == nil || l.active < next.active) {
			next = l
		}
	}
	if i := slices.Index(p.lanes, next); i >= 0 {
		p.lanes = append(slices.Delete(p.lanes, i, i+1), next)
	}
	return next
}

func (p *Pool) dispatch() {
	for ctx := p.ctx; ctx != nil && ctx.Err() == nil && p.active < p.Workers; {
		l := p.nextLane()
		if l == nil {
			return
		}
		p.active, l.active = p.active+1, l.active+1
		if len(l.waking) > 0 {
			close(l.waking[0])
			l.waking, l.asleep = l.waking[1:], l.asleep-1
			continue
		}
		id := l.queue[0]
		l.queue, p.statuses[id] = l.queue[1:], driven
		p.working.Go(func() {
			began := time.Now()
			p.finish(ctx, l, id, p.crashes.drive(runner.WithSlot(ctx, func() func() { return p.sleep(ctx, l) }), p.Runner, id))
			p.wakeIfDueSoon(ctx, id, began)
		})
	}
}

// wakeIfDueSoon spares a run the wait for the next search, if it has set a short timer since its driver began.
func (p *Pool) wakeIfDueSoon(ctx context.Context, id journal.RunID, began time.Time) {
	run, err := p.Runner.Store.Run(ctx, id)
	if err == nil && run.Updated.UnixMilli() >= began.UnixMilli() && run.Wake.After(run.Updated) && time.Until(run.Wake) < searchEvery {
		time.AfterFunc(time.Until(run.Wake), func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.ctx != nil && p.pauses[id] == (pause{}) {
				p.enqueue(p.lane(run.Machine), id)
			}
		})
	}
}

// sleep frees a run's slot, and gives what waits for another. A pool that is stopping has one for every run.
func (p *Pool) sleep(ctx context.Context, l *lane) (wake func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active, l.active, l.asleep = p.active-1, l.active-1, l.asleep+1
	p.dispatch()
	return func() {
		turn := make(chan struct{})
		p.mu.Lock()
		l.waking = append(l.waking, turn)
		p.dispatch()
		p.mu.Unlock()
		select {
		case <-turn:
		case <-ctx.Done():
			p.mu.Lock()
			defer p.mu.Unlock()
			if i := slices.Index(l.waking, turn); i >= 0 {
				l.waking, p.active, l.active, l.asleep = slices.Delete(l.waking, i, i+1), p.active+1, l.active+1, l.asleep-1
			}
		}
	}
}

func (p *Pool) finish(ctx context.Context, l *lane, id journal.RunID, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, journal.ErrLeased) {
		p.Log.Error("a run can't be driven, and will be tried again", "run", id, "error", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		delete(p.pauses, id)
	} else {
		longest := longestPause
		if errors.Is(err, journal.ErrLeased) { // Its holder may die at any time.
			longest = 4 * firstPause
		}
		length := min(max(2*p.pauses[id].length, firstPause), longest)
		p.pauses[id] = pause{time.Now().Add(length), length}
	}
	again := p.statuses[id] == wokenAgain
	delete(p.statuses, id)
	p.active, l.active = p.active-1, l.active-1
	if again {
		p.enqueue(l, id)
	}
	p.dispatch()
}

// Run drives runs until ctx ends, and returns when those under way have stopped.
// It begins with what an earlier process left unfinished.
func (p *Pool) Run(ctx context.Context) {
	p.crashes.findUnfinished(ctx, p.Runner.Store, p.Machines)
	p.mu.Lock()
	p.ctx = ctx
	p.dispatch()
	p.mu.Unlock()
	tick := time.NewTicker(searchEvery)
	defer tick.Stop()
	for swept, failing := (time.Time{}), false; ctx.Err() == nil; {
		sweep := time.Since(swept) > sweepEvery
		if machines := p.toSearch(sweep); len(machines) > 0 {
			err := p.search(ctx, machines, sweep)
			switch {
			case err == nil || failing || ctx.Err() != nil:
			case journal.Halted(err):
				p.Log.Warn("no run is driven", "cause", err)
			default:
				p.Log.Error("the store can't be searched for work", "error", err)
			}
			failing = err != nil
			if sweep && !failing {
				swept = time.Now()
			}
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
		}
	}
	p.mu.Lock()
	p.ctx = nil
	p.mu.Unlock()
	p.working.Wait()
	p.Runner.CloseKept()
}

// toSearch leaves out a machine whose runs queue, as what a search found would only queue behind them.
func (p *Pool) toSearch(sweep bool) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.Machines), func(name string) bool { return !sweep && len(p.lane(name).queue) >= p.Workers })
}

func (p *Pool) search(ctx context.Context, machines []string, sweep bool) error {
	if sweep {
		RecheckWaiting(ctx, p.Runner, p.Log)
	}
	found, err := FindWork(ctx, p.Runner.Store, machines, sweep)
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	for _, run := range found {
		if !now.Before(p.pauses[run.ID].until) {
			p.enqueue(p.lane(run.Machine), run.ID)
		}
	}
	for id, pause := range p.pauses {
		if sweep && p.statuses[id] == absent && now.Sub(pause.until) > longestPause {
			delete(p.pauses, id)
		}
	}
	return err
}
