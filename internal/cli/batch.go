package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

const (
	maxConcurrency = 1000
	// batchWindow is how far runs may get ahead of the first that is unfinished,
	// whose line must be printed before theirs. That one and the one being handed to a
	// worker are not in the window.
	batchWindow = runner.MaxBatchLead - 2
	// headroomBytes is memory that is allocated and never touched, to make garbage collection
	// rarer. A batch, or the loading of a long run, keeps so little that it would collect twenty times a second. Raising GOGC
	// would do the same, but would also multiply a large heap.
	headroomBytes = 32 << 20
)

// batchLine is all that is kept of a run until its turn to be printed.
type batchLine struct {
	json  *report.Run
	spans []span
	code  int
	err   error
	// erased says that the input's run has been erased, and so was passed over.
	erased bool
}

// runBatch makes a run for each line. If pawl itself fails with one, as on a full
// disk, no more are started.
func (a *application) runBatch(ctx context.Context, r *runner.Runner, m *machine.Machine, o runner.Options, lines [][]byte, f *runFlags) error {
	batch := runner.Batch{ID: o.ID, Len: len(lines), Options: func(number int) (runner.Options, error) {
		return f.optionsFor(m, o, lines[number-1])
	}}
	if batch.ID != "" {
		err := r.CheckBatch(ctx, m, batch)
		if _, moved := errors.AsType[*runner.MovedError](err); moved {
			return usagef("%w. Nothing was started. Keep the earlier lines as they were, and add new ones at the end: under another id, all would run again", err)
		} else if err != nil {
			return err
		}
	}
	defer runtime.KeepAlive(make([]byte, headroomBytes))
	if f.concurrency > 1 { // A commit keeps its processor while it waits for the disk, which would leave a core idle.
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1))
	}
	starting, stopStarting := context.WithCancel(ctx)
	defer stopStarting()
	ordered, jobs := make(chan chan batchLine, batchWindow), make(chan func())
	var workers sync.WaitGroup
	for range f.concurrency {
		workers.Go(func() {
			for job := range jobs {
				job()
			}
		})
	}
	workers.Go(func() {
		defer close(ordered)
		defer close(jobs)
		for i := range lines {
			done := make(chan batchLine, 1)
			job := func() {
				result := a.runLine(ctx, r, m, batch, i+1)
				if result.err != nil && result.code != exitWaiting {
					stopStarting()
				}
				done <- result
			}
			if starting.Err() != nil {
				return
			}
			select {
			case jobs <- job:
				ordered <- done
			case <-starting.Done():
			}
		}
	})
	defer workers.Wait()
	return a.printBatch(ctx, ordered, len(lines), o.ID != "")
}

// optionsFor gives the options of the run for one line of a batch.
func (f *runFlags) optionsFor(m *machine.Machine, o runner.Options, line []byte) (_ runner.Options, err error) {
	if o.Input, err = value.Parse(line); err == nil {
		err = f.takeSubject(&o)
	}
	if err == nil {
		o.Input, err = f.files.putIn(o.Input, m.Input)
	}
	return o, err
}

func (a *application) runLine(ctx context.Context, r *runner.Runner, m *machine.Machine, batch runner.Batch, number int) (out batchLine) {
	o, err := batch.Options(number)
	if batch.ID != "" {
		o.ID, o.InBatch = batch.RunID(number), true
	}
	var run *runner.Run
	if err == nil {
		run, err = r.Start(ctx, m, o)
	}
	if errors.Is(err, journal.ErrErased) {
		if run != nil {
			o.ID = run.ID()
		}
		return a.erasedLine(ctx, r.Store, o.ID)
	}
	if run == nil {
		out.code, out.err = exitFailed, fmt.Errorf("input %d did not start: %w", number, err)
		if isBadInput(err) {
			out.code = exitUsage
		} else if isStop(err) {
			out.code = exitStopped
		}
		return out
	}
	out.code, out.err = a.outcome(run, err)
	if a.json {
		out.json = new(report.OfRun(run))
		return out
	}
	out.spans = headline(run)
	if detail := mainDetail(run.View()); detail != "" {
		out.spans = append(out.spans, span{plain, ": " + text.Clip(detail, liveChars)})
	}
	return out
}

