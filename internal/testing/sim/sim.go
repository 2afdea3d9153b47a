// Package sim drives the real runner and core through a simulated world and injects
// faults. Package [check] compares what happened in that world with pawl's promises.
//
// A history is one play of a [Scenario]. It runs on the fake clock of a [synctest] bubble.
// A goroutine that makes a store call or begins an effect parks: it blocks until the
// scheduler answers it. Once all goroutines are blocked, the scheduler lets one go on. Its
// choice depends only on the scenario and on what is parked, so a scenario has one history.
package sim

import (
	"bytes"
	"context"
	"fmt"
	"runtime/pprof"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/testing/sim/check"
	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// Result is the outcome of a history.
type Result struct {
	Violation *check.Violation
	// Faults lists the faults that were injected.
	Faults []Injected
	// Reached counts how often the history reached each of [check.Goals].
	Reached map[string]int
	Records int64
	// History has a line for each thing that happened, if that was asked for.
	History []Line
}

// Line describes one thing that happened. A minor line is about something that changed nothing.
type Line struct {
	Text  string
	Minor bool
}

// Simulator plays scenarios, one at a time. The zero value is ready.
type Simulator struct {
	// Trace asks for each [Result.History].
	Trace bool

	source    string
	machine   *machine.Machine
	processes []*process
}

// Play runs a scenario until all its runs have ended or a promise is broken.
func (s *Simulator) Play(t *testing.T, scenario Scenario) (result Result) {
	if err := s.load(scenario.Family); err != nil {
		t.Fatalf("seed %d: %v", scenario.Seed, err)
	}
	synctest.Test(t, func(t *testing.T) {
		// A panic in any of the runner's goroutines shows this.
		pprof.SetGoroutineLabels(pprof.WithLabels(t.Context(), pprof.Labels("seed", fmt.Sprint(scenario.Seed))))
		w := newWorld(t, s, scenario)
		defer w.close()
		if w.play(); w.check.Violation == nil {
			w.verify()
			w.compareTotals()
		}
		result = w.result
		result.Violation, result.Reached = w.check.Violation, w.check.Reached
	})
	return result
}

// load compiles a family, unless the scenario before had the same one.
func (s *Simulator) load(f plan.Family) (err error) {
	if source := sources(f); source != s.source {
		s.source, s.processes = source, newProcesses()
		s.machine, err = f.Load()
	}
	return err
}

func sources(f plan.Family) string {
	var b strings.Builder
	for i := range f {
		fmt.Fprintf(&b, "# %s\n%s", f[i].File(), f.Source(i))
	}
	return b.String()
}

// verify exports each tree of runs as evidence, and verifies the file as an outsider would.
func (w *world) verify() {
	for _, top := range w.runs {
		if top.top != top {
			continue
		}
		var file bytes.Buffer
		var v evidence.Verdict
		err := evidence.Export(context.Background(), &file, w.store, top.id)
		if err == nil {
			v, err = evidence.Verify(context.Background(), &file, journal.PublicKeyOf(signingKey))
		}
		if err != nil || !v.Valid || !v.Complete || !v.Rederived || v.Records != top.records {
			w.check.Failf(check.Rederived, "of the %d records under %s, %d were found good: error %v, problem %v, gap %v", top.records, top.id, v.Records, err, v.Problem, v.Gap)
		}
	}
}

func (w *world) logf(minor bool, format string, args ...any) {
	if w.trace {
		at := float64(time.Since(w.began)) / float64(time.Second)
		w.result.History = append(w.result.History, Line{fmt.Sprintf("%8.4fs ", at) + fmt.Sprintf(format, args...), minor})
	}
}
