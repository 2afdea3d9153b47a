package core_test

import (
	"bytes"
	"io/fs"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// epoch is when every test run starts: 2026-01-01T00:00:00Z.
const epoch = 1_767_225_600_000

// failer is what tests, benchmarks and property tests have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func load(t failer, source string) *machine.Machine {
	t.Helper()
	return loadFamily(t, []txtar.File{{Name: "machine.yaml", Data: []byte(source)}})
}

// loadFamily loads the first file, whose children are among the rest.
func loadFamily(t failer, files []txtar.File) *machine.Machine {
	t.Helper()
	m, err := machine.Open(files[0].Name, func(name string) ([]byte, error) {
		if i := slices.IndexFunc(files, func(f txtar.File) bool { return f.Name == name }); i >= 0 {
			return files[i].Data, nil
		}
		return nil, fs.ErrNotExist
	}, nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, txtar.Format(&txtar.Archive{Files: files}))
	}
	return m
}

// start gives the first input of a run, whose calls are then c-1, c-2 and so on.
func start(m *machine.Machine, input any) core.Input {
	return core.Input{Kind: core.InputStart, At: epoch, Origin: &core.Origin{
		Run: "run", Key: "c", Definition: m.Hash, Format: journal.Format, Semantics: semantics.Present,
		Input: input, Principal: core.Person{ID: "pat", Roles: []string{"clerk"}, Via: core.Asserted},
	}}
}

// world stands in for the runner and the store. It keeps one run three ways
// (stepped, restored and decided again), and holds it to the promises.
type world struct {
	*tree
	t                        failer
	m                        *machine.Machine
	run, restored, rederived *core.Run
	chain                    journal.Chain
	records                  []journal.Record
	// own and others are the `once` keys in the store, by who holds them.
	own, others map[core.OnceKey]bool
	witness     *witness
	revoked     []string
	inForce     core.InForce
	// parent is nil in the root. driven says that the run's driver is going on.
	parent *world
	driven bool
}

func newWorld(t failer, m *machine.Machine) *world {
	return (&tree{now: epoch, due: map[string]core.Effect{}}).add(t, m, "run")
}

func (tr *tree) add(t failer, m *machine.Machine, id string) *world {
	w := &world{
		tree: tr, driven: true, t: t, m: m, run: core.New(m), restored: core.New(m), rederived: core.New(m),
		chain: journal.Chain{Run: journal.RunID(id)}, own: map[core.OnceKey]bool{}, others: map[core.OnceKey]bool{},
		witness: newWitness(t, m),
	}
	tr.worlds = append(tr.worlds, w)
	return w
}

// step gives the run an input at the world's time, and commits what it decides.
func (w *world) step(in core.Input) (*core.Decision, error) {
	w.t.Helper()
	in.At = w.now
	d, err := w.run.Step(in, core.Facts{
		InForce:  func() *core.InForce { return &w.inForce },
		KeyTaken: func(c core.OnceKey) bool { return w.own[c] || w.others[c] },
		Revoked:  func(p core.Person) bool { return slices.Contains(w.revoked, p.ID) },
	})
	if err == nil && len(d.Events) > 0 {
		w.commit(d)
		w.witness.see(d, w.run, maps.Clone(w.own))
		w.seeInTree(d)
	} else if err == nil && len(d.Effects)+len(d.TakeKeys)+len(d.FreeKeys) > 0 {
		w.t.Fatalf("a decision with no record has consequences: %+v", d)
	}
	if !core.Same(w.run, w.restored) {
		w.t.Fatalf("after %s, restoring gives another run:\n%+v\n%+v", in.Kind, w.run, w.restored)
	}
	if !core.Same(w.run, w.rederived) {
		w.t.Fatalf("after %s, deciding again gives another run:\n%+v\n%+v", in.Kind, w.run, w.rederived)
	}
	return d, err
}

func (w *world) commit(d *core.Decision) {
	w.t.Helper()
	for _, c := range d.FreeKeys {
		if !w.own[c] {
			w.t.Fatalf("the run frees %v, which it does not hold", c)
		}
		delete(w.own, c)
	}
	for _, c := range d.TakeKeys {
		if w.own[c] || w.others[c] {
			w.t.Fatalf("the run takes %v, which is held", c)
		}
		w.own[c] = true
	}
	payload, err := d.Payload()
	if err != nil {
		w.t.Fatalf("writing the record: %v", err)
	}
	if plain, err := json.Marshal(&d.Entry); err != nil || (*jsontext.Value)(&plain).Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil || !bytes.Equal(plain, payload) {
		w.t.Fatalf("the record is %s, where the library gives %s (%v)", payload, plain, err)
	}
	record := w.chain.Extend(d.Kinds(), payload)
	w.records = append(w.records, record)
	entry, err := core.Decode(record)
	if err == nil {
		err = w.restored.Restore(entry)
	}
	if err == nil {
		err = w.rederived.Rederive(record)
	}
	if err != nil {
		w.t.Fatalf("reading back %s: %v", payload, err)
	}
}
