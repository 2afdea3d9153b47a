//go:build amd64 || arm64

package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// Each result is under a megabyte of JSON, and takes about fifty once it is read.
func TestManyLargeResultsAndTheirReadersFitInLimitedMemory(t *testing.T) {
	testenv.Slow(t)
	p := newProject(t)
	p.write("big.json", "["+strings.Repeat(`{"a":1},`, 120_000)+"1]")
	p.write("m.yaml", `{pawl: 1, name: m, signals: {go: {}}, tools: {t: {exec: [cat, big.json], effect: read}}, start: a,
	  states: {a: {call: t, save: x, next: w}, w: {wait: go, next: d}, d: {end: success}}}`)
	p.env = append(p.env, "GOMEMLIMIT=460MiB") // The server would choose that, had it started under the limit.
	admin, s := p.token("ann", "admin"), p.serve("m.yaml")
	must.NoError(t, unix.Prlimit(s.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: 768 << 20, Max: 768 << 20}, nil))
	const runs = 24
	forEach := func(do func(id string)) {
		var all sync.WaitGroup
		for n := range runs {
			all.Go(func() { do(fmt.Sprint("r", n)) })
		}
		all.Wait()
	}
	call := func(want int, route, body string) {
		if _, err := s.try(want, admin, route, body); err != nil {
			t.Error(err)
		}
	}
	forEach(func(id string) { call(201, "POST /runs", `{"machine": "m", "id": "`+id+`"}`) })
	for n := range runs {
		s.await(admin, fmt.Sprint("r", n), "waiting")
	}
	forEach(func(id string) { call(200, "GET /runs/"+id+"/replay", "") })

	var streams []*bufio.Reader
	for n := range runs {
		r := must.Value(http.NewRequestWithContext(t.Context(), http.MethodGet, fmt.Sprint(s.URL, "/api/v1/runs/r", n, "/events"), nil))
		r.Header.Set("Authorization", "Bearer "+admin)
		answer := must.Value(s.client.Do(r))
		defer answer.Body.Close()
		streams = append(streams, bufio.NewReader(answer.Body))
	}
	s.call(200, admin, "POST /runs/r0/signal", `{"name": "go"}`)
	if events, _ := streams[0].ReadString(0); !strings.Contains(events, `"status":"succeeded"`) {
		t.Errorf("the stream of a run that was too large to keep missed its end:\n%.2000s", events)
	}
}
