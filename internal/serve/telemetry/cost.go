package telemetry

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pawl/pawl/internal/data/usd"
	"github.com/pawl/pawl/internal/data/value"
)

var costMetric = prometheus.NewDesc("pawl_model_cost_usd_total", "US dollars, at the machines' prices.", []string{"machine", "provider", "model"}, nil)

// costCounter adds exactly, where a Prometheus counter would gather rounding errors.
type costCounter struct {
	mu     sync.Mutex
	totals map[[3]string]usd.Amount
}

func (c *costCounter) add(machine, provider, model string, cost usd.Amount) {
	c.mu.Lock()
	defer c.mu.Unlock()
	labels := [3]string{machine, provider, model}
	c.totals[labels] = c.totals[labels].Plus(cost)
}

// Describe implements [prometheus.Collector].
func (*costCounter) Describe(to chan<- *prometheus.Desc) { to <- costMetric }

// Collect implements [prometheus.Collector].
func (c *costCounter) Collect(to chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for labels, total := range c.totals {
		dollars, _ := value.NearestFloat(total.Number())
		to <- prometheus.MustNewConstMetric(costMetric, prometheus.CounterValue, dollars, labels[:]...)
	}
}
