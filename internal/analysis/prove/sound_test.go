package prove_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pawl/pawl/internal/analysis/prove"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/testing/testenv"
)

var (
	machines  = flag.Int("machines", 2000, "how many machines each property test generates")
	firstSeed = flag.Int("seed", 0, "the seed of the first")
)

var kinds = []machine.ClaimKind{machine.OnlyAfter, machine.NeverAfter, machine.AtMost, machine.Needs, machine.Hide}

// tally counts claims by kind and by what became of them.
type tally map[string]int

func (n tally) add(kind machine.ClaimKind, what string) { n[string(kind)+" "+what]++ }

// require fails a test whose machines left it too little to check.
func (n tally) require(t *testing.T, whats ...string) {
	t.Helper()
	t.Log(n)
	for _, kind := range kinds {
		for _, what := range whats {
			if got := n[string(kind)+" "+what]; got < testenv.Rounds(*machines)/50 {
				t.Errorf("only %d claims of the kind %s were %s", got, kind, what)
			}
		}
	}
}

// TestRunsKeepToWhatIsProved runs generated machines on the real core, through
// failures, crashes and people's decisions.
//
// For a longer search: go test -run RunsKeep -machines 100000
func TestRunsKeepToWhatIsProved(t *testing.T) {
	const runsEach = 10
	seen := tally{}
	for seed := *firstSeed; seed < *firstSeed+testenv.Rounds(*machines); seed++ {
		d := newDice(seed)
		files := someFamily(d)
		m := load(t, files)
		prover := prove.New(m)
		verdicts, exposure := prover.Claims(), prover.Exposure()
		broken := make([]bool, len(verdicts))
		for range runsEach {
			w := &world{dice: d, t: t, now: 1e12, mishaps: pick(d, 2, 4, 20)}
			if _, err := w.drive(m, "run", markedInput(), nil); err != nil {
				t.Fatal(err)
			}
			problem := w.passes(&exposure)
			for i, c := range m.Claims {
				broken[i] = broken[i] || w.breaks(c)
				if broken[i] && verdicts[i].Holds {
					problem = "it breaks the proved claim " + c.Name
				}
			}
			if problem != "" {
				t.Fatalf("seed %d: %s\n%s\nthe run: %v\nmodels saw:\n%s", seed, problem, txtar.Format(&txtar.Archive{Files: files}), w.history, &w.shown)
			}
		}
		for i, c := range m.Claims {
			switch {
			case verdicts[i].Holds:
				seen.add(c.Kind, "proved")
			case len(verdicts[i].Path) == 0 || verdicts[i].Why == "":
				t.Fatalf("seed %d: %s is broken, and nothing says how", seed, c.Name)
			case broken[i]:
				seen.add(c.Kind, "broken by a run")
			default:
				seen.add(c.Kind, "only doubted")
			}
		}
	}
	seen.require(t, "proved", "broken by a run")
}

// breaks holds what happened to a claim, as the manual words it. No name is both a
// state's and a tool's.
func (w *world) breaks(c *machine.Claim) bool {
	if c.Kind == machine.Hide {
		return strings.Contains(w.shown.String(), secrets[strings.Join(c.Hidden, ".")])
	}
	passed, times := false, int64(0)
	for _, h := range w.history {
		if h.name == c.Reach[0].Name && !h.success {
			if !h.again {
				times++
			}
			if c.Kind == machine.OnlyAfter && !passed || c.Kind == machine.NeverAfter && passed ||
				c.Kind == machine.AtMost && times > c.Most || c.Kind == machine.Needs && !h.person {
				return true
			}
		}
		if c.After != nil && h.name == c.After[0].Name {
			passed = passed || h.success == (c.Kind == machine.OnlyAfter && c.After[0].Tools != nil)
		}
	}
	return false
}

// passes says which part of the exposure the run went past, if any.
func (w *world) passes(e *prove.Exposure) (problem string) {
	within := func(what string, got int64, most any) {
		if most, bounded := most.(int64); bounded && got > most {
			problem = fmt.Sprintf("it has %d %s, and the exposure is %d", got, what, most)
		}
	}
	within("model calls", w.modelCalls, e.ModelCalls)
	within("output tokens", w.output, e.OutputTokens)
	attempts := map[string]int64{}
	for _, h := range w.history {
		if !h.success {
			attempts[h.name]++
		}
	}
	unasked, sum, unaskedSum := map[string]int64{}, map[string]int64{}, map[string]int64{}
	for _, c := range w.calls {
		name := c.tool.Name
		within("calls of "+name, attempts[name], e.Calls[name])
		if c.didNothing || c.tool.Effect == machine.Read || c.tool.Machine != nil {
			continue
		}
		k, _ := c.args["k"].(int64)
		sum[name] += k
		if c.unasked {
			unasked[name], unaskedSum[name] = unasked[name]+1, unaskedSum[name]+k
			within("unapproved calls of "+name, unasked[name], e.Unapproved[name])
		}
	}
	for _, total := range e.Totals {
		within("k in all for "+total.Tool, sum[total.Tool], total.Most)
		within("k without approval for "+total.Tool, unaskedSum[total.Tool], total.Unapproved)
	}
	return problem
}
