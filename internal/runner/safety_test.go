package runner_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"

	"io/fs"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/approver"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/sim/memstore"
)

// bank is a runner whose function pay counts its calls.
type bank struct {
	*runner.Runner
	t    *testing.T
	paid int
}

func newBank(t *testing.T, store journal.Store) *bank {
	b := &bank{t: t}
	funcs := map[string]tool.Func{"pay": {Name: "pay", Run: func(context.Context, tool.Call) (any, error) {
		b.paid++
		return nil, nil
	}}}
	b.Runner = &runner.Runner{
		Store: store, Host: &runner.Host{Funcs: funcs, LookupEnv: func(string) (string, bool) { return "", false }},
		CallPrefix: func(run string) string { return run },
	}
	return b
}

// load takes a machine's keys, and those of a child that it may call as child.yaml.
func (b *bank) load(keys ...string) *machine.Machine {
	files := map[string]string{"m.yaml": keys[0], "child.yaml": keys[len(keys)-1]}
	m, err := machine.Open("m.yaml", func(name string) ([]byte, error) {
		if files[name] == "" {
			return nil, fs.ErrNotExist
		}
		return []byte("{pawl: 1, name: " + strings.TrimSuffix(name, ".yaml") + ", start: s, " + files[name] + "}"), nil
	}, b.Host.Funcs)
	must.NoError(b.t, err)
	return m
}

// expect checks how a run stands, how many payments there have been in all, and the run's evidence.
func (b *bank) expect(run *runner.Run, err error, status core.Status, paid int) core.View {
	b.t.Helper()
	must.NoError(b.t, err)
	if run.View().Status != status || b.paid != paid {
		b.t.Fatalf("after %d payments the run is %+v, want %s after %d", b.paid, run.View(), status, paid)
	}
	var file bytes.Buffer
	must.NoError(b.t, evidence.Export(b.t.Context(), &file, b.Store, run.ID()))
	if v, err := evidence.Verify(b.t.Context(), &file); err != nil || !v.Valid {
		b.t.Fatalf("its evidence gives %v, %v", v.Problem, err)
	}
	return run.View()
}

func (b *bank) decide(id journal.RunID, kind core.InputKind, by core.Person) {
	b.t.Helper()
	_, err := b.Decide(b.t.Context(), id, core.Input{Kind: kind, Outcome: machine.Failed, By: &by})
	must.NoError(b.t, err)
}

// storeAs stores a run that has only started, as another release would have. alter changes
// its definition and its payload.
func (b *bank) storeAs(version semantics.Version, id string, definition string, alter func([]byte) []byte) {
	ctx := b.t.Context()
	m, err := machine.Stored([]byte(definition))
	must.NoError(b.t, err)
	origin := &core.Origin{Run: id, Key: id, Definition: m.Hash, Format: journal.Format, Semantics: version}
	d, err := core.New(m).Step(core.Input{Kind: core.InputStart, At: 1, Origin: origin, Pause: true}, core.Facts{})
	must.NoError(b.t, err)
	payload, err := d.Payload()
	must.NoError(b.t, err)
	stored, hash := alter(m.Definition), value.Sum("pawl/definition/1", alter(m.Definition))
	chain := journal.Chain{Run: journal.RunID(id)}
	first := journal.Commit{Record: chain.Extend(d.Kinds(), alter(payload)), Release: true, Summary: &journal.Summary{Status: "running"}}
	_, err = b.Store.Create(ctx, journal.Run{ID: chain.Run, Machine: m.Name, Definition: hash}, stored, first)
	must.NoError(b.t, err)
}

const paysOnce = "tools: {pay: {func: pay}}, states: {s: {call: pay, next: done}, done: {end: success}}"

