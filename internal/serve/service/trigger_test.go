package service_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/app"
	"github.com/pawl/pawl/internal/backend/store/postgres"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/serve/trigger"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func init() { postgres.Register() }

// triggered is one of the servers of a store. It stores runs, and drives none.
type triggered struct {
	*service.Service
	t     *testing.T
	timer *trigger.Timer
	busy  bool
}

// servers starts a server whose machine has one trigger. Each test has a machine of its own.
type servers func(t *testing.T, trigger string) *triggered

func onBothStores(t *testing.T, tests map[string]func(*testing.T, servers)) {
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			dir := t.TempDir()
			c := app.Config{Store: filepath.Join(dir, "pawl.db"), Key: filepath.Join(dir, "key")}
			if kind == "postgres" {
				c.Store = testenv.Postgres(t)
			}
			for name, test := range tests {
				t.Run(name, func(t *testing.T) {
					test(t, func(t *testing.T, trigger string) *triggered { return serveTrigger(t, c, name, trigger) })
				})
			}
		})
	}
}

func serveTrigger(t *testing.T, c app.Config, name, trigger string) *triggered {
	r := must.Value(app.Open(t.Context(), c))
	t.Cleanup(func() { must.NoError(t, r.Store.Close()) })
	r.Host.LookupEnv = func(name string) (string, bool) { return "a secret of some length", name == "SECRET" }
	source := fmt.Sprintf("{pawl: 1, name: %q, input: {type: object}, triggers: {%s}, start: done, states: {done: {end: success}}}", name, trigger)
	m, s := must.Value(machine.Load("m.yaml", []byte(source), nil)), &triggered{t: t}
	s.Service = service.New(service.Config{Runner: r, Scheduler: standStill{s: s}, Log: slog.New(slog.DiscardHandler), Machines: []service.Served{{Machine: m}}})
	s.timer = s.Timer(&s.Machines[0])
	return s
}

type standStill struct {
	service.Scheduler
	s *triggered
}

func (standStill) Wake(string, journal.RunID) {}

func (p standStill) Admit(string) error {
	if p.s.busy {
		return service.ErrBusy
	}
	return nil
}

func (s *triggered) runs() (ids []string) {
	for _, run := range must.Value(s.Runner.Store.Runs(s.t.Context(), journal.Filter{Machine: s.Machines[0].Name, Starter: "trigger:t"})) {
		ids = append(ids, string(run.ID))
	}
	slices.Sort(ids)
	return ids
}

func (s *triggered) wantRuns(want ...string) {
	s.t.Helper()
	if got := s.runs(); !slices.Equal(got, want) {
		s.t.Errorf("the runs are %v, want %v", got, want)
	}
}

const hook = "webhook: {secret: {env: SECRET}, header: X-Signature}"

// deliver gives the outcome, or else the status of the refusal.
func (s *triggered) deliver(body string) string {
	mac := hmac.New(sha256.New, []byte("a secret of some length"))
	mac.Write([]byte(body))
	receipt, err := s.Deliver(s.t.Context(), s.Machines[0].Name, "t", http.Header{"X-Signature": {hex.EncodeToString(mac.Sum(nil))}}, []byte(body))
	if err != nil {
		status, _ := s.Explain(s.t.Context(), err)
		return fmt.Sprint(status)
	}
	return receipt.Outcome
}

func (s *triggered) wantOutcome(body, want string) {
	s.t.Helper()
	if got := s.deliver(body); got != want {
		s.t.Errorf("%s gives %s, want %s", body, got, want)
	}
}

func TestAnEventStartsOneRun(t *testing.T) {
	onBothStores(t, map[string]func(*testing.T, servers){
		"among servers that name its run differently": func(t *testing.T, serve servers) {
			all := []*triggered{serve(t, "t: {"+hook+"}"), serve(t, "t: {"+hook+"}"), serve(t, "t: {"+hook+", id: event.body.n}")}
			const events = 20
			var sending sync.WaitGroup
			outcomes := make([]string, events*6)
			for i := range outcomes {
				sending.Go(func() { outcomes[i] = all[i%3].deliver(fmt.Sprintf(`{"n": %d}`, i/6)) })
			}
			sending.Wait()
			said := strings.Join(outcomes, " ")
			if runs := all[0].runs(); len(runs) != events || strings.Count(said, "started") != events || strings.Count(said, "repeated") != 5*events {
				t.Errorf("the runs are %v, after %s", runs, said)
			}
		},
		"after an erasure, an edit and a restart": func(t *testing.T, serve servers) {
			s := serve(t, "t: {"+hook+", id: event.body.id, subject: event.body.who}")
			const body = `{"id": "erased", "who": "kim"}`
			s.wantOutcome(body, "started")
			if erased := must.Value(s.Runner.Erase(t.Context(), "root", "kim")); len(erased) != 1 {
				t.Fatalf("%d runs were erased", len(erased))
			}
			s.wantOutcome(body, "repeated")
			s.wantOutcome(body+" ", "410")
			serve(t, "t: {"+hook+"}").wantOutcome(body, "repeated")
			s.wantRuns("erased")
		},
		"that other events may share": func(t *testing.T, serve servers) {
			s := serve(t, "t: {"+hook+", id: event.body.id, input: {n: event.body.n}}")
			s.wantOutcome(`{"id": "shared", "n": 1}`, "started")
			s.wantOutcome(`{"id": "shared", "n": 1, "try": 2}`, "repeated")
			s.wantOutcome(`{"id": "shared", "n": 2}`, "409")
			serve(t, "t: {"+hook+"}").wantOutcome(`{"id": "shared", "n": 1, "try": 2}`, "repeated")
			_, _, err := s.Start(t.Context(), servicetest.App, service.Starting{Machine: s.Machines[0].Name, ID: "taken", Input: map[string]any{"n": int64(1)}})
			must.NoError(t, err)
			s.wantOutcome(`{"id": "taken", "n": 1}`, "409")
			s.wantRuns("shared")
		},
		"once it is no longer refused": func(t *testing.T, serve servers) {
			s := serve(t, "t: {"+hook+", if: event.body.wanted, id: event.body.id, input: event.body.input}")
			const good, bad = `{"wanted": true, "id": "good", "input": {}}`, `{"wanted": true, "id": "bad", "input": 1}`
			if _, err := s.Deliver(t.Context(), s.Machines[0].Name, "t", nil, []byte(good)); !errors.Is(err, trigger.ErrSignature) {
				t.Errorf("with no signature, it gives %v", err)
			}
			s.wantOutcome(`{"wanted": false}`, "ignored")
			for _, body := range []string{bad, `{}`, `payload=1`, `{"wanted": true, "id": "a/b", "input": {}}`} {
				s.wantOutcome(body, "422")
			}
			s.busy = true
			s.wantOutcome(good, "429")
			s.wantRuns()
			s.busy = false
			s.wantOutcome(good, "started")
			s.busy = true
			s.wantOutcome(good, "repeated")
			serve(t, "t: {"+hook+", id: event.body.id}").wantOutcome(bad, "started")
			s.wantRuns("bad", "good")
		},
	})
}

