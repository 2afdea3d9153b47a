package plan

import (
	"math/rand/v2"
	"slices"
	"strconv"
)

// Keys are the `once` keys, which are few so that runs often use the same one.
var Keys = []string{"40", "41", "42", "43"}

// The longest `timeout` and `settle` of any generated machine.
const MaxTimeoutMS, MaxSettleMS = 2000, 2000

type generator struct{ *rand.Rand }

func (g generator) percent(n int) bool { return g.IntN(100) < n }

func oneOf[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// Generate gives the family of a seed.
func Generate(seed uint64) Family {
	g := generator{rand.New(rand.NewPCG(seed, 0))}
	f := make(Family, oneOf(g, 1, 1, 1, 2, 2, 3))
	for i := range f {
		f[i] = g.machine(i, i < len(f)-1)
	}
	f.addLimits(seed)
	f.addPrices(seed)
	f.addUndo(seed)
	return f
}

func (g generator) machine(depth int, parent bool) Machine {
	m := Machine{Name: "m" + strconv.Itoa(depth), Budget: Budget{
		Steps: oneOf(g, 5, 20, 40, 40), ModelCalls: oneOf(g, 2, 4, 10), ToolCalls: oneOf(g, 3, 6, 20, 20),
		Tokens: oneOf(g, 100, 5000, 5000), Delegations: oneOf(g, 1, 3, 4), TimeMS: oneOf(g, 1500, 60_000, 60_000, 60_000),
	}}
	kinds := []Kind{Ask, Loop, Loop, Call, Call, Call, Each, Parallel, Approve, Signal, Timer}
	for i := range 2 + g.IntN(2) {
		m.Tools = append(m.Tools, g.tool(Funcs[i]))
	}
	if parent {
		m.Tools = append(m.Tools, Tool{Name: Child, Once: g.percent(50), Respelt: g.percent(50)})
	}
	m.Fails = depth > 0 && g.percent(35)
	if depth == 0 && g.percent(30) {
		outside := g.tool("outside")
		outside.External, outside.Breaker = true, false
		m.Tools, kinds = append(m.Tools, outside), append(kinds, Listen, Listen, Listen, Listen)
	}
	for i := range g.IntN(5 - depth) {
		m.Rules = append(m.Rules, g.rule(&m, "rule"+strconv.Itoa(i)))
	}
	if t := oneOf(g, m.Tools...); t.Once && g.percent(50) { // Keys and people meet too seldom by chance.
		m.Rules = append(m.Rules, Rule{Name: "ask", Tool: t.Name, Test: Never, Count: oneOf(g, 1, 2)})
	}
	for i := range 1 + g.IntN(4-depth) {
		m.Steps = append(m.Steps, g.step(&m, "s"+strconv.Itoa(i), oneOf(g, kinds...)))
	}
	if parent && g.percent(35) {
		m.Steps = append(m.Steps, g.step(&m, "last", Handoff))
	}
	m.Observes = len(m.Steps)%2 == 0
	return m
}

func (g generator) tool(name string) Tool {
	t := Tool{Name: name, Effect: oneOf(g, Read, Idempotent, Write, Write, Write), Bind: g.percent(25), Breaker: g.percent(12)}
	t.Once, t.Reconcile = t.Effect != Read && g.percent(35), t.Effect != Read && g.percent(50)
	t.Respelt = t.Once && g.percent(50)
	if t.Reconcile {
		t.SettleMS = oneOf(g, 100, 500, MaxSettleMS)
	}
	return t
}

func (g generator) rule(m *Machine, name string) Rule {
	r := Rule{Name: name, Tool: oneOf(g, m.Tools...).Name, Limit: 1 + g.IntN(4)}
	r.Test = oneOf(g, Never, Never, Never, AtMost, AtMost, Errs, NotHalted, NotHalted, Quota, Before, BeforeSuccess, AfterSuccess)
	if r.Test == Before || r.Test == BeforeSuccess || r.Test == AfterSuccess {
		r.Other = oneOf(g, m.Tools...).Name
	}
	if r.Test == AtMost {
		r.Limit += 2
	}
	if r.Test == Never || (r.Test == AtMost || r.Test == Errs) && g.percent(60) {
		r.Count, r.Role, r.ExpiresMS = oneOf(g, 1, 1, 2), oneOf(g, "", "ops", "finance"), oneOf(g, 0, 0, 400, 3000)
	}
	return r
}

func (g generator) step(m *Machine, name string, kind Kind) Step {
	s := Step{
		Name: name, Kind: kind, Concurrency: oneOf(g, 1, 2, 3), Attempts: oneOf(g, 1, 3, 4), TimeoutMS: oneOf(g, 300, 700, MaxTimeoutMS),
		Catch: g.percent(85) || kind == Handoff, LoopsBack: g.percent(12), See: oneOf(g, nil, []string{"a"}, []string{"b"}, []string{"a", "b"}),
	}
	var tools []string
	for _, t := range m.Tools {
		if !t.External || kind == Listen {
			tools = append(tools, t.Name)
		}
		if t.Name == Child || t.External && kind == Listen { // This makes it the likeliest choice.
			tools = append(tools, t.Name, t.Name)
		}
	}
	calls := 1
	switch kind {
	case Ask, Signal, Timer:
		calls = 0
	case Handoff:
		tools = []string{Child}
	case Each:
		tools, calls = []string{oneOf(g, tools...)}, 2+g.IntN(2)
	case Loop, Listen, Parallel:
		calls = 2 + g.IntN(2)
	case Call, Approve:
	}
	for range calls {
		s.Tools = append(s.Tools, oneOf(g, tools...))
		s.Args = append(s.Args, Args{Key: oneOf(g, "", "", oneOf(g, Keys...)), N: g.IntN(MaxN + 1), By: ByState})
	}
	if kind == Loop || kind == Listen {
		s.Tools, s.Args = slices.Compact(slices.Sorted(slices.Values(s.Tools))), nil
	}
	if kind == Loop {
		s.Thread = oneOf(g, "one", "two")
	}
	return s
}
