package evidence_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/backend/model/script"
	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

var (
	ourKey   = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))
	otherKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{2}, ed25519.SeedSize))
	ours     = journal.PublicKeyOf(ourKey)
	clerk    = core.Person{ID: "clerk", Via: core.Asserted}
)

// A claim of more than this many cents waits for an approval in a child.
const large = 10000

// world is a store, and a runner of the machines in testdata/machines.
type world struct {
	testing.TB
	*runner.Runner
	path string
	// paying, unless nil, is called inside the tool pay.
	paying func()
}

func newWorld(t testing.TB) *world { return openWorld(t, filepath.Join(t.TempDir(), "pawl.db")) }

func openWorld(t testing.TB, path string) *world {
	s, err := store.Open(t.Context(), path)
	must.NoError(t, err)
	t.Cleanup(func() { must.NoError(t, s.Close()) })
	w := &world{TB: t, path: path}
	pay := tool.Func{Name: "pay", Run: func(_ context.Context, call tool.Call) (any, error) {
		if w.paying != nil {
			w.paying()
		}
		return value.Parse(call.Args)
	}}
	w.Runner = &runner.Runner{Store: s, Key: func() (ed25519.PrivateKey, error) { return ourKey, nil }, Host: &runner.Host{
		Funcs: map[string]tool.Func{"pay": pay}, LookupEnv: os.LookupEnv,
		OpenModel: func(model.Ref, func(string) string) (model.Model, error) {
			return script.Open("testdata/machines/script.jsonl")
		},
	}}
	return w
}

// start runs a machine on a person, who is also the run's subject.
func (w *world) start(file string, id journal.RunID, name string, cents int64) (*runner.Run, error) {
	m, err := machine.Open("testdata/machines/"+file, os.ReadFile, w.Host.Funcs)
	must.NoError(w, err)
	return w.Start(w.Context(), m, runner.Options{
		ID: id, Input: map[string]any{"name": name, "cents": cents}, Subject: name, Model: "script:script.jsonl", Dir: ".", Principal: clerk,
	})
}

func (w *world) run(file string, id journal.RunID, name string, cents int64, want core.Status) {
	w.Helper()
	run, err := w.start(file, id, name, cents)
	if must.NoError(w, err); run.View().Status != want {
		w.Fatalf("the run %s is %+v, want %s", id, run.View(), want)
	}
}

func (w *world) approve(id journal.RunID) {
	w.Helper()
	_, err := w.Decide(w.Context(), id, core.Input{Kind: core.InputApprove, By: &clerk})
	must.NoError(w, err)
	run, err := w.Resume(w.Context(), id)
	if must.NoError(w, err); run.Status() != core.Succeeded {
		w.Fatalf("the run %s is %+v", id, run.View())
	}
}

func (w *world) erase(subject string) {
	w.Helper()
	_, err := w.Erase(w.Context(), clerk.ID, subject)
	must.NoError(w, err)
}

func (w *world) export(id journal.RunID) string {
	w.Helper()
	var out strings.Builder
	must.NoError(w, evidence.Export(w.Context(), &out, w.Store, id))
	return out.String()
}

func verify(t testing.TB, file string, keys ...journal.PublicKey) evidence.Verdict {
	t.Helper()
	v, err := evidence.Verify(t.Context(), strings.NewReader(file), keys...)
	must.NoError(t, err)
	return v
}

// summary gives the verdict's three answers as words.
func summary(v evidence.Verdict) string {
	var words []string
	for i, is := range []bool{v.Valid, v.Complete, v.Rederived} {
		if is {
			words = append(words, []string{"valid", "complete", "rederived"}[i])
		}
	}
	return strings.Join(words, " ")
}

const sound = "valid complete rederived"

func is(t testing.TB, v evidence.Verdict, want string) {
	t.Helper()
	if got := summary(v); got != want {
		t.Fatalf("the verdict is %q (%v, %v, line %d), want %q", got, v.Problem, v.Gap, v.Line, want)
	}
}

func refused(t testing.TB, v evidence.Verdict, reason string) {
	t.Helper()
	if is(t, v, ""); !strings.Contains(v.Problem.Reason, reason) {
		t.Fatalf("the problem is %q, want one that says %q", v.Problem, reason)
	}
}
