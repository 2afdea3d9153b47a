package main

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	storeBytes = "store per step"
	memoryFew  = "memory for few runs"
	memoryMany = "memory for many runs"
)

// inFresh gives a probe that works in an empty folder.
func (b *bench) inFresh(do func(ctx context.Context, dir string) error) probe {
	return func(ctx context.Context) error {
		return b.fresh(func(dir string) error { return do(ctx, dir) })
	}
}

// store measures what a step adds to a closed store.
func (b *bench) store(context.Context) ([]probe, error) {
	return []probe{b.inFresh(func(ctx context.Context, dir string) error {
		if _, _, err := b.pawl(ctx, dir, "migrate"); err != nil {
			return err
		}
		empty, err := storeSize(dir)
		if err != nil {
			return err
		}
		if _, err := b.runBatch(ctx, dir, batch{runs: b.fewRuns, steps: stepsPerRun, atOnce: crowd}); err != nil {
			return err
		}
		filled, err := storeSize(dir)
		b.add(storeBytes, float64(filled-empty)/float64(b.fewRuns*stepsPerRun))
		return err
	})}, nil
}

// storeSize adds up the store and every file that is named after it, such as its log.
func storeSize(dir string) (size int64, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), storeFile) && !entry.IsDir() {
			info, err := entry.Info()
			if err != nil {
				return 0, err
			}
			size += info.Size()
		}
	}
	return size, err
}

// memory measures peak resident megabytes.
func (b *bench) memory(ctx context.Context) ([]probe, error) {
	peak := func(name string, runs int) probe {
		return b.inFresh(func(ctx context.Context, dir string) error {
			w := batch{runs: runs, steps: stepsPerRun, atOnce: crowd, under: []string{b.program("peak"), "peak"}}
			if _, err := b.runBatch(ctx, dir, w); err != nil {
				return err
			}
			text, err := os.ReadFile(filepath.Join(dir, "peak"))
			if err != nil {
				return err
			}
			resident, err := strconv.ParseFloat(string(text), 64)
			b.add(name, resident/1e6)
			return err
		})
	}
	return []probe{peak(memoryFew, b.fewRuns), peak(memoryMany, b.manyRuns)}, b.build(ctx, ".", "./cmd/peak")
}
