package cli

import (
	"cmp"
	"context"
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
	// whose line must be printed before theirs.
	batchWindow = 2 * maxConcurrency
	// headroomBytes is memory that is never touched, and puts off each collection by as much. A
	// batch keeps little, and would collect twenty times a second. GOGC would scale a large heap too.
	headroomBytes = 12 << 20
)

// batchLine is all that is kept of a run until its turn to be printed.
type batchLine struct {
	json  *report.Run
	spans []span
	code  int
	err   error
}

// runBatch makes a run for each line. If pawl itself fails with one, as on a full
// disk, no more are started.
func (a *application) runBatch(ctx context.Context, r *runner.Runner, m *machine.Machine, o runner.Options, lines [][]byte, f *runFlags) error {
	defer runtime.KeepAlive(make([]byte, headroomBytes))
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
		for i, line := range lines {
			done := make(chan batchLine, 1)
			job := func() {
				result := a.runLine(ctx, r, m, o, f, i+1, line)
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

func (a *application) runLine(ctx context.Context, r *runner.Runner, m *machine.Machine, o runner.Options, f *runFlags, number int, line []byte) (out batchLine) {
	if o.ID != "" {
		o.ID = journal.RunID(fmt.Sprintf("%s-%d", o.ID, number))
	}
	var run *runner.Run
	var err error
	if o.Input, err = value.Parse(line); err == nil {
		err = f.takeSubject(&o)
	}
	if err == nil {
		run, err = r.Start(ctx, m, o)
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
	if out.code, out.err = a.outcome(run, err); a.json {
		out.json = new(report.OfRun(run))
	} else if out.spans = headline(run); gist(run.View()) != "" {
		out.spans = append(out.spans, span{plain, ": " + text.Clip(gist(run.View()), liveChars)})
	}
	return out
}

// gist is the one thing to know of a run beside its status.
func gist(v core.View) string {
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
	counts, printed := map[int]int{}, 0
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
		counts[line.code]++
		printed++
	}
	a.err.setStatus("")
	summary := fmt.Sprintf("%s: %d succeeded, %d failed, %d waiting", text.Count(total, "input"), counts[exitOK], counts[exitFailed], counts[exitWaiting])
	if counts[exitUsage] > 0 {
		summary += fmt.Sprintf(", %d refused", counts[exitUsage])
	}
	if counts[exitStopped] > 0 {
		summary += fmt.Sprintf(", %d stopped", counts[exitStopped])
	}
	a.err.line(summary)
	if printed < total && named && counts[exitUsage] > 0 {
		a.err.linef("The last %d were not started. Keep the earlier lines as they were, and add new ones at the end: under another id, all would run again.", total-printed)
	} else if printed < total && named {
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
