// Package pawltest runs machines in tests: in a scratch store, on a scripted model
// and a fake clock. The gate, the journal and the tools are the real ones.
package pawltest

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
)

// Harness is a runtime for one test. Its own methods fail the test on an error.
// Its clock starts at noon UTC on 1 January 2030, and moves only by Advance and by
// the pauses between retries, which take no real time.
type Harness struct {
	*pawl.Runtime
	t   testing.TB
	now atomic.Int64
}

// New opens a scratch store, which is closed when the test ends.
func New(t testing.TB, funcs ...pawl.Func) *Harness {
	t.Helper()
	h := &Harness{t: t}
	h.now.Store(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC).UnixNano())
	var err error
	h.Runtime, err = pawl.Open(t.Context(), pawl.Config{
		Store: filepath.Join(t.TempDir(), "pawl.db"), Funcs: funcs, Now: h.Now, Sleep: h.Advance,
	})
	h.must(err)
	t.Cleanup(func() { h.must(h.Close()) })
	return h
}

// Now is the fake clock's time.
func (h *Harness) Now() time.Time { return time.Unix(0, h.now.Load()).UTC() }

// Advance moves the clock on. A timer or an expiry takes effect at the next Continue.
func (h *Harness) Advance(d time.Duration) { h.now.Add(int64(d)) }

// Start runs the machine in a file until it ends or waits. Each line of script is
// one reply, such as {"output": {"owed": true}}, and no real model is reached.
func (h *Harness) Start(file string, input any, script ...string) *pawl.Run {
	h.t.Helper()
	m, err := h.Load(file)
	h.must(err)
	run, err := h.Run(h.t.Context(), m, pawl.Options{Input: input, Model: h.Script(script...), By: pawl.Person{Name: "test"}})
	h.must(err)
	return run
}

// Script gives the name of a scripted model with these replies.
func (h *Harness) Script(replies ...string) string {
	h.t.Helper()
	file := filepath.Join(h.t.TempDir(), "script.jsonl")
	h.must(os.WriteFile(file, []byte(strings.Join(replies, "\n")), 0o600))
	return "script:" + file
}

// Continue resumes a run.
func (h *Harness) Continue(run *pawl.Run) *pawl.Run {
	h.t.Helper()
	run, err := h.Resume(h.t.Context(), run.ID)
	h.must(err)
	return run
}

// ApproveAs approves the one call that waits, and resumes the run.
func (h *Harness) ApproveAs(run *pawl.Run, name string, roles ...string) *pawl.Run {
	h.t.Helper()
	h.must(h.Approve(h.t.Context(), run.ID, pawl.Decision{By: pawl.Person{Name: name, Roles: roles}}))
	return h.Continue(run)
}

func (h *Harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}
