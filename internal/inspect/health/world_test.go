package health

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/backend/model/provider"
	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

var dawn = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// world makes real runs of a machine called m, in a real store.
type world struct {
	testing.TB
	*runner.Runner
	m   *machine.Machine
	now time.Time
}

func newWorld(t testing.TB, source string) *world {
	opened, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "pawl.db"))
	w := &world{TB: t, now: dawn}
	must.NoError(w.TB, err)
	t.Cleanup(func() { must.NoError(w.TB, opened.Close()) })
	funcs := map[string]tool.Func{
		"ok":     {Name: "ok", Effect: "read", Run: func(context.Context, tool.Call) (any, error) { return 1, nil }},
		"broken": {Name: "broken", Effect: "read", Run: func(context.Context, tool.Call) (any, error) { return nil, os.ErrClosed }},
	}
	w.Runner = &runner.Runner{
		Store: opened, Host: &runner.Host{Funcs: funcs, LookupEnv: os.LookupEnv, OpenModel: provider.Open},
		Now: func() time.Time { return w.now }, Sleep: func(d time.Duration) { w.now = w.now.Add(d) },
	}
	w.load(source)
	return w
}

func (w *world) load(source string) {
	var err error
	w.m, err = machine.Load("m.yaml", []byte("pawl: 1\nname: m\n"+source), w.Host.Funcs)
	must.NoError(w.TB, err)
}

func (w *world) start(o runner.Options, script ...string) {
	w.Helper()
	o.Principal = (core.Person{ID: "test", Via: core.Asserted})
	if len(script) > 0 {
		file := filepath.Join(w.TempDir(), "script.jsonl")
		must.NoError(w.TB, os.WriteFile(file, []byte(strings.Join(script, "\n")), 0o600))
		o.Model = "script:" + file
	}
	_, err := w.Start(w.Context(), w.m, o)
	must.NoError(w.TB, err)
}

// choice is a machine whose one choice of so many ways follows its input.
func choice(ways int) string {
	var routes, ends string
	for i := 1; i < ways; i++ {
		routes += fmt.Sprintf("{if: input == %d, to: e%[1]d}, ", i)
		ends += fmt.Sprintf("  e%d: {end: success}\n", i)
	}
	return "start: pick\nstates:\n  pick: {next: [" + routes + "{to: e0}]}\n  e0: {end: success}\n" + ends
}

func (w *world) pick(times int, ways ...int64) {
	for range times {
		for _, way := range ways {
			w.start(runner.Options{Input: way})
		}
	}
}

func (w *world) ofMachine(o Options) *Report {
	w.Helper()
	r, err := OfMachine(w.Context(), w.Store, "m", o)
	must.NoError(w.TB, err)
	return r
}

func (w *world) ofRun(id journal.RunID) *Report {
	w.Helper()
	r, err := OfRun(w.Context(), w.Store, id, Options{})
	must.NoError(w.TB, err)
	return r
}

func (w *world) near(what string, got, want float64) {
	w.Helper()
	if !(math.Abs(got-want) < 1e-6) {
		w.Errorf("%s is %v, want %v", what, got, want)
	}
}

func (w *world) same(what string, got any, want string) {
	w.Helper()
	if fmt.Sprintf("%+v", got) != want {
		w.Errorf("%s is %+v, want %s", what, got, want)
	}
}
