package evidence_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestALiveTreeExportsAsValid(t *testing.T) {
	w := newWorld(t)
	done := make(chan error)
	go func() {
		_, err := w.start("claim.yaml", "live", "Ada Example", 1)
		done <- err
	}()
	for running := true; running; {
		var out strings.Builder
		if err := evidence.Export(t.Context(), &out, w.Store, "live"); errors.Is(err, journal.ErrNotFound) {
			continue
		} else if v := verify(t, out.String()); err != nil || !v.Valid {
			t.Errorf("%v; %v", err, v.Problem)
		}
		select {
		case err := <-done:
			must.NoError(t, err)
			running = false
		default:
		}
	}
}

func TestACancelledTreeVerifies(t *testing.T) {
	w := newWorld(t)
	w.run("claim.yaml", "tree", "Ada Example", large+1, core.Waiting)
	_, err := w.Decide(t.Context(), "tree", core.Input{Kind: core.InputCancel, By: &clerk})
	must.NoError(t, err)
	is(t, verify(t, w.export("tree")), sound)
}

func TestAForkVerifiesAndIsErasedWithItsOriginal(t *testing.T) {
	w := newWorld(t)
	w.run("claim.yaml", "tree", "Ada Example", 1, core.Succeeded)
	// The first inherits one child's report, and starts the other child itself.
	for id, want := range map[journal.RunID]struct{ at, runs int64 }{"early": {2, 3}, "late": {3, 1}} {
		_, err := w.Fork(t.Context(), "tree", runner.ForkOptions{ID: id, At: want.at, Principal: clerk})
		must.NoError(t, err)
		v := verify(t, w.export(id))
		if is(t, v, sound); v.Runs != want.runs || !v.Origin.Trial {
			t.Errorf("%s: %+v", id, v)
		}
	}
	// A fork that has read its original when that is erased can't bring the text back.
	open := w.Host.OpenModel
	w.Host = &runner.Host{Funcs: w.Host.Funcs, OpenModel: open, LookupEnv: w.Host.LookupEnv}
	w.Host.OpenModel = func(ref model.Ref, getenv func(string) string) (model.Model, error) {
		w.erase("Ada Example")
		return open(ref, getenv)
	}
	if _, err := w.Fork(t.Context(), "tree", runner.ForkOptions{ID: "racing", At: 1, Principal: clerk}); !errors.Is(err, journal.ErrErased) {
		t.Errorf("got %v", err)
	}
	is(t, verify(t, w.export("early")), "valid complete")
}

func TestAResultThatComesAfterErasureIsNotKept(t *testing.T) {
	w := newWorld(t)
	w.paying = func() { w.erase("Ada Example") }
	run, err := w.start("claim.yaml", "live", "Ada Example", 1)
	if !errors.Is(err, journal.ErrErased) || run.View().Status != core.Cancelled {
		t.Fatalf("got %v, and %+v", err, run.View())
	}
	file := w.export("live")
	if is(t, verify(t, file), "valid complete"); strings.Contains(file, "Ada") {
		t.Error("the text is back")
	}
	if err := w.Follow(t.Context(), "live", nil); !errors.Is(err, journal.ErrErased) {
		t.Errorf("got %v", err)
	}
}

// writerFunc is called when an export first fills its buffer.
type writerFunc func()

func (f writerFunc) Write(data []byte) (int, error) { f(); return len(data), nil }

func TestAnExportThatAnErasureOvertakesFails(t *testing.T) {
	w := newWorld(t)
	w.run("count.yaml", "long", "Ada Example", 300, core.Succeeded)
	err := evidence.Export(t.Context(), writerFunc(func() { w.erase("Ada Example") }), w.Store, "long")
	if err == nil || !strings.Contains(err.Error(), "erased while it was read") {
		t.Fatalf("got %v", err)
	}
}