func TestARunUnderAChildsIDIsNotThatChild(t *testing.T) {
	ctx, b := t.Context(), newBank(t, memstore.New(0).Connect())
	stranger, err := b.Start(ctx, b.load("signals: {go: {}}, states: {s: {wait: go, next: done}, done: {end: success}}"), runner.Options{ID: "a-1"})
	b.expect(stranger, err, core.Waiting, 0)

	calls := "tools: {sub: {machine: child.yaml}}, states: {s: {call: sub, RETRY next: done}, done: {end: success}}"
	run, err := b.Start(ctx, b.load(strings.Replace(calls, "RETRY", "", 1), paysOnce), runner.Options{ID: "a"})
	if view := b.expect(run, err, core.Failed, 0); !strings.Contains(view.Error, "another run has the id") {
		t.Errorf("it failed with %q", view.Error)
	}
	stranger, err = b.Load(ctx, "a-1", nil)
	if b.expect(stranger, err, core.Waiting, 0); stranger.Records() != 1 {
		t.Errorf("the other run was touched, and has %d records", stranger.Records())
	}

	_, err = b.Start(ctx, b.load("states: {s: {end: success}}"), runner.Options{ID: "b-1"})
	must.NoError(t, err)
	run, err = b.Start(ctx, b.load(strings.Replace(calls, "RETRY", "retry: {attempts: 2, backoff: 0s},", 1), paysOnce), runner.Options{ID: "b"})
	b.expect(run, err, core.Succeeded, 1)
}

// panicky panics when it is asked about a key, which is in the middle of a decision.
type panicky struct{ journal.Store }

func (panicky) KeyTaken(context.Context, value.Digest) (bool, error) { panic("a bug") }

func TestAPanicFailsOneRunAndKeepsItsResult(t *testing.T) {
	ctx, b := t.Context(), newBank(t, panicky{memstore.New(0).Connect()})
	const tools = "tools: {pay: {func: pay}, keyed: {func: pay, once: '1'}}, "
	run, err := b.Start(ctx, b.load(tools+"states: {s: {call: keyed, next: done}, done: {end: success}}"), runner.Options{})
	b.expect(run, err, core.Failed, 0)

	var statuses []core.Status
	b.Watch = func(_ *runner.Run, entry *core.Entry) {
		for _, e := range entry.Events {
			if e.Kind == core.EventSettle {
				statuses = append(statuses, e.Status)
			}
		}
	}
	run, err = b.Start(ctx, b.load(tools+"states: {s: {call: pay, next: k}, k: {call: keyed, next: done}, done: {end: success}}"), runner.Options{})
	if view := b.expect(run, err, core.Failed, 1); !strings.Contains(view.Error, "a bug in pawl: a bug") || len(statuses) != 1 || statuses[0] != core.Succeeded {
		t.Errorf("it failed with %q, and its calls ended as %v", view.Error, statuses)
	}
	run, err = b.Start(ctx, b.load(paysOnce), runner.Options{})
	b.expect(run, err, core.Succeeded, 2)
}

func TestAVoteDoesNotPassToANewTokenOfTheSameName(t *testing.T) {
	ctx, b := t.Context(), newBank(t, memstore.New(0).Connect())
	tokens := token.Keeper{Store: b.Store}
	newAnn := func() core.Person {
		secret, err := tokens.Create(ctx, "ann", []string{token.Approver})
		must.NoError(t, err)
		ann, err := tokens.Bearer(ctx, secret)
		must.NoError(t, err)
		return ann
	}
	run, err := b.Start(ctx, b.load("rules: {r: {tools: [pay], else: approve}}, "+paysOnce), runner.Options{ID: "a"})
	b.expect(run, err, core.Waiting, 0)
	b.decide("a", core.InputApprove, newAnn())
	must.NoError(t, tokens.Revoke(ctx, "ann"))
	ann := newAnn()
	run, err = b.Resume(ctx, "a")
	b.expect(run, err, core.Waiting, 0)
	b.decide("a", core.InputApprove, ann)
	run, err = b.Resume(ctx, "a")
	b.expect(run, err, core.Succeeded, 1)
}

