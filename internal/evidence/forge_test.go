package evidence_test

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"iter"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

// forgery is a store in which one run is edited, chained again and sealed anew.
type forgery struct {
	journal.Store
	chain   journal.Chain
	records []journal.Record
	key     ed25519.PrivateKey
}

func (w *world) forge(id journal.RunID, key ed25519.PrivateKey, edit func(*core.Entry)) *forgery {
	f := &forgery{Store: w.Store, chain: journal.Chain{Run: id}, key: key}
	changed := false
	for record, err := range w.Store.Records(w.Context(), id, 0) {
		must.NoError(w, err)
		entry, err := core.Decode(record)
		must.NoError(w, err)
		edit(entry)
		payload := value.Canonical(entry)
		if changed = changed || string(payload) != string(record.Payload); changed {
			record = f.chain.Extend(entry.Kinds(), payload)
		} else {
			must.NoError(w, f.chain.Follow(record))
		}
		f.records = append(f.records, record)
	}
	return f
}

func (f *forgery) Records(ctx context.Context, id journal.RunID, from int64) iter.Seq2[journal.Record, error] {
	if id != f.chain.Run {
		return f.Store.Records(ctx, id, from)
	}
	return func(yield func(journal.Record, error) bool) {
		for i := from; i < f.chain.Len && yield(f.records[i], nil); i++ {
		}
	}
}

func (f *forgery) Seals(ctx context.Context, id journal.RunID) (journal.Seals, error) {
	if id != f.chain.Run {
		return f.Store.Seals(ctx, id)
	}
	return journal.Seals{Seal: f.chain.Seal(f.key)}, nil
}

func (f *forgery) export(t *testing.T, id journal.RunID) string {
	return (&world{TB: t, Runner: &runner.Runner{Store: f}}).export(id)
}

func (w *world) firstChild(id journal.RunID) journal.RunID {
	runs, err := w.Store.Runs(w.Context(), journal.Filter{Parent: id})
	must.NoError(w, err)
	return min(runs[0].ID, runs[len(runs)-1].ID)
}

func TestAnAlteredDecisionIsFoundThoughChainedAgain(t *testing.T) {
	w := newWorld(t)
	w.run("note.yaml", "one", "Ada Example", 1, core.Succeeded)
	f := w.forge("one", ourKey, func(e *core.Entry) {
		if last := &e.Events[len(e.Events)-1]; last.Kind == core.EventEnd {
			last.Status = core.Failed
		}
	})
	v := verify(t, f.export(t, "one"), ours)
	if refused(t, v, "where the machine gives"); v.Problem.Seq != 1 || v.Line != 3 {
		t.Errorf("it blames record %d on line %d", v.Problem.Seq, v.Line)
	}
	v, err := evidence.Replay(t.Context(), f, "one")
	must.NoError(t, err)
	refused(t, v, "where the machine gives")
}

func TestAConsistentForgeryIsFoundOnlyByItsKey(t *testing.T) {
	w := newWorld(t)
	w.run("note.yaml", "one", "Ada Example", 1, core.Succeeded)
	file := w.forge("one", otherKey, func(e *core.Entry) { e.Input.At++ }).export(t, "one")
	is(t, verify(t, file), sound)
	refused(t, verify(t, file, ours), "another key")
}

func TestAChildIsHeldToWhatItsParentSays(t *testing.T) {
	w := newWorld(t)
	w.run("claim.yaml", "tree", "Ada Example", 1, core.Succeeded)
	child := w.firstChild("tree")
	for reason, edit := range map[string]func(*core.Origin){
		"its parent is":      func(o *core.Origin) { o.Parent = "other" },
		"its input is":       func(o *core.Origin) { o.Input.(map[string]any)["cents"] = int64(2) },
		"its allowance is":   func(o *core.Origin) { o.Allowance.Children++ },
		"its subject is":     func(o *core.Origin) { o.Subject = "" },
		"its principal is":   func(o *core.Origin) { o.Principal.Roles = []string{"chief"} },
		"its model is":       func(o *core.Origin) { o.Model = "script:other" },
		"its standing":       func(o *core.Origin) { o.Trial = true },
		"its list of approv": func(o *core.Origin) { o.Approvers = []machine.Approver{{}} },
		"it is pinned to":    func(o *core.Origin) { o.Definition[0]++ },
	} {
		t.Run(reason, func(t *testing.T) {
			f := w.forge(child, ourKey, func(e *core.Entry) { edit(cmp.Or(e.Input.Origin, scratchOrigin())) })
			refused(t, verify(t, f.export(t, "tree"), ours), reason)
		})
	}
	// Alone, this child is sound. It is not the one whose head its parent has.
	f := w.forge(child, ourKey, func(e *core.Entry) { e.Input.At++ })
	is(t, verify(t, f.export(t, child), ours), sound)
	refused(t, verify(t, f.export(t, "tree"), ours), "has a report of a record that is not here")

	refused(t, verify(t, w.forge("tree", ourKey, func(e *core.Entry) {
		if e.Input.Child != nil {
			e.Input.Child.Spent.Steps--
		}
	}).export(t, "tree"), ours), "not what its parent was told")

	var without strings.Builder
	for line := range strings.Lines(w.export("tree")) {
		if !strings.HasPrefix(line, `{"run":"`+string(w.firstChild(child))+`"`) {
			without.WriteString(line)
		}
	}
	refused(t, verify(t, without.String()), "it is missing, though "+string(child)+" has this child")
}

// scratchOrigin takes the edits of records that have no origin.
func scratchOrigin() *core.Origin {
	return &core.Origin{Input: map[string]any{}, Allowance: &machine.Budget{}}
}