// hourly names each run by a prefix and the hour.
func hourly(prefix, more string) string {
	return fmt.Sprintf(`t: {cron: "@hourly", id: "'%s' + string(event.time.getHours())", %s}`, prefix, more)
}

func at(clock string) time.Time {
	return must.Value(time.Parse(time.DateTime, "2027-01-04 "+clock+":00"))
}

func (s *triggered) tick(clocks ...string) *triggered {
	s.t.Helper()
	for _, clock := range clocks {
		must.NoError(s.t, s.timer.Tick(s.t.Context(), at(clock)))
	}
	return s
}

func TestAFiringStartsOneRun(t *testing.T) {
	missed := func(prefix, choice string, want ...string) func(*testing.T, servers) {
		return func(t *testing.T, serve servers) {
			serve(t, hourly(prefix, choice)).tick("00:30", "01:00")
			serve(t, hourly(prefix, choice)).tick("04:30", "04:31", "05:00").wantRuns(want...)
		}
	}
	onBothStores(t, map[string]func(*testing.T, servers){
		"and of those missed the latest": missed("a", "", "a1", "a4", "a5"),
		"and all of those missed":        missed("b", "missed: all", "b1", "b2", "b3", "b4", "b5"),
		"and none of those missed":       missed("c", "missed: none", "c1", "c5"),
		"among servers": func(t *testing.T, serve servers) {
			var ticking sync.WaitGroup
			all := make([]*triggered, 4)
			for i := range all {
				all[i] = serve(t, `t: {cron: "@hourly", missed: all}`).tick("00:30")
			}
			for _, s := range all {
				ticking.Go(func() {
					for hour := range 10 {
						if err := s.timer.Tick(t.Context(), at("01:00").Add(time.Duration(hour)*time.Hour)); err != nil {
							t.Error(err)
						}
					}
				})
			}
			if ticking.Wait(); len(all[0].runs()) != 10 {
				t.Errorf("the runs are %v", all[0].runs())
			}
		},
		"though its position is lost and its run erased": func(t *testing.T, serve servers) {
			s := serve(t, `t: {cron: "@hourly", subject: "'lee'"}`).tick("00:30", "01:00")
			first := must.Value(s.Runner.Erase(t.Context(), "root", "lee"))[0].ID
			must.NoError(t, trigger.ForgetPositions(t.Context(), s.Runner.Store))
			s.tick("00:30", "01:00").wantRuns(string(first))
		},
		"when the server has room": func(t *testing.T, serve servers) {
			s := serve(t, hourly("d", "")).tick("00:30")
			s.busy = true
			if err := s.timer.Tick(t.Context(), at("01:00")); !errors.Is(err, service.ErrBusy) {
				t.Errorf("got %v", err)
			}
			s.busy = false
			s.tick("01:10").wantRuns("d1")
		},
		"though the one before could not": func(t *testing.T, serve servers) {
			serve(t, hourly("e", `missed: all, input: {n: "1 / (event.time.getHours() - 1)"}`)).tick("00:30", "02:00").wantRuns("e2")
		},
		"but none from before an edit": func(t *testing.T, serve servers) {
			old := serve(t, hourly("f", "")).tick("00:30", "01:00")
			edited := serve(t, strings.Replace(hourly("g", ""), "@hourly", "20 * * * *", 1)).tick("01:30")
			edited.wantRuns("f1")
			old.tick("02:00")
			edited.tick("02:20").wantRuns("f1", "f2", "g2")
		},
		"but none from while it was removed": func(t *testing.T, serve servers) {
			serve(t, hourly("h", "")).tick("00:30")
			serve(t, "").tick("00:40")
			serve(t, hourly("h", "")).tick("03:30", "04:00").wantRuns("h4")
		},
		"but none from before a restore was accepted": func(t *testing.T, serve servers) {
			s := serve(t, hourly("i", "")).tick("00:30")
			must.NoError(t, trigger.ForgetPositions(t.Context(), s.Runner.Store))
			s.tick("03:30", "04:00").wantRuns("i4")
		},
	})
}