func TestASignedVoteGoesWithTheSignersOwnToken(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	must.NoError(t, err)
	pinned := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(must.Value(ssh.NewPublicKey(public)))))
	for bringer, want := range map[string]core.Status{"ann": core.Waiting, "courier": core.Succeeded} {
		ctx, b := t.Context(), newBank(t, memstore.New(0).Connect())
		tokens := token.Keeper{Store: b.Store}
		by := must.Value(tokens.Bearer(ctx, must.Value(tokens.Create(ctx, bringer, []string{token.Approver}))))
		run, err := b.Start(ctx, b.load("approvers: {ann: {key: "+pinned+"}}, rules: {r: {tools: [pay], else: approve}}, "+paysOnce), runner.Options{ID: "a"})
		request := b.expect(run, err, core.Waiting, 0).Waiting[0]
		signature := must.Value(approver.Sign(request.Digest, pem.EncodeToMemory(must.Value(ssh.MarshalPrivateKey(private, "")))))
		must.Value(b.Decide(ctx, "a", core.Input{Kind: core.InputApprove, By: &by, Signature: signature}))
		must.NoError(t, tokens.Revoke(ctx, bringer))
		if got := must.Value(b.Resume(ctx, "a")).Status(); got != want {
			t.Errorf("once the token of %s is revoked, the run is %s", bringer, got)
		}
	}
}

const oldDefinition = `{"pawl":1,"name":"m","tools":{"pay":{"func":"pay"}},"rules":{"r":{"tools":["pay"],"require":"!calls.exists(c, c.tool == 'NAME')"}},` +
	`"start":"s","states":{"s":{"call":"pay","next":"done"},"done":{"end":"success"}}}`

func TestAnEarlierRunMovesToThePresentSemanticsOrWaits(t *testing.T) {
	ctx, b := t.Context(), newBank(t, memstore.New(0).Connect())
	b.storeAs(semantics.First, "sound", strings.Replace(oldDefinition, "NAME", "pay", 1), bytes.Clone)
	run, err := b.Resume(ctx, "sound")
	if b.expect(run, err, core.Succeeded, 1); run.Semantics() != semantics.Present {
		t.Errorf("it ended under semantics %d", run.Semantics())
	}

	b.storeAs(semantics.First, "misspelt", strings.Replace(oldDefinition, "NAME", "pays", 1), bytes.Clone)
	for range 2 {
		run, err = b.Resume(ctx, "misspelt")
		view := b.expect(run, err, core.Waiting, 1)
		if w := view.Waiting[0]; w.Kind != core.ForBlock || !strings.Contains(w.Reason, "pays") || run.Records() != 2 || run.Wake(0) != 0 {
			t.Fatalf("after %d records it waits for %+v", run.Records(), w)
		}
	}
	b.decide("misspelt", core.InputCancel, core.Person{ID: "ann"})
	run, err = b.Load(ctx, "misspelt", nil)
	b.expect(run, err, core.Cancelled, 1)
}

func TestWhatALaterReleaseWroteIsNewerAndNotBroken(t *testing.T) {
	ctx, b := t.Context(), newBank(t, memstore.New(0).Connect())
	later := strings.NewReplacer(`"semantics":2`, `"semantics":99,"shiny":true`, `"pawl":1,`, `"pawl":1,"shiny":true,`)
	b.storeAs(semantics.Present, "a", strings.Replace(oldDefinition, "NAME", "pay", 1), func(data []byte) []byte { return []byte(later.Replace(string(data))) })
	if _, err := b.Resume(ctx, "a"); !errors.Is(err, journal.ErrNewer) || strings.Contains(err.Error(), "broken") {
		t.Errorf("resuming gave %v", err)
	}
	if v, err := b.Replay(ctx, "a"); err != nil || v.Valid || !v.Problem.Newer {
		t.Errorf("replaying gave %v, %v", v.Problem, err)
	}

	run, err := b.Start(ctx, b.load(paysOnce), runner.Options{ID: "b"})
	b.expect(run, err, core.Succeeded, 1)
	var file bytes.Buffer
	must.NoError(t, evidence.Export(ctx, &file, b.Store, "b"))
	for changed, newer := range map[string]bool{
		later.Replace(file.String()):                                          true,
		strings.Replace(file.String(), `"evidence":1`, `"evidence":99`, 1):    true,
		strings.Replace(file.String(), `"pawl":1,`, `"pawl":1,"shiny":1,`, 1): false,
	} {
		if v, err := evidence.Verify(ctx, strings.NewReader(changed)); err != nil || v.Valid || v.Problem.Newer != newer {
			t.Errorf("verifying gave %v, %v, for\n%s", v.Problem, err, changed)
		}
	}
}

