package research_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/builtin/research"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
	"github.com/pawl/pawl/pawltest"
)

func example(name string) string { return filepath.Join(testenv.Root(), "examples", "research", name) }

// fixture runs the example on an index of its own, which is empty at first.
type fixture struct {
	*pawltest.Harness
	t       testing.TB
	index   research.Index
	machine *pawl.Machine
}

// newFixture lets a test alter the tools.
func newFixture(t testing.TB, alter ...func(*pawl.Func)) *fixture {
	f := &fixture{t: t, index: research.Index{Path: filepath.Join(t.TempDir(), "index")}}
	funcs := research.Funcs(func() research.Index { return f.index })
	for i := range funcs {
		for _, change := range alter {
			change(&funcs[i])
		}
	}
	f.Harness = pawltest.New(t, funcs...)
	var err error
	f.machine, err = f.Load(example("machine.yaml"))
	must.NoError(t, err)
	return f
}

// add indexes lines of JSON.
func (f *fixture) add(lines string) {
	name := filepath.Join(f.t.TempDir(), "docs.jsonl")
	must.NoError(f.t, os.WriteFile(name, []byte(lines), 0o600))
	indexInto(f.t, f.index.Path, name)
}

type result struct {
	Answer, Status string
	Confidence     float64
	Provenance     []struct {
		Doc    json.RawMessage
		Quote  string
		Offset int
	}
	Retrieved         []json.RawMessage
	Contradictions    []struct{ Kind, Between string }
	Gaps, Ambiguities []string
	Sample            bool
	TraceID           string `json:"trace_id"`
}

func (f *fixture) run(query string) *pawl.Run {
	f.t.Helper()
	run, err := f.Run(f.t.Context(), f.machine, pawl.Options{Input: map[string]any{"query": query}})
	must.NoError(f.t, err)
	return run
}

func (f *fixture) ask(query string) (r result) {
	f.t.Helper()
	run := f.run(query)
	if run.Status != pawl.Succeeded {
		f.t.Fatalf("%q: %+v", query, run)
	}
	must.NoError(f.t, json.Unmarshal(run.Result, &r))
	return r
}
