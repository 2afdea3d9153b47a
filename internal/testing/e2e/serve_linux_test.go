package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/internal/testing/must"
)

const (
	benchClients = 64
	benchMachine = `
pawl: 1
name: m
model: script:script.jsonl
input: {type: object, required: [n], properties: {n: {type: integer}}}
tools:
  put: {exec: [stub]}
rules:
  person: {tools: [put], else: approve}
start: judge
states:
  judge: {ask: Judge it., see: {n: input.n}, next: [{if: input.n < 0, to: put}, {to: done}]}
  put: {call: put, args: {n: input.n}, next: done}
  done: {end: success, result: input.n}
`
)

func benchServer(b *testing.B) (*runningServer, string) {
	must.NoError(b, build())
	p := &project{t: b, dir: b.TempDir(), timeLimit: time.Hour}
	p.write("m.yaml", benchMachine)
	p.write("script.jsonl", `{"text": "fine"}`)
	root := p.token("root", "admin")
	return p.serve("m.yaml", "--rate", "0", "--backlog", "200000", "--log-level", "warn"), root
}

// clients shares the numbers up to n between them.
func clients(b *testing.B, n int, do func(int) error) {
	var g errgroup.Group
	g.SetLimit(benchClients)
	for i := range n {
		g.Go(func() error { return do(i) })
	}
	must.NoError(b, g.Wait())
}

func (s *runningServer) peakMB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process.Pid))
	must.NoError(s.t, err)
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	must.NoError(s.t, err)
	return kib * 1024 / 1e6
}

// Each client starts a run, follows it to its end, and checks its result.
func BenchmarkServeTenThousandRuns(b *testing.B) {
	const runs = 10_000
	for b.Loop() {
		s, root := benchServer(b)
		began := time.Now()
		clients(b, runs, func(n int) (err error) {
			var text string
			if _, err = s.try(201, root, "POST /runs", startBody("m", n)); err == nil {
				_, err = s.try(200, root, fmt.Sprintf("GET /runs/r%d/events", n), "")
			}
			if err == nil {
				text, err = s.try(200, root, fmt.Sprint("GET /runs/r", n), "")
			}
			if err == nil && !strings.Contains(text, fmt.Sprintf(`"path":["judge","done"],"result":%d,`, n)) {
				err = fmt.Errorf("run %d was lost: %s", n, text)
			}
			return err
		})
		b.ReportMetric(runs/time.Since(began).Seconds(), "runs/s")
		b.ReportMetric(s.peakMB(), "peak-MB")
	}
}

// Two servers, with 1,000 and 100,000 runs waiting, are asked for pages in turn.
func BenchmarkServeManyWaiting(b *testing.B) {
	for b.Loop() {
		var servers [2]*runningServer
		var tokens [2]string
		for i, runs := range []int{1000, 100_000} {
			s, root := benchServer(b)
			clients(b, runs, func(n int) error {
				_, err := s.try(201, root, "POST /runs", startBody("m", -1-n))
				return err
			})
			must.Eventually(b, "no run is running", func() bool {
				return s.call(200, root, "GET /runs?status=running&limit=1", "") == `{"runs":[],"total":0}`
			})
			s.await(root, fmt.Sprint("r", -runs), "waiting")
			servers[i], tokens[i] = s, root
		}
		for name, route := range map[string]string{"runs": "GET /runs?status=waiting", "inbox": "GET /approvals", "deep": "GET /runs?cursor=r-500"} {
			var took [2][]time.Duration
			for i := range 400 {
				began := time.Now()
				servers[i%2].call(200, tokens[i%2], route, "")
				took[i%2] = append(took[i%2], time.Since(began))
			}
			slices.Sort(took[0])
			slices.Sort(took[1])
			b.ReportMetric(float64(took[1][100])/float64(took[0][100]), name+"-page-ratio")
		}
		b.ReportMetric(servers[1].peakMB(), "peak-MB")
	}
}
