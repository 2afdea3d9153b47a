//go:build unix

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// cluster is a project on real PostgreSQL and Temporal.
type cluster struct {
	*project
	postgres, temporal *testenv.Server
}

func newCluster(p *project, temporalFlags ...string) *cluster {
	p.timeLimit = 15 * time.Minute
	c := &cluster{p, testenv.PostgresServer(p.t), testenv.Temporal(p.t, temporalFlags...)}
	p.env = []string{"PAWL_STORE=" + c.postgres.Address + "&pawl_lease=4s"}
	return c
}

func (c *cluster) worker(args ...string) *process {
	c.t.Helper()
	w := c.start(append([]string{"worker", "--temporal", c.temporal.Address}, args...)...)
	if !must.Poll(func() bool { return w.stdout.String() != "" }) {
		c.t.Fatalf("the worker did not start: %s", &w.stderr)
	}
	return w
}

func (c *cluster) server(args ...string) *runningServer {
	c.t.Helper()
	return c.serve(append(args, "--temporal", c.temporal.Address, "--rate", "0")...)
}

// history gives a run's workflow as JSON, and then each of its payloads decoded.
func (c *cluster) history(id string) string {
	c.t.Helper()
	cmd := exec.Command("temporal", "workflow", "show", "--address", c.temporal.Address, "-w", "pawl/"+id, "-o", "json")
	cmd.Env = []string{"HOME=" + c.dir}
	out, err := cmd.Output()
	must.NoError(c.t, err)
	for _, m := range regexp.MustCompile(`"data":\s*"([^"]+)"`).FindAllSubmatch(out, -1) {
		payload, err := base64.StdEncoding.DecodeString(string(m[1]))
		must.NoError(c.t, err)
		out = append(out, payload...)
	}
	return string(out)
}

func (s *runningServer) ids(token, query string) (ids []string) {
	s.t.Helper()
	for cursor := ""; ; {
		var page struct {
			Runs []struct{ Run string }
			Next string
		}
		must.NoError(s.t, json.Unmarshal([]byte(s.call(200, token, "GET /runs?limit=500&"+query+cursor, "")), &page))
		for _, run := range page.Runs {
			ids = append(ids, run.Run)
		}
		if cursor = "&cursor=" + page.Next; page.Next == "" {
			return ids
		}
	}
}

func TestAClusterSurvivesKillsPausesAndRestarts(t *testing.T) {
	const runs, concurrency = 1000, 8
	c := newCluster(newProject(t), "--db-filename", "temporal.db", "--sqlite-pragma", "synchronous=off", "--sqlite-pragma", "journal_mode=WAL")
	c.write("m.yaml", fmt.Sprintf(servedMachine, "m", "exec: [stub, mark=begun, await=open, record, pause=20ms]"))
	c.write("open", "")
	app, ann := c.token("app", "starter"), c.token("ann", "approver")
	s := c.server("m.yaml")
	var workers []*process
	for range 3 {
		workers = append(workers, c.worker("m.yaml", "--concurrency", fmt.Sprint(concurrency)))
	}
	started := 0
	start := func(end int) {
		for ; started < end; started++ {
			s.call(201, app, "POST /runs", startBody("m", started))
		}
	}
	start(400)
	c.awaitLines("ledger.jsonl", 100)

	// With every slot held in a write, both faults are sure to interrupt some.
	must.NoError(t, os.Remove(c.path("open")))
	if !must.Poll(func() bool { return countLines(c.path("begun"))-countLines(c.path("ledger.jsonl")) == 3*concurrency }) {
		t.Fatal("the workers never filled up")
	}
	must.NoError(t, workers[0].Process.Kill())
	workers[0].wait()
	must.NoError(t, workers[1].Process.Signal(syscall.SIGSTOP))
	c.write("open", "")
	if !must.Poll(func() bool { return len(s.ids(app, "status=waiting")) >= 2*concurrency }) {
		t.Fatalf("their runs were not taken over:\n%s", &workers[2].stderr)
	}
	must.NoError(t, workers[1].Process.Signal(syscall.SIGCONT))
	workers[0] = c.worker("m.yaml", "--concurrency", fmt.Sprint(concurrency))

	start(700)
	c.awaitLines("ledger.jsonl", 450)
	c.postgres.Stop()
	c.postgres.Start()
	c.awaitLines("ledger.jsonl", 550)
	c.temporal.Stop()
	start(runs)
	c.temporal.Start()

	unknown := map[string]bool{}
	for limit := time.Now().Add(8 * time.Minute); len(s.ids(app, "status=succeeded")) < runs; time.Sleep(time.Second) {
		for _, id := range s.ids(app, "status=waiting") {
			w := s.await(app, id, "waiting").Waiting[0]
			unknown[id] = true
			outcome := map[bool]string{true: "succeeded", false: "failed"}[slices.ContainsFunc(c.ledger(), func(e entry) bool { return e.Call == w.ID })]
			s.call(200, ann, "POST /runs/"+id+"/resolve", `{"outcome": "`+outcome+`"}`)
		}
		if time.Now().After(limit) {
			t.Fatalf("these never finished: %s\n%s", s.ids(app, "status=running"), &workers[2].stderr)
		}
	}
	c.wantEachOnce(0, runs)
	// The paused worker's programs finished without it, and it recorded their results when it woke.
	if len(unknown) != concurrency {
		t.Errorf("%d writes were left unknown, and the killed worker had %d", len(unknown), concurrency)
	}
	workers[1].stderr.mentions(t, "has lost a run's lease")
	for n := range runs {
		if verdict := s.call(200, app, fmt.Sprintf("GET /runs/r%d/replay", n), ""); !strings.Contains(verdict, `"valid":true,"complete":true,"rederived":true`) {
			t.Error(verdict)
		}
	}
}

