package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/pawl/pawl/bench/internal/trial"
)

// rateName is the name under which a contender's steps a second are kept.
func rateName(contender string, atOnce int) string {
	if atOnce == 1 {
		return contender + ", alone"
	}
	return fmt.Sprintf("%s, %d at once", contender, atOnce)
}

// rates gives a probe of each contender's steps a second.
func (b *bench) rates(ctx context.Context, atOnce int) (probes []probe, err error) {
	if b.contenders == nil {
		if err := b.findContenders(ctx); err != nil {
			return nil, err
		}
	}
	for _, c := range b.contenders {
		if len(c.settings[atOnce]) == 0 {
			continue
		}
		name := rateName(c.name, atOnce)
		spec, err := b.tune(ctx, c, atOnce)
		if err != nil {
			return nil, err
		}
		if len(c.settings[atOnce]) > 1 {
			b.chosen = append(b.chosen, fmt.Sprintf("%s, `%s`", name, spec.Setting))
		}
		probes = append(probes, func(ctx context.Context) error {
			took, err := b.try(ctx, c, spec)
			b.add(name, float64(spec.Runs*stepsPerRun)/took.Seconds())
			return err
		})
	}
	return probes, nil
}

// tune finds a contender's fastest setting, and enough runs to fill a trial. None of
// these trials counts.
func (b *bench) tune(ctx context.Context, c contender, atOnce int) (best trial.Spec, err error) {
	spec := trial.Spec{Runs: max(atOnce, 5), AtOnce: atOnce, Replies: b.replies[:stepsPerRun], Setting: c.settings[atOnce][0]}
	if b.quick {
		return spec, nil
	}
	bestRate := 0.0
	for _, spec.Setting = range c.settings[atOnce] {
		took, err := b.try(ctx, c, spec)
		for err == nil && took < b.trial {
			// Aim past the mark, with as many runs for each worker.
			spec.Runs = atOnce * int(math.Ceil(1.25*b.trial.Seconds()/took.Seconds()*float64(spec.Runs/atOnce)))
			took, err = b.try(ctx, c, spec)
		}
		if err != nil {
			return best, err
		}
		rate := float64(spec.Runs*stepsPerRun) / took.Seconds()
		log.Printf("trying %s: %d runs, %.0f steps a second %s", rateName(c.name, atOnce), spec.Runs, rate, spec.Setting)
		if rate > bestRate {
			best, bestRate = spec, rate
		}
	}
	return best, nil
}

func (b *bench) try(ctx context.Context, c contender, spec trial.Spec) (took time.Duration, err error) {
	err = b.fresh(func(dir string) error {
		took, err = c.run(ctx, dir, spec)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("%s: %w", rateName(c.name, spec.AtOnce), err)
	}
	return took, nil
}