// storeInputs stores an unfinished run that has been given some inputs.
func (b *bank) storeInputs(m *machine.Machine, info journal.Run, inputs ...core.Input) {
	run, chain := core.New(m), journal.Chain{Run: info.ID}
	info.Machine, info.Definition = m.Name, m.Hash
	for i, in := range inputs {
		d, err := run.Step(in, core.Facts{})
		must.NoError(b.t, err)
		payload, err := d.Payload()
		must.NoError(b.t, err)
		commit := journal.Commit{Record: chain.Extend(d.Kinds(), payload), Release: i == 0, Summary: &journal.Summary{Status: "running"}}
		if i == 0 {
			_, err = b.Store.Create(b.t.Context(), info, m.Definition, commit)
		} else {
			err = b.Store.Append(b.t.Context(), commit)
		}
		must.NoError(b.t, err)
	}
}

// storeEarlierFork stores a live fork of the first semantics, whose driver died in its first call.
func (b *bank) storeEarlierFork(source *runner.Run, id journal.RunID) {
	origin := *source.Origin()
	origin.Run, origin.Key, origin.Fork = string(id), string(id), &core.Fork{Run: string(source.ID())}
	b.storeInputs(source.Machine(), journal.Run{ID: id, Source: source.ID()},
		core.Input{Kind: core.InputStart, At: 1, Origin: &origin}, core.Input{Kind: core.InputFork, At: 2, By: &core.Person{ID: "ann"}})
}

func TestAnEarlierRunKnowsTheWritesOfItsLiveFork(t *testing.T) {
	ctx, b := t.Context(), newBank(t, memstore.New(0).Connect())
	source := b.storeEarlierRun(strings.Replace(oldDefinition, "NAME", "pay", 1))
	b.storeEarlierFork(source, "earlier")
	run, err := b.Resume(ctx, "source")
	if view := b.expect(run, err, core.Failed, 0); view.Cause != machine.Denied {
		t.Errorf("the run is %+v, want its call denied", view)
	}
}

func (b *bank) storeEarlierRun(definition string) *runner.Run {
	b.storeAs(semantics.First, "source", definition, bytes.Clone)
	run, err := b.Load(b.t.Context(), "source", nil)
	must.NoError(b.t, err)
	return run
}

func TestALiveForkKnowsTheWritesOfAnEarlierReleasesFork(t *testing.T) {
	ctx, b := t.Context(), newBank(t, memstore.New(0).Connect())
	source := b.storeEarlierRun(strings.Replace(oldDefinition, "NAME", "pay", 1))
	b.storeEarlierFork(source, "earlier")
	fork, err := b.Fork(ctx, "source", runner.ForkOptions{Live: true, Principal: core.Person{ID: "ann"}})
	if view := b.expect(fork, err, core.Failed, 0); view.Cause != machine.Denied {
		t.Errorf("the fork is %+v, want its call denied", view)
	}
}

// The first semantics took an HTTP 499 for proof that a write had done nothing.
func TestAnEarlierRunsRetryNeedsProofToo(t *testing.T) {
	const retries = `{"pawl":1,"name":"m","tools":{"pay":{"func":"pay"}},"start":"s",` +
		`"states":{"s":{"call":"pay","retry":{"attempts":2,"backoff":"1ms"},"next":"done"},"done":{"end":"success"}}}`
	for status, want := range map[int]struct {
		status core.Status
		paid   int
	}{429: {core.Succeeded, 1}, 499: {core.Waiting, 0}} {
		ctx, b := t.Context(), newBank(t, memstore.New(0).Connect())
		m, err := machine.Stored([]byte(retries))
		must.NoError(t, err)
		origin := &core.Origin{Run: "r", Key: "r", Definition: m.Hash, Format: journal.Format, Semantics: semantics.First}
		b.storeInputs(m, journal.Run{ID: "r"}, core.Input{Kind: core.InputStart, At: 1, Origin: origin},
			core.Input{Kind: core.InputResult, At: 2, ID: "r-1", Attempt: 1, Result: &tool.Result{End: tool.Answered, Status: status}})
		run, err := b.Resume(ctx, "r")
		b.expect(run, err, want.status, want.paid)
	}
}
