//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testing/must"
)

// One worker and then three drive four runs each at once, on a model that takes 200 ms.
// With one call a run, it shows how many runs a second Temporal can schedule.
func BenchmarkClusterScaling(b *testing.B) {
	for _, calls := range []int{4, 1} {
		b.Run(fmt.Sprint(calls, "-calls"), func(b *testing.B) { scale(b, calls) })
	}
}

const askingMachine = `
pawl: 1
name: m
model: ollama/slow
start: ask
states:
  ask: {ask: Say., next: [{if: visits.ask < %d, to: ask}, {to: done}]}
  done: {end: success}
`

func scale(b *testing.B, calls int) {
	must.NoError(b, build())
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(200 * time.Millisecond)
		fmt.Fprint(w, `{"done": true, "done_reason": "stop", "message": {"role": "assistant", "content": "fine"}}`)
	}))
	defer model.Close()
	for b.Loop() {
		c := newCluster(&project{t: b, dir: b.TempDir()})
		c.env = append(c.env, "OLLAMA_HOST="+model.URL)
		c.write("m.yaml", fmt.Sprintf(askingMachine, calls))
		root := c.token("root", "admin")
		s, started, workers := c.server("m.yaml"), 0, 0
		rate := func(want int) float64 {
			for ; workers < want; workers++ {
				c.worker("m.yaml", "--concurrency", "4")
			}
			began, runs := time.Now(), 400*want/calls
			for end := started + runs; started < end; started++ {
				s.call(201, root, "POST /runs", startBody("m", started))
			}
			for s.call(200, root, "GET /runs?status=running&limit=1", "") != `{"runs":[],"total":0}` {
				time.Sleep(50 * time.Millisecond)
			}
			return float64(runs) / time.Since(began).Seconds()
		}
		one, three := rate(1), rate(3)
		if done := len(s.ids(root, "status=succeeded")); done != started {
			b.Fatalf("%d runs of %d succeeded", done, started)
		}
		b.ReportMetric(one, "runs/s-one")
		b.ReportMetric(three, "runs/s-three")
		b.ReportMetric(three/one, "ratio")
	}
}
