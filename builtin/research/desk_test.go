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

// desk runs the example on an index of its own, which is empty at first.
type desk struct {
	*pawltest.Harness
	t       testing.TB
	index   research.Index
	machine *pawl.Machine
}

// newDesk lets a test alter the tools.
func newDesk(t testing.TB, alter ...func(*pawl.Func)) *desk {
	d := &desk{t: t, index: research.Index{Path: filepath.Join(t.TempDir(), "index")}}
	funcs := research.Funcs(func() research.Index { return d.index })
	for i := range funcs {
		for _, change := range alter {
			change(&funcs[i])
		}
	}
	d.Harness = pawltest.New(t, funcs...)
	var err error
	d.machine, err = d.Load(example("machine.yaml"))
	must.NoError(t, err)
	return d
}

// add indexes lines of JSON.
func (d *desk) add(lines string) {
	name := filepath.Join(d.t.TempDir(), "docs.jsonl")
	must.NoError(d.t, os.WriteFile(name, []byte(lines), 0o600))
	indexInto(d.t, d.index.Path, name)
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

func (d *desk) run(query string) *pawl.Run {
	d.t.Helper()
	run, err := d.Run(d.t.Context(), d.machine, pawl.Options{Input: map[string]any{"query": query}})
	must.NoError(d.t, err)
	return run
}

func (d *desk) ask(query string) (r result) {
	d.t.Helper()
	run := d.run(query)
	if run.Status != pawl.Succeeded {
		d.t.Fatalf("%q: %+v", query, run)
	}
	must.NoError(d.t, json.Unmarshal(run.Result, &r))
	return r
}
