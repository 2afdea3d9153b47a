package health

import (
	"math"

	"github.com/pawl/pawl/internal/lang/machine"
)

// rounded keeps nine decimal places, so that an error in the last bit never
// carries a figure over its threshold.
func rounded(x float64) float64 { return math.Round(max(x, 0)*1e9) / 1e9 }

func share[N int64 | float64](part N, whole int64) float64 {
	if whole == 0 {
		return 0
	}
	return rounded(float64(part) / float64(whole))
}

func total[K comparable](counts map[K]int64) (sum int64) {
	for _, n := range counts {
		sum += n
	}
	return sum
}

// entropy is Shannon's, in bits.
func entropy[K comparable](counts map[K]int64) (bits float64) {
	all := float64(total(counts))
	for _, n := range counts {
		bits += float64(n) / all * math.Log2(all/float64(n))
	}
	return bits
}

// divergence is Jensen and Shannon's, in bits: 0 for the same shares, and 1 for
// nothing in common.
func divergence(a, b map[string]int64) float64 {
	half := func(a, b map[string]int64) (bits float64) {
		allA, allB := float64(total(a)), float64(total(b))
		for k, n := range a {
			p, q := float64(n)/allA, float64(b[k])/allB
			bits += p * math.Log2(2*p/(p+q)) / 2
		}
		return bits
	}
	return rounded(half(a, b) + half(b, a))
}

// byState gives, for each state, how often each other came next.
func (p pairs) byState() map[string]map[string]int64 {
	next := map[string]map[string]int64{}
	for k, n := range p {
		if next[k.from] == nil {
			next[k.from] = map[string]int64{}
		}
		next[k.from][k.to] = n
	}
	return next
}

func (p pairs) conditionalEntropy() float64 {
	var bits float64
	for _, next := range p.byState() {
		bits += float64(total(next)) * entropy(next)
	}
	return share(bits, total(p))
}

// vectorSum adds up the runs' counts of pairs, each taken as a vector and scaled to length
// 1. The sum gives the mean cosine distance between any two runs, so no run need be kept.
type vectorSum struct {
	runs int64
	sum  map[pair]float64
}

func (s *vectorSum) add(run pairs) {
	s.runs++
	if s.sum == nil {
		s.sum = map[pair]float64{}
	}
	var squares float64
	for _, n := range run {
		squares += float64(n) * float64(n)
	}
	for k, n := range run {
		s.sum[k] += float64(n) / math.Sqrt(squares)
	}
}

// meanDistance is the mean cosine distance from a run of s to a run of other.
func (s *vectorSum) meanDistance(other *vectorSum) float64 {
	if s.runs == 0 || other.runs == 0 {
		return 0
	}
	var alike float64
	for k, x := range s.sum {
		alike += x * other.sum[k]
	}
	return rounded(1 - alike/float64(s.runs)/float64(other.runs))
}

// tally sums the traces of some runs.
type tally struct {
	Counts
	runs         int64
	cost         machine.Cost
	moves        pairs
	pairBits     float64
	paths, tools vectorSum
}

func newTally() *tally { return &tally{moves: pairs{}} }

func (t *tally) add(run *trace) {
	t.runs++
	t.Steps += run.Steps
	t.Retries += run.Retries
	t.Caught += run.Caught
	t.Proposed += run.Proposed
	t.Denied += run.Denied
	t.Calls += run.Calls
	t.Returns += run.Returns
	for rule, n := range run.Observed {
		count(&t.Observed, rule, n)
	}
	for rule, n := range run.Objected {
		count(&t.Objected, rule, n)
	}
	t.cost.Add(run.cost)
	t.moves.add(run.moves)
	t.pairBits += entropy(run.moves)
	// A run that is half-way along a path has not taken another.
	if run.ended {
		t.paths.add(run.path())
		t.tools.add(run.tools)
	}
}

// figures describes the runs of t, which are some or all of the runs of among.
func (t *tally) figures(among *tally) Figures {
	return Figures{
		Runs:                 among.runs,
		TransitionEntropy:    among.moves.conditionalEntropy(),
		PairEntropy:          share(t.pairBits, t.runs),
		RollbackDensity:      share(t.Retries+t.Caught, t.Steps),
		ToolChurn:            share(t.Returns, t.Calls),
		RuleViolationRate:    share(t.Denied, t.Proposed),
		PathVariance:         t.paths.meanDistance(&among.paths),
		ToolSequenceVariance: t.tools.meanDistance(&among.tools),
		Counts:               t.Counts,
		Spent:                t.cost,
	}
}
