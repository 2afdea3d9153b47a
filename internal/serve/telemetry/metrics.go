package telemetry

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/felixge/httpsnoop"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/usd"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/notice"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/webhook"
)

// Metrics is a [runner.Observer] that counts what one server does. Each label's
// values are fixed words, routes, or names that a machine or the operator declared.
type Metrics struct {
	registry *prometheus.Registry
	cost     *costCounter

	started, ended, gate, approvals, unknown  *prometheus.CounterVec
	modelCalls, tokens, toolCalls             *prometheus.CounterVec
	requests, deliveries, observed            *prometheus.CounterVec
	modelSeconds, toolSeconds, requestSeconds *prometheus.HistogramVec
}

// NewMetrics takes the machines that a process drives, and its load.
func NewMetrics(machines []*machine.Machine, load func() (active, queued int)) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), cost: &costCounter{totals: map[[3]string]usd.Amount{}}}
	m.registry.MustRegister(m.cost, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(m.registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := func(name, help string, labels ...string) *prometheus.HistogramVec {
		buckets := []float64{.005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300}
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	m.started = counter("pawl_runs_started_total", "Runs started, children included.", "machine")
	m.ended = counter("pawl_runs_ended_total", "Runs ended, children included.", "machine", "status")
	m.gate = counter("pawl_gate_decisions_total", "Calls admitted or denied by the gate.", "machine", "tool", "decision")
	m.observed = counter("pawl_observed_objections_total", "Objections that were recorded, and not enforced.", "machine", "tool", "rule", "would")
	m.approvals = counter("pawl_approvals_total", "Approvals requested, given and rejected.", "machine", "event")
	m.unknown = counter("pawl_unknown_calls_total", "Calls whose outcome became unknown.", "machine")
	m.modelCalls = counter("pawl_model_calls_total", "Requests to models.", "machine", "provider", "model", "outcome")
	m.tokens = counter("pawl_model_tokens_total", "Tokens, as providers reported them.", "machine", "provider", "model", "type")
	m.modelSeconds = seconds("pawl_model_call_duration_seconds", "How long requests to models took.", "machine", "provider", "model")
	m.toolCalls = counter("pawl_tool_calls_total", "Attempts at calls of tools.", "machine", "tool", "outcome")
	m.toolSeconds = seconds("pawl_tool_call_duration_seconds", "How long attempts at calls took.", "machine", "tool")
	m.requests = counter("pawl_http_requests_total", "HTTP requests answered.", "route", "code")
	m.requestSeconds = seconds("pawl_http_request_duration_seconds", "How long HTTP requests took.", "route")
	m.deliveries = counter("pawl_webhook_deliveries_total", "Attempts to send a notice.", "outcome")
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "pawl_pool_active_runs", Help: "Runs being driven."}, func() float64 {
		active, _ := load()
		return float64(active)
	})
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "pawl_pool_queued_runs", Help: "Runs queued for a driver."}, func() float64 {
		_, queued := load()
		return float64(queued)
	})
	// What an operator would alert on starts at zero, so that its first event shows as a rise.
	for _, outcome := range []string{webhook.Delivered, webhook.Retried, webhook.Dropped} {
		m.deliveries.WithLabelValues(outcome)
	}
	for _, served := range machines {
		for _, member := range served.Family() {
			m.started.WithLabelValues(member.Name)
			m.unknown.WithLabelValues(member.Name)
			for _, status := range []core.Status{core.Succeeded, core.Failed, core.Cancelled} {
				m.ended.WithLabelValues(member.Name, string(status))
			}
		}
	}
	return m
}

// WithHealth adds the health of a service's machines. measure must run for as long as scrapes come.
func (m *Metrics) WithHealth(s *service.Service) (measure func(context.Context)) {
	gauges := newHealthGauges(s)
	m.registry.MustRegister(gauges)
	return gauges.run
}

// Handler answers a scrape.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Count counts requests by the pattern that a [http.ServeMux] matched, never by path.
func (m *Metrics) Count(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httpsnoop.CaptureMetrics(next, w, r)
		route := r.Pattern
		if route == "" || r.Method == http.MethodConnect { // The redirect of a CONNECT has its path as its pattern.
			route = "(none)"
		}
		m.requests.WithLabelValues(route, strconv.Itoa(answer.Code)).Inc()
		m.requestSeconds.WithLabelValues(route).Observe(answer.Duration.Seconds())
	})
}

// Delivery counts an attempt of the webhook's.
func (m *Metrics) Delivery(outcome string) { m.deliveries.WithLabelValues(outcome).Inc() }

// Committed implements [runner.Observer].
func (m *Metrics) Committed(run *runner.Run, entry *core.Entry) {
	name := run.Machine().Name
	if run.Origin().Trial {
		return
	} else if entry.Input.Kind == core.InputStart {
		m.started.WithLabelValues(name).Inc()
	}
	for _, f := range factsOf(run.Run, entry) {
		switch f.topic {
		case ofGate:
			m.gate.WithLabelValues(name, f.tool, f.what).Inc()
		case ofObserved:
			m.observed.WithLabelValues(name, f.tool, f.rules[0], f.what).Inc()
		case ofApproval:
			m.approvals.WithLabelValues(name, f.what).Inc()
		case ofUnknown:
			m.unknown.WithLabelValues(name).Inc()
		case ofExternal:
			if f.what == reported {
				m.toolCalls.WithLabelValues(name, f.tool, f.outcome).Inc()
			}
		}
	}
	if end := notice.End(entry); end != nil {
		m.ended.WithLabelValues(name, string(end.Status)).Inc()
	}
}

// Driving implements [runner.Observer].
func (m *Metrics) Driving(run *runner.Run) runner.DriverObserver {
	return countingObserver{metrics: m, machine: run.Machine().Name}
}

type countingObserver struct {
	noObserver
	metrics *Metrics
	machine string
}

func (c countingObserver) Attempting(a runner.Attempt) func(*core.Input) {
	m, began := c.metrics, time.Now()
	return func(in *core.Input) {
		took := time.Since(began).Seconds()
		if a.Request == nil {
			m.toolCalls.WithLabelValues(c.machine, a.Tool.Name, outcomeOf(in)).Inc()
			m.toolSeconds.WithLabelValues(c.machine, a.Tool.Name).Observe(took)
			return
		}
		provider, name := modelOf(a.Model)
		m.modelCalls.WithLabelValues(c.machine, provider, name, outcomeOf(in)).Inc()
		m.modelSeconds.WithLabelValues(c.machine, provider, name).Observe(took)
		if in != nil { // A counter panics if it is given a negative number.
			m.tokens.WithLabelValues(c.machine, provider, name, "input").Add(float64(max(in.Reply.Usage.Input, 0)))
			m.tokens.WithLabelValues(c.machine, provider, name, "output").Add(float64(max(in.Reply.Usage.Output, 0)))
			if a.Price != nil {
				m.cost.add(c.machine, provider, name, a.Price.Cost(in.Reply.Usage))
			}
		}
	}
}
