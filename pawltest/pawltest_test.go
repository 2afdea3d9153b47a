package pawltest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/pawltest"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// machine writes a file that starts in the state work, and has the ends done and late.
func machine(t *testing.T, top, work string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "machine.yaml")
	text := fmt.Sprintf(`pawl: 1
name: test
%s
start: work
states:
  work: {%s, catch: late, next: done}
  done: {end: success, result: {at: string(now), last: last.result}}
  late: {end: failure, result: last.outcome}
`, top, work)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func stands(t *testing.T, run *pawl.Run, status pawl.Status, result string) {
	t.Helper()
	if run.Status != status || !strings.Contains(string(run.Result), result) {
		t.Fatalf("the run is %s with %s (%s), want %s with %s", run.Status, run.Result, run.Error, status, result)
	}
}

// counted is a tool that notes when it is called, and fails at first.
func counted(h **pawltest.Harness, failures int, at *[]time.Duration) pawl.Func {
	return pawl.NewFunc("counted", pawl.Read, func(context.Context, pawl.Call, struct{}) (bool, error) {
		if *at = append(*at, (*h).Now().Sub(noon)); len(*at) <= failures {
			return false, errors.New("not yet")
		}
		return true, nil
	})
}

func TestATimerFiresWhenTheClockReachesIt(t *testing.T) {
	h := pawltest.New(t)
	run := h.Start(machine(t, "", "wait: 7d"), nil)
	due := noon.AddDate(0, 0, 7)
	if stands(t, run, pawl.Waiting, ""); run.Waiting[0].Kind != "timer" || !run.Waiting[0].Until.Equal(due) || !h.Now().Equal(noon) {
		t.Fatalf("at %v the run waits for %+v", h.Now(), run.Waiting)
	}
	h.Advance(due.Sub(noon) - time.Millisecond)
	stands(t, h.Continue(run), pawl.Waiting, "")
	h.Advance(time.Millisecond)
	stands(t, h.Continue(run), pawl.Succeeded, "2030-01-08T12:00:00Z")
}

func TestAWaitForASignalTimesOut(t *testing.T) {
	h := pawltest.New(t)
	file := machine(t, "signals: {go: {type: object}}", "wait: go, timeout: 1h")
	early, late := h.Start(file, nil), h.Start(file, nil)
	h.Advance(59 * time.Minute)
	if err := h.Signal(t.Context(), early.ID, pawl.Decision{ID: "go", By: pawl.Person{Name: "tester"}}, nil); err != nil {
		t.Fatal(err)
	}
	h.Advance(time.Minute)
	stands(t, h.Continue(early), pawl.Succeeded, "")
	stands(t, h.Continue(late), pawl.Failed, "timeout")
}

const gated = `tools: {pay: {func: counted}}
rules: {ask: {tools: [pay], else: approve, approval: {role: finance, expires: 24h}}}`

func TestAnApprovalExpires(t *testing.T) {
	var h *pawltest.Harness
	var at []time.Duration
	h = pawltest.New(t, counted(&h, 0, &at))
	file := machine(t, gated, "call: pay")
	early, late := h.Start(file, nil), h.Start(file, nil)
	h.Advance(23 * time.Hour)
	stands(t, h.ApproveAs(early, "tester", "finance"), pawl.Succeeded, "")
	stands(t, h.Continue(late), pawl.Waiting, "")
	h.Advance(time.Hour)
	stands(t, h.Continue(late), pawl.Failed, "timeout")
	if !slices.Equal(at, []time.Duration{23 * time.Hour}) {
		t.Errorf("the tool ran at %v", at)
	}
}

func TestBackoffPassesOnTheFakeClock(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		name, budget string
		failures     int
		status       pawl.Status
		at           []time.Duration
	}{
		{"doubles up to a minute", "1h", 4, pawl.Succeeded, []time.Duration{0, 20 * s, 60 * s, 120 * s, 180 * s}},
		{"ends with the attempts", "1h", 9, pawl.Failed, []time.Duration{0, 20 * s, 60 * s, 120 * s, 180 * s}},
		{"ends with the budget", "100s", 9, pawl.Failed, []time.Duration{0, 20 * s, 60 * s}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var h *pawltest.Harness
			var at []time.Duration
			h = pawltest.New(t, counted(&h, c.failures, &at))
			top := "tools: {flaky: {func: counted}}\nbudget: {time: " + c.budget + "}"
			stands(t, h.Start(machine(t, top, "call: flaky, retry: {attempts: 5, backoff: 20s}"), nil), c.status, "")
			if !slices.Equal(at, c.at) || h.Now().Sub(noon) != at[len(at)-1] {
				t.Errorf("the tool ran at %v, want %v; the clock is at %v", at, c.at, h.Now())
			}
		})
	}
}

func TestAScriptStandsInForEveryModel(t *testing.T) {
	h := pawltest.New(t)
	file := machine(t, "", "ask: Count., model: go/absent, output: {type: integer}, retry: {attempts: 2, backoff: 1m}")
	run := h.Start(file, nil, `{"text": "many"}`, `{"output": 3}`)
	if stands(t, run, pawl.Succeeded, `{"at":"2030-01-01T12:01:00Z","last":3}`); !run.Scripted {
		t.Error("the run is not marked as scripted")
	}
	stands(t, h.Start(file, nil), pawl.Failed, "failed")
}

// doomed is a test that is expected to fail.
type doomed struct {
	testing.TB
	failure chan string
}

func (d doomed) Fatal(args ...any) {
	d.failure <- fmt.Sprint(args...)
	runtime.Goexit()
}

func TestAnErrorFailsTheTest(t *testing.T) {
	broken, asks, waits := machine(t, "", "call: missing"), machine(t, "", "ask: Count."), machine(t, gated, "call: pay")
	for want, use := range map[string]func(h *pawltest.Harness){
		`no tool "missing"`: func(h *pawltest.Harness) { h.Start(broken, nil) },
		"script.jsonl:1":    func(h *pawltest.Harness) { h.Start(asks, nil, "not JSON") },
		"finance":           func(h *pawltest.Harness) { h.ApproveAs(h.Start(waits, nil), "tester", "support") },
	} {
		d := doomed{t, make(chan string, 1)}
		h := pawltest.New(d, counted(nil, 0, nil))
		go func() {
			defer close(d.failure)
			use(h)
		}()
		if got := <-d.failure; !strings.Contains(got, want) {
			t.Errorf("the test failed with %q, want %q", got, want)
		}
	}
}

func TestARunThatListensGoesIdle(t *testing.T) {
	h := pawltest.New(t)
	run := h.Start(machine(t, "tools: {pay: {external: true}}", "listen: [pay], idle: 1h"), nil)
	if stands(t, run, pawl.Waiting, ""); run.Waiting[0].Kind != "listen" || !run.Waiting[0].Until.Equal(noon.Add(time.Hour)) {
		t.Fatalf("the run waits for %+v", run.Waiting)
	}
	h.Advance(time.Hour)
	stands(t, h.Continue(run), pawl.Failed, "timeout")
}
