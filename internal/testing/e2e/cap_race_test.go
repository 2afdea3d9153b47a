package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

const (
	capCents      = 100
	capPayments   = 144
	cappedMachine = `
pawl: 1
name: capped
tools:
  pay: {http: {method: POST, url: %q}}
limits:
  cap: {tools: [pay], sum: args.cents, max: %d, per: 1d, else: wait}
start: pay
states:
  pay: {call: pay, args: input, catch: {failed: done}, next: done}
  done: {end: success}
`
)

type payment struct{ Racer, N, Cents int }

// racedBank takes payments, refuses some, and kills the processes that race for its cap.
type racedBank struct {
	t  *testing.T
	mu sync.Mutex
	// racers has each one's present process, and kills counts down.
	racers map[int]*os.Process
	kills  int
	dice   *rand.Rand
	paid   map[payment]bool
	total  int
	// closed are the payments that someone has looked for, which can no longer land.
	closed map[payment]bool
}

func (b *racedBank) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var p payment
	if json.NewDecoder(r.Body).Decode(&p) != nil { // Its sender was killed.
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	// The victim is the sender or any other, which is then at no point in particular.
	if b.kills > 0 && b.dice.IntN(4) == 0 {
		victim := b.racers[[]int{p.Racer, b.dice.IntN(len(b.racers))}[b.dice.IntN(2)]]
		if victim != nil && victim.Kill() == nil {
			b.kills--
		}
	}
	if p.N%4 == 3 || b.closed[p] {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	if b.total += p.Cents; b.paid[p] || b.total > capCents {
		b.t.Errorf("with %+v, which was paid before: %t, the total is %d", p, b.paid[p], b.total)
	}
	b.paid[p] = true
}

// investigate says whether a payment was made, and gives the total.
func (b *racedBank) investigate(p payment) (paid bool, total int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed[p] = true
	return b.paid[p], b.total
}

// doubt is a payment whose outcome its run does not know.
type doubt struct {
	run string
	payment
}

// race has one process for each project go through its batch, and gives what they leave in doubt.
// It reports whether every run has come to rest, which it has not if a process was killed, or
// found a lease that has yet to expire.
func (b *racedBank) race(racers []*project) (doubts []doubt, rested bool) {
	var processes []*process
	b.mu.Lock()
	for i, p := range racers {
		name := fmt.Sprint("racer", i)
		processes = append(processes, p.start("run", "machine.yaml", "--inputs", name+".jsonl", "--id", name, "--concurrency", "3", "--json"))
		b.racers[i] = processes[i].Process
	}
	b.mu.Unlock()
	resting := 0
	for _, c := range processes {
		_ = c.Wait() // Its lines say how far it came.
		for line := range strings.Lines(c.stdout.String()) {
			var run struct {
				Run, Status string
				Waiting     []struct {
					Kind string
					Args payment
				}
			}
			if json.Unmarshal([]byte(line), &run) == nil && (run.Status == "waiting" || run.Status == "succeeded") {
				resting++
			}
			if len(run.Waiting) > 0 && run.Waiting[0].Kind == "unknown" {
				doubts = append(doubts, doubt{run.Run, run.Waiting[0].Args})
			}
		}
	}
	return doubts, resting == capPayments
}

func (b *racedBank) raceToRest(racers []*project) (doubts []doubt) {
	if !must.Poll(func() (rested bool) {
		doubts, rested = b.race(racers)
		return rested
	}) {
		b.t.Fatal("the runs never came to rest")
	}
	return doubts
}

func (p *project) usedOfCap() int {
	var out struct {
		Limits []struct{ Totals []struct{ Used int } }
	}
	must.NoError(p.t, json.Unmarshal([]byte(p.pawl(0, "limits", "--json").stdout.String()), &out))
	return out.Limits[0].Totals[0].Used
}

func raceForCap(t *testing.T, racers []*project) {
	const kills = 12
	b := &racedBank{t: t, racers: map[int]*os.Process{}, kills: kills, dice: rand.New(rand.NewPCG(1, 2)), paid: map[payment]bool{}, closed: map[payment]bool{}}
	server := httptest.NewServer(b)
	defer server.Close()
	for i, p := range racers {
		// Each batch ends in single cents, more in all than could be left over.
		var lines strings.Builder
		size := capPayments / len(racers)
		for n := range size {
			fmt.Fprintf(&lines, `{"racer": %d, "n": %d, "cents": %d}`+"\n", i, n, 1+3*(size-1-n)/size)
		}
		p.write("machine.yaml", fmt.Sprintf(cappedMachine, server.URL, capCents))
		p.write(fmt.Sprint("racer", i, ".jsonl"), lines.String())
	}
	first := racers[0]
	doubts := b.raceToRest(racers)
	b.mu.Lock()
	killed := kills - b.kills
	b.kills = 0
	b.mu.Unlock()

	// A payment in doubt keeps its share, whether or not it was made.
	used, unpaid := first.usedOfCap(), 0
	for _, d := range doubts {
		outcome := "succeeded"
		if paid, _ := b.investigate(d.payment); !paid {
			outcome, unpaid = "failed", unpaid+d.Cents
		}
		first.pawl(0, "resolve", d.run, "--outcome", outcome)
	}
	_, total := b.investigate(payment{})
	t.Logf("%d kills left %d payments in doubt, of which %d cents were not paid", killed, len(doubts), unpaid)
	if used != total+unpaid || used > capCents || len(doubts) == 0 {
		t.Fatalf("the limit has counted %d, where %d are paid and %d more in doubt", used, total, unpaid)
	}

	// A payment that is refused makes room after others have been passed over, so it takes several rounds.
	for range capPayments / 4 {
		if b.raceToRest(racers); first.usedOfCap() == capCents {
			break
		}
	}
	if _, total := b.investigate(payment{}); total != capCents || first.usedOfCap() != capCents {
		t.Errorf("with nothing in doubt, %d are paid and %d counted, want %d", total, first.usedOfCap(), capCents)
	}
}

func TestEightProcessesRaceForACapWhileBeingKilled(t *testing.T) {
	testenv.Slow(t)
	p := newProject(t)
	raceForCap(t, []*project{p, p, p, p, p, p, p, p})
}

func TestThreeHostsRaceForACapWhileBeingKilled(t *testing.T) {
	first := newProject(t)
	first.env = []string{"PAWL_STORE=" + testenv.Postgres(t) + "&pawl_lease=2s"}
	raceForCap(t, []*project{first, {t: t, dir: t.TempDir(), env: first.env}, {t: t, dir: t.TempDir(), env: first.env}})
}

func TestTotalsAndScopesMoveWithTheStore(t *testing.T) {
	p := newProject(t)
	url := testenv.Postgres(t)
	const limit = "limits: {cap: {tools: [put], max: 1}}\n"
	p.write("old.yaml", onceMachine+limit+"scope: first")
	p.write("new.yaml", onceMachine+limit+"scope: second")
	p.write("1.json", `{"n": 1}`)
	p.write("2.json", `{"n": 2}`)
	p.pawl(0, "run", "old.yaml", "--input", "1.json")
	p.pawl(0, "migrate", "--store", url, "--from", ".pawl/pawl.db")
	p.env = []string{"PAWL_STORE=" + url}
	p.pawl(0, "run", "new.yaml", "--input", "1.json").stdout.mentions(t, "once:")
	p.pawl(0, "run", "new.yaml", "--input", "2.json").stdout.mentions(t, "1 is used")
	p.wantLedger(`{"n":1}`)
}