func (a *application) erasedLine(ctx context.Context, store journal.Store, id journal.RunID) batchLine {
	run, erasure, err := readErased(ctx, store, id)
	if errors.Is(err, journal.ErrPruned) && a.json {
		return batchLine{erased: true, json: &report.Run{Run: string(id), Pruned: true}}
	} else if errors.Is(err, journal.ErrPruned) {
		return batchLine{erased: true, spans: []span{{plain, "run "}, {strong, string(id)}, {plain, " was pruned, and is not run again"}}}
	} else if err != nil {
		return batchLine{code: exitFailed, err: err}
	} else if a.json {
		return batchLine{erased: true, json: new(report.OfErased(run, erasure))}
	}
	return batchLine{erased: true, spans: []span{{plain, "run "}, {strong, string(id)}, {plain, " was erased, and is not run again"}}}
}

// mainDetail is the one thing to know of a run beside its status.
func mainDetail(v core.View) string {
	switch {
	case len(v.Waiting) > 0:
		return string(v.Waiting[0].Kind) + " " + cmp.Or(v.Waiting[0].Tool, v.Waiting[0].ID)
	case v.Result != nil:
		return string(value.Canonical(v.Result))
	case v.Denied != "":
		return "denied " + v.Denied
	}
	return v.Error
}

func (a *application) printBatch(ctx context.Context, ordered <-chan chan batchLine, total int, named bool) error {
	counts, erased, printed := map[int]int{}, 0, 0
	var firstProblem error
	a.err.setStatus(progress(0, total))
	for done := range ordered {
		// The bar is drawn before each wait, so it is never stale for long.
		if len(done) == 0 {
			a.err.setStatus(progress(printed, total))
		}
		line := <-done
		if a.out.terminal {
			a.err.setStatus("")
		}
		if line.json != nil {
			a.out.json(line.json)
		} else if line.spans != nil {
			a.out.spans(line.spans...)
		}
		if line.err != nil && !isStop(line.err) {
			a.err.line("pawl: " + line.err.Error())
		}
		if firstProblem == nil && line.err != nil && line.code != exitWaiting {
			firstProblem = &exitError{code: line.code}
		}
		if line.erased {
			erased++
		} else {
			counts[line.code]++
		}
		printed++
	}
	a.err.setStatus("")
	summary := fmt.Sprintf("%s: %d succeeded, %d failed, %d waiting", text.Count(total, "input"), counts[exitOK], counts[exitFailed], counts[exitWaiting])
	if erased > 0 {
		summary += fmt.Sprintf(", %d erased", erased)
	}
	if counts[exitUsage] > 0 {
		summary += fmt.Sprintf(", %d refused", counts[exitUsage])
	}
	if counts[exitStopped] > 0 {
		summary += fmt.Sprintf(", %d stopped", counts[exitStopped])
	}
	a.err.line(summary)
	if printed < total && named {
		a.err.linef("The last %d were not started. The same command again goes on from here.", total-printed)
	} else if printed < total {
		a.err.linef("The last %d were not started. With --id, a batch can be run again and repeats nothing.", total-printed)
	}
	switch {
	case ctx.Err() != nil:
		return &exitError{code: exitStopped}
	case firstProblem != nil:
		return firstProblem
	case counts[exitFailed] > 0:
		return &exitError{code: exitFailed}
	case counts[exitWaiting] > 0:
		return &exitError{code: exitWaiting}
	}
	return nil
}

func progress(done, total int) string {
	const width = 30
	filled := done * width / total
	return fmt.Sprintf("%s%s %d/%d", strings.Repeat("█", filled), strings.Repeat("░", width-filled), done, total)
}
