package prove_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pawl/pawl/internal/analysis/prove"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// sketch is a machine whose every branch is a free choice: a model's, or a tool's
// between success and failure. Its last state is the end.
type sketch struct {
	steps  int
	rooms  []room
	claims []wish
	// supervised is the tool that needs approval.
	supervised string
}

// room is a state. It calls tool, or else shows a model see.
type room struct {
	tool, see string
	// set is a variable, and the expression that it takes on success.
	set       [2]string
	exits     []int
	failed    int // or -1
	maxVisits int
}

type wish struct {
	kind machine.ClaimKind
	b, a string
	most int
}

func someSketch(d dice) *sketch {
	n, limited := 2+d.IntN(5), d.IntN(2) == 0
	s := &sketch{steps: n + 1 + d.IntN(4), supervised: pick(d, "a", "b")}
	names := []string{"a", "b", fmt.Sprint("s", n)}
	for i := range n {
		r := room{exits: []int{i + 1}, failed: -1, see: pick(d, "input.k", "data.x", "data.y")}
		r.set = [2]string{pick(d, "x", "y"), pick(d, "input.k", "input.k", "input.w", "data.x", "data.y")}
		if d.IntN(3) == 0 {
			r.tool, r.failed = pick(d, "a", "b"), pick(d, -1, d.IntN(n+1))
		}
		for range d.IntN(3) {
			if to := d.IntN(n + 1); r.tool == "" && !slices.Contains(r.exits, to) {
				r.exits = append(r.exits, to)
			}
		}
		if limited {
			r.maxVisits = d.IntN(3)
		}
		s.rooms, names = append(s.rooms, r), append(names, fmt.Sprint("s", i))
	}
	for range 4 {
		for _, kind := range kinds[:3] {
			s.claims = append(s.claims, wish{kind, pick(d, names...), pick(d, names...), d.IntN(4)})
		}
	}
	s.claims = append(s.claims, wish{kind: machine.Needs, b: pick(d, "a", "b")})
	if !limited {
		s.claims = append(s.claims, wish{kind: machine.Hide}) // it takes no account of max_visits
	}
	return s
}

func (s *sketch) source() []byte {
	var b strings.Builder
	fmt.Fprintf(&b, `pawl: 1
name: sketch
budget: {steps: %d}
data: {x: {default: 0}, y: {default: 0}}
tools: {a: {exec: [t]}, b: {exec: [t]}}
rules: {ask: {tools: [%s], else: approve}}
start: s0
states:
  s%d: {end: success}
`, s.steps, s.supervised, len(s.rooms))
	for i, r := range s.rooms {
		fmt.Fprintf(&b, "  s%d: {set: {%s: %s}, ", i, r.set[0], r.set[1])
		if r.maxVisits > 0 {
			fmt.Fprintf(&b, "max_visits: %d, ", r.maxVisits)
		}
		if r.failed >= 0 {
			fmt.Fprintf(&b, "catch: {failed: s%d}, ", r.failed)
		}
		if r.tool != "" {
			fmt.Fprintf(&b, "call: %s, next: s%d}\n", r.tool, r.exits[0])
		} else {
			fmt.Fprintf(&b, "ask: Choose., see: %s, choose: [s%s]}\n", r.see, strings.Join(strings.Fields(strings.Trim(fmt.Sprint(r.exits), "[]")), ", s"))
		}
	}
	b.WriteString("claims:\n")
	for i, w := range s.claims {
		fmt.Fprintf(&b, "  c%d: ", i)
		switch w.kind {
		case machine.Hide:
			b.WriteString("{hide: input.w}\n")
		case machine.Needs:
			fmt.Fprintf(&b, "{reach: %s, needs: approval}\n", w.b)
		case machine.AtMost:
			fmt.Fprintf(&b, "{reach: %s, at_most: %d}\n", w.b, w.most)
		default:
			fmt.Fprintf(&b, "{reach: %s, %s: %s}\n", w.b, w.kind, w.a)
		}
	}
	return []byte(b.String())
}

// past is all that a run has done, counted by name.
type past struct {
	reached, succeeded map[string]int
	path               []string
}

// everyRun enters a state, and tries each way on from it. For each claim, it lists the
// shortest paths that break it. secret says which of x and y hold the hidden value.
func (s *sketch) everyRun(at int, p past, secret [2]bool, shortest [][]string) {
	name, r := fmt.Sprint("s", at), room{failed: -1}
	if at < len(s.rooms) {
		r = s.rooms[at]
	}
	if len(p.path) == s.steps || r.maxVisits > 0 && p.reached[name] == r.maxVisits {
		return
	}
	holds := func(e string) bool { return e == "input.w" || e == "data.x" && secret[0] || e == "data.y" && secret[1] }
	p.path = append(p.path, name)
	for _, now := range []string{name, r.tool} {
		for i, w := range s.claims {
			passed := p.succeeded[w.a] > 0 || strings.HasPrefix(w.a, "s") && p.reached[w.a] > 0
			if w.kind == machine.Hide && r.tool == "" && holds(r.see) || now == w.b && (w.kind == machine.OnlyAfter && !passed ||
				w.kind == machine.NeverAfter && p.reached[w.a] > 0 || w.kind == machine.AtMost && p.reached[now] >= w.most || w.kind == machine.Needs && now != s.supervised) {
				if shortest[i] == nil || len(p.path) < length(shortest[i][0]) {
					shortest[i] = []string{strings.Join(p.path, " ")}
				} else if len(p.path) == length(shortest[i][0]) {
					shortest[i] = append(shortest[i], strings.Join(p.path, " "))
				}
			}
		}
		p.reached[now]++
	}
	if r.failed >= 0 {
		s.everyRun(r.failed, p, secret, shortest)
	}
	if r.set[0] != "" {
		secret[strings.Index("xy", r.set[0])] = holds(r.set[1])
	}
	p.succeeded[r.tool]++
	for _, to := range r.exits {
		s.everyRun(to, p, secret, shortest)
	}
	p.succeeded[r.tool]--
	p.reached[name]--
	p.reached[r.tool]--
}

func length(path string) int { return strings.Count(path, " ") + 1 }

// TestVerdictsEqualBruteForce tries every run of small machines, with no code of the
// prover's or the core's.
func TestVerdictsEqualBruteForce(t *testing.T) {
	seen := tally{}
	for seed := *firstSeed; seed < *firstSeed+testenv.Rounds(*machines); seed++ {
		s := someSketch(newDice(seed))
		shortest := make([][]string, len(s.claims))
		s.everyRun(0, past{reached: map[string]int{}, succeeded: map[string]int{}}, [2]bool{}, shortest)
		for i, v := range prove.New(load(t, []txtar.File{{Name: "sketch.yaml", Data: s.source()}})).Claims() {
			if v.Holds != (shortest[i] == nil) || !v.Holds && !slices.Contains(shortest[i], strings.Join(v.Path, " ")) {
				t.Fatalf("seed %d: the verdict is %+v, and the shortest paths that break it are %q\n%s", seed, v, shortest[i], s.source())
			}
			seen.add(s.claims[i].kind, map[bool]string{true: "proved", false: "broken"}[v.Holds])
		}
	}
	seen.require(t, "proved", "broken")
}
