package telemetry

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
)

func measured(t *testing.T, f *servicetest.Fixture) *Metrics {
	var machines []*machine.Machine
	for _, served := range f.Machines {
		machines = append(machines, served.Machine)
	}
	m := NewMetrics(machines, f.Pool.Load)
	measure := m.WithHealth(f.Service)
	f.Runner.Observers = []runner.Observer{m}
	var running sync.WaitGroup
	running.Go(func() { measure(t.Context()) })
	t.Cleanup(running.Wait)
	return m
}

func scrape(m *Metrics) string {
	answer := httptest.NewRecorder()
	m.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return answer.Body.String()
}

// shows allows for a scrape on a busy machine that had to go without new health figures.
func shows(t *testing.T, m *Metrics, lines ...string) {
	t.Helper()
	page := scrape(m)
	for tries := 0; tries < 30 && !strings.Contains(page, `pawl_health_runs{machine="idle"}`); tries++ {
		page = scrape(m)
	}
	for _, line := range lines {
		if !strings.Contains(page, "\n"+line+"\n") {
			t.Fatalf("%s is not in:\n%s", line, page)
		}
	}
}

func TestRunsAreCounted(t *testing.T) {
	f := servicetest.New(t)
	m := measured(t, f)
	drive := func(input string) { must.NoError(t, service.Drive(t.Context(), f.Runner, f.Begin("pay", input))) }
	drive(`{"cents": 1}`)
	drive(`{"cents": 500}`)
	f.Ledger.Before = func(context.Context) error { return errors.New("lost") }
	drive(`{"cents": 1}`)
	shows(t, m,
		`pawl_runs_started_total{machine="pay"} 3`,
		`pawl_runs_started_total{machine="boss"} 0`,
		`pawl_runs_ended_total{machine="pay",status="succeeded"} 1`,
		`pawl_runs_ended_total{machine="pay",status="failed"} 1`,
		`pawl_gate_decisions_total{decision="admitted",machine="pay",tool="pay"} 3`,
		`pawl_approvals_total{event="requested",machine="pay"} 1`,
		`pawl_unknown_calls_total{machine="pay"} 1`,
		`pawl_tool_calls_total{machine="pay",outcome="ok",tool="pay"} 1`,
		`pawl_tool_calls_total{machine="pay",outcome="error",tool="pay"} 1`,
		`pawl_tool_call_duration_seconds_count{machine="pay",tool="find"} 1`,
		`pawl_pool_queued_runs 3`, // the pool was never started
		`pawl_health_runs{machine="pay"} 3`,
		`pawl_health_runs{machine="idle"} 0`,
		`pawl_health_alert{figure="rule_violation_rate",machine="pay"} 0`,
	)
}

// slowStore lists no runs until it is let.
type slowStore struct {
	journal.Store
	let   chan struct{}
	asked atomic.Int64
}

func (s *slowStore) Runs(ctx context.Context, f journal.Filter) ([]journal.Run, error) {
	s.asked.Add(1)
	select {
	case <-s.let:
	case <-ctx.Done():
	}
	return s.Store.Runs(ctx, f)
}

func TestAScrapeDoesNotWaitForASlowStore(t *testing.T) {
	f := servicetest.New(t)
	slow := &slowStore{Store: f.Runner.Store, let: make(chan struct{})}
	f.Runner.Store = slow
	m := measured(t, f)
	for range 2 {
		if page := scrape(m); !strings.Contains(page, "pawl_runs_started_total") || strings.Contains(page, "pawl_health") {
			t.Errorf("the page is:\n%s", page)
		}
	}
	if n := slow.asked.Load(); n != 1 {
		t.Errorf("%d measurements are under way", n)
	}
	close(slow.let)
	shows(t, m, `pawl_health_runs{machine="pay"} 0`)
}

func TestRequestsAreCountedByRoute(t *testing.T) {
	m, mux := measured(t, servicetest.New(t)), http.NewServeMux()
	mux.HandleFunc("/runs/{run}/", func(http.ResponseWriter, *http.Request) {})
	for _, request := range [][2]string{{"GET", "/runs/one/"}, {"BREW", "/runs/two/"}, {"GET", "/three"}, {"CONNECT", "/runs/four"}} {
		m.Count(mux).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(request[0], request[1], nil))
	}
	shows(t, m, `pawl_http_requests_total{code="200",route="/runs/{run}/"} 2`,
		`pawl_http_requests_total{code="404",route="(none)"} 1`, `pawl_http_requests_total{code="307",route="(none)"} 1`)
}
