package runner_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/backend/store/sqlite"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

// till is a runner on a real store and a fake clock. Its function pay does as `script` says, one
// word for each call, and then succeeds.
type till struct {
	*runner.Runner
	t      *testing.T
	mu     sync.Mutex
	now    time.Time
	script []string
	paid   int
}

func newTill(t *testing.T) *till {
	store := must.Value(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "pawl.db")))
	t.Cleanup(func() { must.NoError(t, store.Close()) })
	k := &till{t: t, now: time.Date(2026, 3, 28, 12, 0, 0, 0, time.UTC)}
	k.Runner = k.another(store)
	return k
}

// another gives a runner as a second process would have it.
func (k *till) another(store journal.Store) *runner.Runner {
	pay := func(context.Context, tool.Call) (any, error) {
		k.mu.Lock()
		defer k.mu.Unlock()
		if len(k.script) == 0 {
			k.paid++
			return nil, nil
		}
		word := k.script[0]
		k.script = k.script[1:]
		if word == "refuse" {
			return nil, &tool.Refusal{Err: errors.New("no funds")}
		}
		return nil, errors.New("the line dropped")
	}
	return &runner.Runner{
		Store: store, Host: &runner.Host{Funcs: map[string]tool.Func{"pay": {Name: "pay", Run: pay}}, LookupEnv: func(string) (string, bool) { return "", false }},
		Now: func() time.Time { return k.now }, Sleep: func(d time.Duration) { k.now = k.now.Add(d) },
	}
}

// shop describes a machine. What is empty has a default, with which it pays its input once.
type shop struct{ name, top, tool, limit, state, child string }