const sleepyMachine = `
pawl: 1
name: sleepy
signals: {go: {type: object}}
tools:
  put: {exec: [only-here, record, echo]}
start: put
states:
  put: {call: put, args: {text: input.text}, save: said, next: hold}
  hold: {wait: go, next: nap}
  nap: {wait: 1s, next: done}
  done: {end: success, result: data.said}
`

func TestTemporalSchedulesAndSeesOnlyIDs(t *testing.T) {
	c := newCluster(newProject(t))
	c.write("m.yaml", sleepyMachine)
	root := c.token("root", "admin")
	s, lacking := c.server("m.yaml"), c.worker("m.yaml")
	for _, id := range []string{"r", "forgotten"} {
		s.call(201, root, "POST /runs", `{"machine": "sleepy", "id": "`+id+`", "subject": "MARKER", "input": {"text": "MARKER"}}`)
	}
	if !must.Poll(func() bool { return strings.Contains(lacking.stderr.String(), "lacks what the tool put needs") }) {
		t.Fatalf("a worker without the tool says: %s", &lacking.stderr)
	}
	must.NoError(t, os.Mkdir(c.path("bin"), 0o755))
	must.NoError(t, os.Symlink(program("stub"), c.path("bin/only-here")))
	c.env = append(c.env, "PATH="+c.path("bin"))
	able := c.worker("m.yaml", "--listen", "127.0.0.1:0", "--json")
	s.await(root, "r", "waiting")
	s.await(root, "forgotten", "waiting")
	must.NoError(t, lacking.Process.Signal(syscall.SIGTERM))
	lacking.exits(0)

	s.call(200, root, "POST /runs/r/signal", `{"name": "go", "payload": {"text": "MARKER"}}`)
	if events := s.call(200, root, "GET /runs/r/events", ""); !strings.Contains(events, `"status":"succeeded"`) {
		t.Errorf("the run's events are %s", events)
	}
	var history string
	must.Poll(func() bool {
		history = c.history("r")
		return strings.Contains(history, "WORKFLOW_EXECUTION_COMPLETED")
	})
	if !strings.Contains(history, "TIMER_FIRED") || !strings.Contains(history, `"r"{"ended":false`) || strings.Contains(history, "MARKER") || strings.Contains(history, "sleepy") {
		t.Errorf("Temporal's history is %s", history)
	}

	// The command line decides while Temporal is away, and it comes back knowing nothing.
	c.temporal.Stop()
	c.pawl(0, "signal", "forgotten", "go")
	c.temporal.Start()
	s.await(root, "forgotten", "succeeded")
	c.wantLedger(`{"text":"MARKER"}`, `{"text":"MARKER"}`)
	var said struct{ Metrics string }
	must.NoError(t, json.Unmarshal([]byte(able.stdout.String()), &said))
	for token, want := range map[string]string{root: `pawl_runs_ended_total{machine="sleepy",status="succeeded"} 2`, "none": `"status":401`} {
		scrape := must.Value(http.NewRequestWithContext(t.Context(), http.MethodGet, said.Metrics, nil))
		scrape.Header.Set("Authorization", "Bearer "+token)
		answer, err := http.DefaultClient.Do(scrape)
		must.NoError(t, err)
		if got := must.Value(io.ReadAll(answer.Body)); !strings.Contains(string(got), want) {
			t.Errorf("the worker's metrics lack %s: %s", want, got)
		}
		must.NoError(t, answer.Body.Close())
	}
	must.NoError(t, able.Process.Signal(syscall.SIGTERM))
	able.exits(0)
}

