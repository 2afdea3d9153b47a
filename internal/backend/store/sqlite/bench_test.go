package sqlite

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/backend/store/storetest"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
)

const benchPayloadBytes = 300

// drive makes that many commits in all, in runs of steps commits, with atOnce
// runs under way.
func drive(ctx context.Context, s *Store, atOnce, steps, commits, payloadBytes int) error {
	payload, errs := bytes.Repeat([]byte("x"), payloadBytes), make([]error, atOnce)
	var taken atomic.Int64
	var all sync.WaitGroup
	for i := range atOnce {
		all.Go(func() {
			for errs[i] == nil {
				left := commits - int(taken.Add(int64(steps))) + steps
				if left <= 0 {
					return
				}
				r := runIn(s, journal.RunID(rand.Text()))
				for n := 0; n < min(steps, left) && errs[i] == nil; n++ {
					errs[i] = r.step(ctx, payload)
				}
			}
		})
	}
	all.Wait()
	return errors.Join(errs...)
}

// BenchmarkCommit takes turns with the floor, a bare append and fsync of the same
// payload on the same disk, and reports its rate as a multiple of the floor's.
func BenchmarkCommit(b *testing.B) {
	const commits, syncs = 5120, 500
	for _, load := range []struct{ atOnce, steps int }{{1, 20}, {64, 20}, {1, commits}} {
		b.Run(fmt.Sprintf("at_once=%d/steps=%d", load.atOnce, load.steps), func(b *testing.B) {
			s, payload := openAt(b, newPath(b)), make([]byte, benchPayloadBytes)
			floor, err := os.Create(newPath(b))
			must.NoError(b, err)
			defer floor.Close()
			var syncing time.Duration
			for b.Loop() {
				must.NoError(b, drive(b.Context(), s, load.atOnce, load.steps, commits, benchPayloadBytes))
				b.StopTimer()
				start := time.Now()
				for range syncs {
					_, err := floor.Write(payload)
					must.NoError(b, errors.Join(err, floor.Sync()))
				}
				syncing += time.Since(start)
				b.StartTimer()
			}
			rate := float64(b.N*commits) / b.Elapsed().Seconds()
			b.ReportMetric(rate, "commits/s")
			b.ReportMetric(rate/(float64(b.N*syncs)/syncing.Seconds()), "×floor")
		})
	}
}

func BenchmarkReservations(b *testing.B) {
	storetest.BenchmarkReservations(b, func(b *testing.B, key []byte, n int) journal.Store {
		path := newPath(b)
		s := openAt(b, path)
		execute(b, path, fmt.Sprintf(`
			WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
			INSERT INTO reservations SELECT x'%x', 0, i, i FROM n`, n, key))
		return s
	})
}

// BenchmarkRead gives the same reads on a small store and a large one.
func BenchmarkRead(b *testing.B) {
	for _, runs := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint("runs=", runs), func(b *testing.B) { benchmarkRead(b, runs) })
	}
}

func benchmarkRead(b *testing.B, runs int) {
	path := newPath(b)
	s := openAt(b, path)
	r := started(b, s, "long")
	for range 999 {
		must.NoError(b, r.step(b.Context(), make([]byte, benchPayloadBytes)))
	}
	// Half the runs have failed and half are refunds, but none is both.
	execute(b, path, fmt.Sprintf(`
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO runs (id, machine, definition, subject, scripted, status, state, cause, epoch)
		SELECT i, iif(i %% 2, 'refund', 'deploy'), 1, i / 4, 0, iif(i %% 2, 'succeeded', 'failed'), '', '', 0 FROM n`, runs))
	list := func(filter journal.Filter) func(*testing.B) {
		filter.Limit = 50
		return func(b *testing.B) {
			_, err := s.Runs(b.Context(), filter)
			must.NoError(b, err)
		}
	}
	for _, read := range []struct {
		name string
		do   func(*testing.B)
	}{
		{"newest", list(journal.Filter{})},
		{"oldest_of_a_machine", list(journal.Filter{Machine: "refund", Before: "200"})},
		{"rare_status", list(journal.Filter{Status: "running"})},
		{"no_match", list(journal.Filter{Machine: "refund", Status: "failed"})},
		{"subject", list(journal.Filter{Machine: "refund", Status: "succeeded", Subject: "7"})},
		{"verify_1000_records", func(b *testing.B) { r.isStored(b, s) }},
		{"poll", func(b *testing.B) {
			for _, err := range s.Records(b.Context(), "long", r.chain.Len) {
				b.Fatal("there is something new: ", err)
			}
		}},
		{"open", func(b *testing.B) { must.NoError(b, openAt(b, path).Close()) }},
	} {
		b.Run(read.name, func(b *testing.B) {
			for b.Loop() {
				read.do(b)
			}
		})
	}
}
