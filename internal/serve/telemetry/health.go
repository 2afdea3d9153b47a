package telemetry

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/inspect/health"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/service"
)

const (
	healthSpan = 24 * time.Hour
	// healthWithin is how long a scrape waits for new figures, before it takes the last.
	healthWithin = time.Second
)

var (
	byFigure      = []string{"machine", "figure"}
	figureDesc    = prometheus.NewDesc("pawl_health_figure", "A health figure of the last day's runs.", byFigure, nil)
	thresholdDesc = prometheus.NewDesc("pawl_health_threshold", "The threshold of a health figure.", byFigure, nil)
	alertDesc     = prometheus.NewDesc("pawl_health_alert", "1 while a health figure is over its threshold.", byFigure, nil)
	runsDesc      = prometheus.NewDesc("pawl_health_runs", "How many runs the health figures describe.", byFigure[:1], nil)
	measuredDesc  = prometheus.NewDesc("pawl_health_updated_timestamp_seconds", "When the health figures were last brought up to date.", byFigure[:1], nil)
)

// healthGauges measures apart from scrapes, so that a large store makes figures
// older, and no scrape slower.
type healthGauges struct {
	service *service.Service
	// asks takes a channel to close when the figures are new.
	asks chan chan struct{}
	// latest has each machine's []prometheus.Metric.
	latest sync.Map
}

func newHealthGauges(s *service.Service) *healthGauges {
	return &healthGauges{service: s, asks: make(chan chan struct{})}
}

func (h *healthGauges) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case done := <-h.asks:
			for _, m := range h.service.Machines {
				h.measure(ctx, m.Name)
			}
			close(done)
		}
	}
}

func (h *healthGauges) measure(ctx context.Context, name string) {
	report, err := h.service.Health(ctx, core.Person{Roles: []string{token.Viewer}}, name, service.Window{Span: healthSpan})
	if errors.Is(err, health.ErrNoRuns) {
		report = &health.Report{}
	} else if err != nil {
		if ctx.Err() == nil {
			h.service.Log.Error("health can't be measured", "machine", name, "error", err)
		}
		return
	}
	var gauges []prometheus.Metric
	add := func(desc *prometheus.Desc, v float64, labels ...string) {
		gauges = append(gauges, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, v, labels...))
	}
	add(runsDesc, float64(report.Runs), name)
	add(measuredDesc, float64(time.Now().Unix()), name)
	for _, r := range report.Readings() {
		if r.Value == nil || report.Runs == 0 {
			continue
		}
		alert := 0.0
		if slices.Contains(report.Alerts, r.Figure) {
			alert = 1
		}
		add(figureDesc, *r.Value, name, string(r.Figure))
		add(thresholdDesc, report.Thresholds[r.Figure], name, string(r.Figure))
		add(alertDesc, alert, name, string(r.Figure))
	}
	h.latest.Store(name, gauges)
}

func (h *healthGauges) Describe(to chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{figureDesc, thresholdDesc, alertDesc, runsDesc, measuredDesc} {
		to <- desc
	}
}

func (h *healthGauges) Collect(to chan<- prometheus.Metric) {
	done, patience := make(chan struct{}), time.After(healthWithin)
	select {
	case h.asks <- done:
		select {
		case <-done:
		case <-patience:
		}
	case <-patience:
	}
	for _, gauges := range h.latest.Range {
		for _, gauge := range gauges.([]prometheus.Metric) {
			to <- gauge
		}
	}
}