func TestARunThatSleepsFreesItsWorkersSlot(t *testing.T) {
	c := newCluster(newProject(t))
	c.write("m.yaml", `{pawl: 1, name: m, budget: {time: 1h}, tools: {look: {exec: [test, {arg: word}], effect: read}}, start: s,
		states: {s: {call: look, args: input, retry: {attempts: 2, backoff: 30m}, next: done}, done: {end: success}}}`)
	root := c.token("root", "admin")
	s := c.server("m.yaml")
	c.worker("m.yaml", "--concurrency", "1")
	for _, id := range []string{"sleeps", "sleeps-too"} {
		s.call(201, root, "POST /runs", `{"machine": "m", "id": "`+id+`", "input": {"word": ""}}`)
		if !must.Poll(func() bool { return strings.Contains(c.pawl(0, "show", id).stdout.String(), "again in 30m") }) {
			t.Fatalf("the run %s was not driven", id)
		}
	}
	s.call(201, root, "POST /runs", `{"machine": "m", "id": "quick", "input": {"word": "yes"}}`)
	s.await(root, "quick", "succeeded")
}

func TestARunMovesFromSQLiteToACluster(t *testing.T) {
	p := newProject(t)
	p.write("m.yaml", onceMachine)
	for n, code := range map[int]int{-1: 3, 0: 0, 1: 0} {
		p.write("in.json", fmt.Sprintf(`{"n": %d}`, n))
		p.pawl(code, "run", "m.yaml", "--id", fmt.Sprint("r", n), "--input", "in.json", "--subject", fmt.Sprint("s", n))
	}
	p.pawl(0, "erase", "--subject", "s0")
	root := p.token("boss", "admin")
	everything := func() (all string) {
		for _, line := range []string{"runs --json", "token list --json", "export r-1", "export r0", "export r1"} {
			all += p.pawl(0, strings.Fields(line)...).stdout.String()
		}
		return all
	}
	before := everything()

	c := newCluster(p)
	stale := c.server("m.yaml")
	c.pawl(0, "migrate", "--from", ".pawl/pawl.db").stdout.mentions(t, "Copied 3 runs", "2 taken keys", "Every run verifies")
	if after := everything(); after != before {
		t.Errorf("the copy has\n%s\nand the source\n%s", after, before)
	}
	c.pawl(1, "migrate", "--from", ".pawl/pawl.db").stderr.mentions(t, "has runs already")
	c.pawl(1, "resume", "r-1", "--store", ".pawl/pawl.db").stderr.mentions(t, "its runs were moved to postgres://postgres@")
	c.pawl(0, "export", "r-1", "--store", ".pawl/pawl.db")
	stale.call(500, root, "POST /runs", startBody("once", 7)) // Its once keys would be digested with the wrong secret.

	s := c.server("m.yaml")
	c.worker("m.yaml")
	s.call(200, root, "POST /runs/r-1/approve", "")
	s.call(201, root, "POST /runs", `{"machine": "once", "id": "again", "input": {"n": 0}}`)
	s.await(root, "r-1", "succeeded")
	s.await(root, "again", "succeeded")
	c.wantEachOnce(-1, 2)
	c.pawl(0, "replay", "r-1")
}

func TestAServerStopsWhileItsDatabaseIsAway(t *testing.T) {
	p := newProject(t)
	postgres := testenv.PostgresServer(t)
	p.env = []string{"PAWL_STORE=" + postgres.Address}
	p.write("m.yaml", fmt.Sprintf(servedMachine, "m", "exec: [stub, mark=begun, await=never]"))
	s := p.serve("m.yaml", "--drain", "1s")
	s.call(201, p.token("app", "starter"), "POST /runs", startBody("m", 1))
	p.awaitLines("begun", 1)
	postgres.Stop()
	must.NoError(t, s.Process.Signal(syscall.SIGTERM))
	s.exits(1).stderr.mentions(t, "could not record")
}
