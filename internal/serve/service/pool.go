package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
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

// Pool is the [Scheduler] of one process. A run that waits costs it nothing.
type Pool struct {
	Runner *runner.Runner
	// Machines names those whose runs it drives.
	Machines []string
	// Workers is how many runs go at once, and Backlog how many more may queue
	// before new ones are refused.
	Workers, Backlog int
	Log              *slog.Logger

	mu sync.Mutex
	// ctx is set while the pool runs.
	ctx      context.Context
	working  sync.WaitGroup
	active   int
	queue    []journal.RunID
	statuses map[journal.RunID]poolStatus
	pauses   map[journal.RunID]pause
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
func (p *Pool) Admit() error {
	if _, queued := p.Load(); queued >= p.Backlog {
		return fmt.Errorf("%w: its limit of %d runs are queued; try again later", ErrBusy, p.Backlog)
	}
	return nil
}

// Load implements [Scheduler].
func (p *Pool) Load() (active, queued int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.active, len(p.queue)
}

// Wake implements [Scheduler].
func (p *Pool) Wake(id journal.RunID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.statuses[id] == driven {
		p.statuses[id] = wokenAgain
	}
	p.enqueue(id)
}

func (p *Pool) enqueue(id journal.RunID) {
	if p.statuses == nil {
		p.statuses, p.pauses = map[journal.RunID]poolStatus{}, map[journal.RunID]pause{}
	}
	if p.statuses[id] == absent {
		p.statuses[id], p.queue = queued, append(p.queue, id)
	}
	p.dispatch()
}

func (p *Pool) dispatch() {
	for ctx := p.ctx; ctx != nil && ctx.Err() == nil && p.active < p.Workers && len(p.queue) > 0; p.active++ {
		id := p.queue[0]
		p.queue, p.statuses[id] = p.queue[1:], driven
		p.working.Go(func() { p.finish(ctx, id, Drive(ctx, p.Runner, id)) })
	}
}

func (p *Pool) finish(ctx context.Context, id journal.RunID, err error) {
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
	p.active--
	if again {
		p.enqueue(id)
	}
	p.dispatch()
}

// Run drives runs until ctx ends, and returns when those under way have stopped.
// It begins with what an earlier process left unfinished.
func (p *Pool) Run(ctx context.Context) {
	p.mu.Lock()
	p.ctx = ctx
	p.dispatch()
	p.mu.Unlock()
	tick := time.NewTicker(searchEvery)
	defer tick.Stop()
	for swept, failing := (time.Time{}), false; ctx.Err() == nil; {
		sweep := time.Since(swept) > sweepEvery
		// While runs queue, what a search found would only queue behind them.
		if _, queued := p.Load(); sweep || queued < p.Workers {
			err := p.search(ctx, sweep)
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
}

func (p *Pool) search(ctx context.Context, sweep bool) error {
	if sweep {
		RecheckWaiting(ctx, p.Runner, p.Log)
	}
	found, err := FindWork(ctx, p.Runner.Store, p.Machines, sweep)
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	for _, run := range found {
		if !now.Before(p.pauses[run.ID].until) {
			p.enqueue(run.ID)
		}
	}
	for id, pause := range p.pauses {
		if sweep && p.statuses[id] == absent && now.Sub(pause.until) > longestPause {
			delete(p.pauses, id)
		}
	}
	return err
}
