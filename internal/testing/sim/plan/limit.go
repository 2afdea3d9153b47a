package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// SharedScope is the one scope that machines name.
const SharedScope = "shared"

// What becomes of a call that does not fit a limit. Saved scenarios hold these texts.
const (
	ElseDeny    = "deny"
	ElseApprove = "approve"
	ElseWait    = "wait"
)

// Limit is about one tool. Machines of one scope may define one of the same name differently.
type Limit struct {
	Name, Tool, Else string
	// Keyed gives each [Args.Key] a total. Sums counts N-1 for a call, which may be negative, and not 1.
	Keyed, Sums, Observe bool
	// PerMS is the length of its window, or zero for all time.
	Max, PerMS int
}

// Amount is what a call adds to the limit.
func (l *Limit) Amount(args Args) int {
	if l.Sums {
		return args.N - 1
	}
	return 1
}

// Limit gives the limit of that name, or nil.
func (m *Machine) Limit(name string) *Limit {
	if i := slices.IndexFunc(m.Limits, func(l Limit) bool { return l.Name == name }); i >= 0 {
		return &m.Limits[i]
	}
	return nil
}

// Rescoped gives the family as it is after its first machine has moved to [SharedScope].
func (f Family) Rescoped() Family {
	other := slices.Clone(f)
	other[0].Scope = SharedScope
	return other
}

// addLimits draws from dice of its own, so that it changes nothing else about a seed's family.
func (f Family) addLimits(seed uint64) {
	g := generator{rand.New(rand.NewPCG(seed, 1))}
	if !g.percent(40) {
		return
	}
	scope := oneOf(g, "", "", SharedScope)
	for i := range f {
		m := &f[i]
		m.Scope = scope
		var called []string
		for _, s := range m.Steps {
			called = append(called, s.Tools...)
		}
		for n := range min(len(called), oneOf(g, 1, 1, 2)) {
			l := Limit{
				Name: fmt.Sprint("limit", n), Tool: oneOf(g, called...), Else: oneOf(g, ElseDeny, ElseApprove, ElseWait),
				Keyed: g.percent(25), Sums: g.percent(50), Observe: g.percent(10), Max: oneOf(g, 1, 2, 3), PerMS: oneOf(g, 0, 0, 300, 1500),
			}
			if l.Sums {
				l.Max *= 5
			}
			m.Limits = append(m.Limits, l)
		}
	}
}

func (m *Machine) limitsSource() string {
	source := when(m.Scope != "", "scope: "+m.Scope+"\n") + when(len(m.Limits) > 0, "limits:\n")
	for _, l := range m.Limits {
		source += fmt.Sprintf("  %s: {tools: [%s], max: %d, else: %s", l.Name, l.Tool, l.Max, l.Else) +
			when(l.Keyed, `, key: "[args.key, int(args.key)][args.n % 2]"`) + when(l.Sums, ", sum: args.n - 1") +
			when(l.PerMS > 0, fmt.Sprintf(", per: %dms", l.PerMS)) + when(l.Observe, ", observe: true") + "}\n"
	}
	return source
}
