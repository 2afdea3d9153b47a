package service

import (
	"context"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/inspect/health"
)

const (
	// A report is kept for cacheFactor times as long as it took, so that measuring
	// takes a bounded share of the server however many runs there are.
	cacheFactor = 20
	keptReports = 256
)

// Window picks the runs that started in the last Span, or all if that is zero.
// Every, unless zero, is the length of a report's periods.
type Window struct{ Span, Every time.Duration }

type healthKey struct {
	machine string
	Window
}

type cachedHealth struct {
	report *health.Report
	stale  time.Time
}

type healthCache struct {
	// turn is held while a report is made, so that only one is made at a time.
	turn chan struct{}
	mu   sync.Mutex
	kept map[healthKey]cachedHealth
}

func (m *healthCache) fresh(key healthKey) *health.Report {
	m.mu.Lock()
	defer m.mu.Unlock()
	if kept := m.kept[key]; time.Now().Before(kept.stale) {
		return kept.report
	}
	return nil
}

func (m *healthCache) keep(key healthKey, report *health.Report, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.kept == nil || len(m.kept) >= keptReports {
		m.kept = map[healthKey]cachedHealth{}
	}
	m.kept[key] = cachedHealth{report, time.Now().Add(cacheFactor * took)}
}

// Health measures a served machine's runs, or fails with [health.ErrNoRuns]. The
// report may be a little old, and is not to be changed.
func (s *Service) Health(ctx context.Context, who core.Person, machine string, w Window) (*health.Report, error) {
	if err := Allow(who, ReadAll); err != nil {
		return nil, err
	} else if _, err := s.Machine(who, machine); err != nil {
		return nil, err
	}
	key := healthKey{machine, w}
	if report := s.measures.fresh(key); report != nil {
		return report, nil
	}
	select {
	case s.measures.turn <- struct{}{}:
		defer func() { <-s.measures.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if report := s.measures.fresh(key); report != nil {
		return report, nil
	}
	began, o := time.Now(), health.Options{Every: w.Every}
	if w.Span > 0 {
		o.Since = began.Add(-w.Span)
	}
	report, err := health.OfMachine(ctx, s.Runner.Store, machine, o)
	if err == nil {
		s.measures.keep(key, report, time.Since(began))
	}
	return report, err
}