func (k *till) load(s shop) *machine.Machine {
	k.t.Helper()
	or := func(given, fallback string) string { return map[bool]string{true: fallback, false: given}[given == ""] }
	source := fmt.Sprintf("pawl: 1\nname: %s\n%s\ntools: {pay: {%s}}\nstart: s\nstates: {s: {%s}, done: {end: success}}\n",
		or(s.name, "m"), s.top, or(s.tool, "func: pay"), or(s.state, "call: pay, args: input, next: done"))
	if s.limit != "" {
		source += "limits: {cap: {tools: [pay], " + s.limit + "}}"
	}
	m, err := machine.Open("m.yaml", func(name string) ([]byte, error) {
		if text := map[string]string{"m.yaml": source, "child.yaml": s.child}[name]; text != "" {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}, k.Host.Funcs)
	must.NoError(k.t, err)
	return m
}

// is checks a run's status, and that its records derive again with no store.
func (k *till) is(want core.Status, run *runner.Run, err error) core.View {
	k.t.Helper()
	must.NoError(k.t, err)
	if run.View().Status != want {
		k.t.Fatalf("%s is %+v, want %s", run.ID(), run.View(), want)
	}
	if v, err := k.Replay(k.t.Context(), run.ID()); err != nil || !v.Valid {
		k.t.Fatalf("%s replays as %v, %v", run.ID(), v.Problem, err)
	}
	return run.View()
}

func (k *till) start(m *machine.Machine, id journal.RunID, input string, want core.Status) core.View {
	k.t.Helper()
	run, err := k.Start(k.t.Context(), m, runner.Options{ID: id, Subject: string(id), Input: must.Value(value.Parse([]byte(input)))})
	return k.is(want, run, err)
}

func (k *till) denies(m *machine.Machine, input, why string) {
	k.t.Helper()
	paid := k.paid
	if v := k.start(m, "", input, core.Failed); v.Cause != machine.Denied || !strings.Contains(v.Denied, why) || k.paid != paid {
		k.t.Fatalf("%s gave %+v after %d payments, want a denial with %q", input, v, k.paid-paid, why)
	}
}

func (k *till) resume(id journal.RunID, want core.Status) core.View {
	k.t.Helper()
	run, err := k.Resume(k.t.Context(), id)
	return k.is(want, run, err)
}

func (k *till) stands(id journal.RunID, want core.Status) core.View {
	k.t.Helper()
	run, err := k.Load(k.t.Context(), id, nil)
	return k.is(want, run, err)
}

func (k *till) decide(id journal.RunID, kind core.InputKind) {
	k.t.Helper()
	_, err := k.Decide(k.t.Context(), id, core.Input{Kind: kind, Outcome: machine.Failed, By: &core.Person{ID: "ann", Via: core.Asserted}})
	must.NoError(k.t, err)
}

// hasUsed takes the totals of a machine's limit, each as KEY=USED or USED.
func (k *till) hasUsed(m *machine.Machine, want string) {
	k.t.Helper()
	var totals []string
	for _, total := range must.Value(k.Usage(k.t.Context(), m, m.Limits[0], runner.UsageQuery{})).Totals {
		totals = append(totals, strings.TrimPrefix(total.Key+"="+core.DecimalText(total.Used), "="))
	}
	if got := strings.Join(totals, " "); got != want {
		k.t.Fatalf("the totals are %q, want %q", got, want)
	}
}

func TestALimitIsReachedExactlyForEachKey(t *testing.T) {
	k := newTill(t)
	m := k.load(shop{limit: "key: args.to, sum: args.n, max: 0.6"})
	for _, to := range []string{`42`, `"42"`, `42.0`} {
		k.start(m, "", `{"to": `+to+`, "n": 0.2}`, core.Succeeded)
	}
	k.denies(m, `{"to": 4.2e1, "n": 1e-30}`, `by the limit cap: the limit is 0.6 in all for "42"; 0.6 is used`)
	k.start(m, "", `{"to": 42, "n": 0}`, core.Succeeded)
	k.start(m, "", `{"to": "acme", "n": 0.5}`, core.Succeeded)
	k.hasUsed(m, `"42"=0.6 "acme"=0.5`)
}

func TestACallWithNoAmountIsDeniedWhateverElseSays(t *testing.T) {
	k := newTill(t)
	for _, verdict := range []string{"deny", "approve", "wait"} {
		m := k.load(shop{limit: "key: args.to, sum: args.n, max: 10, else: " + verdict})
		k.denies(m, `{"to": "a", "n": -1}`, "the amount -1 is negative")
		k.denies(m, `{"to": "a", "n": "5"}`, "of type string")
		k.denies(m, `{"to": "a", "n": null}`, "of type null")
		k.denies(m, `{"to": "a"}`, "could not be evaluated: sum")
		k.denies(m, `{"n": 1}`, "could not be evaluated: key")
		k.hasUsed(m, "")
	}
	k.denies(k.load(shop{limit: "sum: args.n, max: 10, else: wait"}), `{"n": 11}`, "this call needs 11")
}

func TestAmountsLeaveTheirWindow(t *testing.T) {
	for per, lasts := range map[string]time.Duration{"1h": time.Hour, "{day: Europe/Paris}": 11 * time.Hour, "{month: Europe/Paris}": (3*24 + 10) * time.Hour} {
		k := newTill(t)
		m := k.load(shop{limit: "max: 1, per: " + per})
		k.start(m, "", `{}`, core.Succeeded)
		k.now = k.now.Add(lasts - time.Millisecond)
		k.denies(m, `{}`, "1 is used")
		k.now = k.now.Add(time.Millisecond)
		k.start(m, "", `{}`, core.Succeeded)
	}
}

func TestAHostWhoseClockIsBehindCountsWhatOthersHaveTaken(t *testing.T) {
	k := newTill(t)
	m := k.load(shop{limit: "max: 1, per: 1m"})
	k.start(m, "", `{}`, core.Succeeded)
	k.now = k.now.Add(-time.Hour)
	k.denies(m, `{}`, "1 is used")
}

func TestAnApprovalPassesTheLimitOnceAndCounts(t *testing.T) {
	k := newTill(t)
	m := k.load(shop{limit: "sum: args.n, max: 10, else: approve"})
	k.start(m, "", `{"n": 8}`, core.Succeeded)
	if need := k.start(m, "over", `{"n": 5}`, core.Waiting).Waiting[0].Needs[0]; need.Rule != "cap" || !strings.Contains(need.Reason, "8 is used, and this call needs 5") {
		t.Errorf("the approver is told %+v", need)
	}
	k.start(m, "", `{"n": 2}`, core.Succeeded)
	k.decide("over", core.InputApprove)
	k.resume("over", core.Succeeded)
	k.hasUsed(m, "15")
	k.start(m, "", `{"n": 1}`, core.Waiting)
}

func TestARulesApprovalDoesNotPassALimitThatFilledMeanwhile(t *testing.T) {
	for verdict, want := range map[string]core.Status{"deny": core.Failed, "approve": core.Waiting} {
		k := newTill(t)
		m := k.load(shop{top: "rules: {large: {tools: [pay], require: args.n < 9, else: approve}}", limit: "sum: args.n, max: 10, else: " + verdict})
		k.start(m, "large", `{"n": 9}`, core.Waiting)
		k.start(m, "", `{"n": 2}`, core.Succeeded)
		k.decide("large", core.InputApprove)
		k.resume("large", want)
		k.hasUsed(m, "2")
	}
}

func TestOnlyACallThatDidNothingGivesItsShareBack(t *testing.T) {
	k := newTill(t)
	m := k.load(shop{limit: "sum: args.n, max: 10"})
	k.script = []string{"refuse", "drop"}
	k.start(m, "", `{"n": 10}`, core.Failed)
	k.hasUsed(m, "0")
	k.start(m, "lost", `{"n": 6}`, core.Waiting)
	k.denies(m, `{"n": 5}`, "6 is used")
	k.start(m, "", `{"n": 4}`, core.Succeeded)
	k.decide("lost", core.InputResolve)
	k.resume("lost", core.Failed)
	k.hasUsed(m, "4")
}

func TestRetriesHoldOneShare(t *testing.T) {
	for effect, script := range map[string]string{"write": "refuse refuse", "idempotent": "drop drop", "read": "drop refuse"} {
		k := newTill(t)
		m := k.load(shop{tool: "func: pay, effect: " + effect, limit: "max: 1, per: 1h", state: "call: pay, retry: {attempts: 3, backoff: 1s}, next: done"})
		k.script = strings.Fields(script)
		k.start(m, "", `{}`, core.Succeeded)
		k.hasUsed(m, "1")
		// The share counts from the first attempt that may have taken effect.
		k.now = k.now.Add(time.Hour - time.Second)
		k.hasUsed(m, map[bool]string{true: "0", false: "1"}[effect == "idempotent"])
	}
}

func TestAWaitingCallWakesWhenEnoughHasLeftTheWindow(t *testing.T) {
	k := newTill(t)
	m, began := k.load(shop{limit: "sum: args.n, max: 9, per: 1h, else: wait"}), k.now
	for range 3 {
		k.start(m, "", `{"n": 3}`, core.Succeeded)
		k.now = k.now.Add(time.Minute)
	}
	w, due := k.start(m, "w", `{"n": 5}`, core.Waiting).Waiting[0], began.Add(61*time.Minute)
	if info := must.Value(k.Store.Run(t.Context(), "w")); w.Kind != core.ForLimit || w.Limit != "cap" || w.Until != due.UnixMilli() || !info.Wake.Equal(due) {
		t.Fatalf("it waits for %+v, and wakes at %v; want %v", w, info.Wake, due)
	}
	k.now = due.Add(-time.Millisecond)
	k.resume("w", core.Waiting)
	k.now = due
	k.start(m, "", `{"n": 4}`, core.Succeeded)
	if w := k.resume("w", core.Waiting).Waiting[0]; w.Until != due.Add(time.Minute).UnixMilli() {
		t.Fatalf("after another run took the room, it waits for %+v", w)
	}
	k.now = due.Add(time.Minute)
	if v := k.resume("w", core.Succeeded); v.Spent.TimeMS != 0 {
		t.Errorf("waiting cost %d ms of the budget", v.Spent.TimeMS)
	}
}

// mute is a store whose notes can't be listed, so that its runner tells no waiting run.
type mute struct{ journal.Store }

func (m mute) Notes(ctx context.Context, topic, from string, limit int) ([]journal.Note, error) {
	if topic == "wants" {
		return nil, errors.New("the process died")
	}
	return m.Store.Notes(ctx, topic, from, limit)
}

func TestRoomThatIsGivenBackWakesAWaitingChild(t *testing.T) {
	for _, crashes := range []bool{false, true} {
		k := newTill(t)
		m := k.load(shop{tool: "machine: child.yaml", child: `{pawl: 1, name: child, tools: {pay: {func: pay}}, limits: {cap: {tools: [pay], max: 1, else: wait}},
			start: s, states: {s: {call: pay, next: done}, done: {end: success}}}`})
		k.script = []string{"drop"}
		k.start(m, "lost", `{}`, core.Waiting)
		k.start(m, "w", `{}`, core.Waiting)
		if store := k.Store; crashes {
			k.Store = mute{store}
			k.decide("lost", core.InputResolve)
			k.Store = store
			k.stands("w", core.Waiting)
			must.NoError(t, k.RecheckWaiting(t.Context()))
		} else {
			k.decide("lost", core.InputResolve)
		}
		if info := must.Value(k.Store.Run(t.Context(), "w")); info.Status != string(core.Running) {
			t.Fatalf("a server would not find the run, which is %s", info.Status)
		}
		k.resume("w", core.Succeeded)
		if notes := must.Value(k.Store.Notes(t.Context(), "wants", "", 0)); len(notes) > 0 {
			t.Errorf("%d notes are left", len(notes))
		}
	}
}

func TestABatchIsJudgedAsAWhole(t *testing.T) {
	const each = "call: pay, each: input.all, args: {n: item}, concurrency: 2, next: done"
	k := newTill(t)
	k.denies(k.load(shop{limit: "sum: args.n, max: 10", state: each}), `{"all": [4, 4, 4]}`, "8 is used")
	m := k.load(shop{limit: "sum: args.n, max: 8, per: 1m, else: wait", state: each})
	if v := k.start(m, "w", `{"all": [4, 4, 4, 4, 4, 4, 4]}`, core.Waiting); len(v.Waiting) != 2 {
		t.Errorf("%d calls wait in a state whose concurrency is 2", len(v.Waiting))
	}
	for _, want := range []core.Status{core.Waiting, core.Waiting, core.Succeeded} {
		k.hasUsed(m, "8")
		k.now = k.now.Add(time.Minute)
		k.resume("w", want)
	}
}

func TestAnAgentsCallWaitsOnlyForRoomThatIsNear(t *testing.T) {
	k := newTill(t)
	m := k.load(shop{tool: "external: true", limit: "max: 1, per: 1h, else: wait", state: "listen: [pay], timeout: 1m, idle: 1d, catch: {timeout: done}"})
	propose := func(id journal.RunID, key string, want core.Stage) {
		t.Helper()
		run := must.Value(k.LoadForAgent(t.Context(), id))
		if a := must.Value(run.Propose(t.Context(), runner.Proposal{Key: key, Tool: "pay", Args: "{}"})); a.Stage != want || strings.Contains(a.Told, "cap") {
			t.Fatalf("the answer is %+v, want the stage %s", a, want)
		}
	}
	k.start(m, "a", `{}`, core.Waiting)
	k.start(m, "b", `{}`, core.Waiting)
	propose("a", "1", core.StagePerform)
	propose("b", "1", core.StageDone)
	k.now = k.now.Add(59 * time.Minute)
	propose("b", "2", core.StageQueued)
	k.now = k.now.Add(time.Minute)
	propose("b", "2", core.StagePerform)
	k.stands("b", core.Waiting)
}

func TestALimitThatObservesCountsAndStopsNothing(t *testing.T) {
	for _, byFlag := range []bool{false, true} {
		k := newTill(t)
		k.Observe = byFlag
		m := k.load(shop{limit: fmt.Sprint("sum: args.n, max: 5, else: wait, observe: ", !byFlag)})
		for i, n := range []string{"5", "5", "-1"} {
			if v := k.start(m, "", `{"n": `+n+`}`, core.Succeeded); v.Observed != min(i, 1) {
				t.Errorf("call %d has %d objections", i, v.Observed)
			}
		}
		k.Observe = false
		k.denies(k.load(shop{limit: "sum: args.n, max: 10"}), `{"n": 1}`, "10 is used")
	}
}

func TestForksAndDryRunsTakeAndGiveBackOnlyTheirOwn(t *testing.T) {
	k := newTill(t)
	m := k.load(shop{tool: "func: pay, effect: read", limit: "sum: args.n, max: 10"})
	k.start(m, "a", `{"n": 4}`, core.Succeeded)
	run, err := k.Fork(t.Context(), "a", runner.ForkOptions{At: 1})
	k.is(core.Succeeded, run, err)
	run, err = k.Start(t.Context(), m, runner.Options{Dry: true, Input: map[string]any{"n": int64(10)}})
	k.is(core.Succeeded, run, err)
	run, err = k.Start(t.Context(), m, runner.Options{Dry: true, Input: map[string]any{"n": int64(11)}})
	k.is(core.Failed, run, err)
	k.hasUsed(m, "4")
	run, err = k.Fork(t.Context(), "a", runner.ForkOptions{At: 1, Live: true})
	k.is(core.Succeeded, run, err)
	k.hasUsed(m, "8")

	m = k.load(shop{name: "writes", limit: "max: 5"})
	k.script = []string{"drop"}
	k.start(m, "lost", `{}`, core.Waiting)
	run, err = k.Fork(t.Context(), "lost", runner.ForkOptions{ID: "fork", Live: true})
	k.is(core.Waiting, run, err)
	k.decide("fork", core.InputResolve)
	k.hasUsed(m, "1")
}

func TestTotalsOutlastEditsAndErasure(t *testing.T) {
	k := newTill(t)
	k.start(k.load(shop{limit: "key: args.to, sum: args.n, max: 10, per: 1h"}), "ann", `{"to": "ann", "n": 10}`, core.Succeeded)
	k.now = k.now.Add(2 * time.Hour)
	m := k.load(shop{limit: "key: args.payee, sum: args.cents, max: 12, per: 1d"})
	k.denies(m, `{"payee": "ann", "cents": 3}`, "10 is used")
	must.Value(k.Erase(t.Context(), "pat", "ann"))
	k.denies(m, `{"payee": "ann", "cents": 3}`, "10 is used")
	k.hasUsed(m, "10")
}

func TestKeysAndTotalsOutlastChangesOfScope(t *testing.T) {
	k := newTill(t)
	in := func(name, scope string) *machine.Machine {
		return k.load(shop{name: name, top: "scope: " + scope, tool: "func: pay, once: args.id", limit: "max: 4"})
	}
	pays := func(m *machine.Machine, id string) { t.Helper(); k.start(m, "", `{"id": `+id+`}`, core.Succeeded) }
	repeats := func(m *machine.Machine, id string) { t.Helper(); k.denies(m, `{"id": `+id+`}`, "once:") }
	// This process has read the scopes before any machine names one.
	stale := k.another(k.Store)
	run, err := stale.Start(t.Context(), in("a", "a"), runner.Options{Input: map[string]any{"id": int64(1)}})
	k.is(core.Succeeded, run, err)
	repeats(in("a", "x"), "1")
	repeats(in("b", "x"), "1")
	pays(in("b", "x"), "2")
	repeats(in("a", "y"), "2")
	pays(in("a", "y"), "3")
	repeats(in("a", "a"), "3")
	pays(in("c", "y"), "4")
	k.denies(in("c", "y"), `{"id": 5}`, "4 is used")
	pays(in("d", "z"), "1")
	k.Runner = stale
	k.denies(in("a", "a"), `{"id": 5}`, "4 is used")
}

const asksOnce = "rules: {ask: {tools: [pay], else: approve}}"

func TestARequestNamesItsRivalsAndIsWithdrawnWhenOneTakesTheKey(t *testing.T) {
	k := newTill(t)
	in := func(name, scope string) *machine.Machine {
		return k.load(shop{name: name, top: asksOnce + "\nscope: " + scope, tool: "func: pay, once: args.id"})
	}
	k.start(in("a", "x"), "first", `{"id": 42}`, core.Waiting)
	k.start(in("a", "x"), "erased", `{"id": 42}`, core.Waiting)
	k.start(in("a", "x"), "other-key", `{"id": 43}`, core.Waiting)
	k.start(in("c", "y"), "other-scope", `{"id": 42}`, core.Waiting)
	must.Value(k.Erase(t.Context(), "pat", "erased"))
	if rivals := k.start(in("b", "x"), "second", `{"id": "42"}`, core.Waiting).Waiting[0].Rivals; !slices.Equal(rivals, []string{"first"}) {
		t.Errorf("its rivals are %v", rivals)
	}
	k.decide("second", core.InputApprove)
	k.resume("second", core.Succeeded)
	if v := k.stands("first", core.Running); len(v.Waiting) > 0 {
		t.Errorf("it still waits for %+v", v.Waiting)
	}
	if v := k.resume("first", core.Failed); !strings.Contains(v.Denied, "once:") || k.paid != 1 {
		t.Errorf("after %d payments it is %+v", k.paid, v)
	}
	k.stands("other-key", core.Waiting)
	k.stands("other-scope", core.Waiting)
}

func TestAddedKeysHoldForGood(t *testing.T) {
	k := newTill(t)
	m, asks := k.load(shop{tool: "func: pay, once: args.id"}), k.load(shop{top: asksOnce, tool: "func: pay, once: args.id"})
	k.script = []string{"drop"}
	k.start(m, "lost", `{"id": 1}`, core.Waiting)
	k.start(asks, "asks", `{"id": 2}`, core.Waiting)
	if _, err := k.AddKeys(t.Context(), m, "pay", []any{"2", nil}); err == nil {
		t.Error("null was taken for a key")
	}
	k.stands("asks", core.Waiting)
	counts := must.Value(k.AddKeys(t.Context(), m, "pay", []any{"1", "2", int64(2), map[string]any{"id": " 3\u00a0"}}))
	if counts != (runner.AddedKeys{Added: 2, Already: 1}) {
		t.Errorf("it counted %+v", counts)
	}
	k.stands("asks", core.Running)
	k.resume("asks", core.Failed)
	k.decide("lost", core.InputResolve)
	for _, id := range []string{"1", "2", "3", `" 3\u00a0"`} {
		k.denies(k.load(shop{top: "scope: later", tool: "func: pay, once: args.id"}), `{"id": `+id+`}`, "once:")
	}
}

func TestARememberedTotalDecidesNothingThatTheStoresWouldNot(t *testing.T) {
	k := newTill(t)
	first, second := k.Runner, k.another(k.Store)
	m := k.load(shop{top: "rules: {odd: {tools: [pay], require: args.n != 7, else: approve}}", limit: "key: args.to, sum: args.n, max: 100"})
	// The clock stands still, so the first runner remembers each total while the second changes it.
	for _, to := range []string{"takes", "asks"} {
		k.Runner = first
		k.start(m, "", `{"to": "`+to+`", "n": 1}`, core.Succeeded)
		k.Runner = second
		k.start(m, "", `{"to": "`+to+`", "n": 95}`, core.Succeeded)
	}
	k.Runner = first
	k.denies(m, `{"to": "takes", "n": 5}`, "96 is used")
	k.denies(m, `{"to": "asks", "n": 7}`, "96 is used")

	k.script = []string{"drop"}
	k.start(m, "lost", `{"to": "freed", "n": 50}`, core.Waiting)
	k.Runner = second
	k.decide("lost", core.InputResolve)
	k.Runner = first
	k.start(m, "", `{"to": "freed", "n": 60}`, core.Succeeded)
}
