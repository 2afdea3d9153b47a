//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testing/must"
)

var (
	killSeed  = flag.Uint64("kill.seed", 1, "the seed of the moments at which pawl is killed")
	killCount = flag.Int("kill.count", 50, "how many times at least each case kills pawl")
)

const writesMachine = `
pawl: 1
name: writes
tools:
  put: {exec: [stub, mark=begun, pause=10ms, record, pause=10ms, mark=ended]}
start: put
states:
  put:
    call: put
    each: lists.range(%d)
    args: {n: item}
    concurrency: %d
    retry: {attempts: 1000, backoff: 1ms}
    next: done
  done: {end: success}
`

// writesPerRun is small, so that some kills land as a run starts or ends.
const writesPerRun = 12

// killer kills one run after another, and counts what that left.
type killer struct {
	*project
	random *rand.Rand
	// launch is how long pawl last took to begin a write.
	launch time.Duration

	// midWrite counts the kills that found a tool running.
	kills, midWrite int
	// These count the unknown calls that took effect, and those that did not.
	landed, missed int
}

func TestKilledAtRandomMoments(t *testing.T) {
	t.Parallel()
	for _, concurrency := range []int{1, 3} {
		t.Run(fmt.Sprint("concurrency ", concurrency), func(t *testing.T) {
			k := &killer{project: newProject(t), random: rand.New(rand.NewPCG(*killSeed, uint64(concurrency)))}
			k.write("machine.yaml", fmt.Sprintf(writesMachine, writesPerRun, concurrency))
			runs := 0
			// Where a kill lands is up to the host too: on a busy one, a tool often ends before it is stopped.
			for ; k.kills < *killCount || !k.coveredEveryCase(); runs++ {
				if k.kills > 10**killCount {
					t.Fatalf("too few of %d kills landed in mid-write to show anything: %d, with %d that had taken effect and %d that had not",
						k.kills, k.midWrite, k.landed, k.missed)
				}
				id := fmt.Sprint("run-", runs)
				k.finish(id)
				k.checkWrites(id, concurrency == 1)
			}
			t.Logf("seed %d: %d kills in %d runs, %d in mid-write; of the unknown calls %d had taken effect and %d had not",
				*killSeed, k.kills, runs, k.midWrite, k.landed, k.missed)
		})
	}
}

func (k *killer) coveredEveryCase() bool {
	return k.midWrite >= *killCount/5 && k.landed > 0 && k.missed > 0
}

// finish takes a run to its end, through as many kills as that needs.
func (k *killer) finish(id string) {
	killed := false
	for {
		cut := k.toolsCutShort()
		c := k.runAndKill(id)
		if !c.ProcessState.Exited() {
			k.kills++
			if killed = true; k.toolsCutShort() > cut {
				k.midWrite++
			}
			continue
		}
		s := c.status()
		if s.Status == "succeeded" {
			return
		} else if s.Status != "waiting" || !killed {
			k.t.Fatalf("the run stopped for no reason: %s%s", &c.stdout, &c.stderr)
		}
		killed = false
		k.resolveUnknown(s)
	}
}

func (k *killer) toolsCutShort() int {
	return countLines(k.path("begun")) - countLines(k.path("ended"))
}

// runAndKill drives the run, and kills pawl unless it ends first: either at any
// moment from its launch, or soon after a write has begun. It returns once every
// descendant is gone too, so that the ledger is final.
func (k *killer) runAndKill(id string) *process {
	// All descendants inherit this pipe, under a number that pawl has no use for.
	descendants, theirs, err := os.Pipe()
	must.NoError(k.t, err)
	defer descendants.Close()
	c := k.command("run", "machine.yaml", "--id", id, "--json")
	c.ExtraFiles = append(make([]*os.File, 100), theirs)
	begun, launched := countLines(k.path("begun")), time.Now()
	must.NoError(k.t, c.Start())
	must.NoError(k.t, theirs.Close())

	delay := time.Duration(k.random.Float64() * float64(k.launch))
	if k.random.IntN(4) > 0 {
		must.Poll(func() bool { return countLines(k.path("begun")) > begun || c.stdout.String()+c.stderr.String() != "" })
		k.launch, delay = time.Since(launched), time.Duration(k.random.Int64N(int64(50*time.Millisecond)))
	}
	timer := time.AfterFunc(delay, func() { _ = c.Process.Kill() }) // It may have ended.
	defer timer.Stop()
	c.wait()

	must.NoError(k.t, descendants.SetReadDeadline(time.Now().Add(waitLimit)))
	if _, err := io.Copy(io.Discard, descendants); err != nil {
		k.t.Fatalf("a tool outlived pawl: %v", err)
	}
	return c
}

// resolveUnknown resolves each unknown call with the outcome that the ledger shows.
func (k *killer) resolveUnknown(s status) {
	for _, w := range s.Waiting {
		if w.Kind != "unknown" {
			k.t.Fatalf("the run waits for %s", w.Kind)
		}
		outcome, count := "failed", &k.missed
		if slices.ContainsFunc(k.ledger(), func(e entry) bool { return e.Call == w.ID }) {
			outcome, count = "succeeded", &k.landed
		}
		*count++
		k.pawl(0, "resolve", s.Run, w.ID, "--outcome", outcome)
	}
}

// checkWrites wants each of an ended run's writes once, and then clears the ledger.
func (k *killer) checkWrites(id string, inOrder bool) {
	var got, want []string
	for _, e := range k.ledger() {
		got = append(got, string(e.Args))
	}
	for n := range writesPerRun {
		want = append(want, fmt.Sprintf(`{"n":%d}`, n))
	}
	if !inOrder {
		slices.Sort(got)
		slices.Sort(want)
	}
	if !slices.Equal(got, want) {
		k.t.Fatalf("a write was lost or repeated: %s\n%s", strings.Join(got, " "), &k.pawl(0, "show", id).stdout)
	}
	k.pawl(0, "replay", id, "--json").stdout.mentions(k.t, `"complete":true`, `"rederived":true`)
	must.NoError(k.t, os.Remove(k.path("ledger.jsonl")))
}
