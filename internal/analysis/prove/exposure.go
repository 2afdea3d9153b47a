package prove

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/usd"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Exposure is the most that one run and its descendants can do. Tools of the same
// name in several machines are counted together.
type Exposure struct {
	ModelCalls int64 `json:"model_calls"`
	// Tokens is the budget's, or zero if no model is asked. OutputTokens are among them.
	Tokens       int64 `json:"tokens"`
	OutputTokens int64 `json:"output_tokens"`
	// USD is the most that those tokens can cost, if every model has a price.
	USD   usd.Optional     `json:"usd,omitzero"`
	Calls map[string]int64 `json:"calls"`
	// Unapproved has each tool that is no read, and how many of its calls can take
	// effect with no person.
	Unapproved map[string]int64 `json:"unapproved"`
	Totals     []Total          `json:"totals"`
	Together   Together         `json:"together"`

	// asked says which tools always need a person, reads among them.
	asked map[string]bool
}

// Total is the greatest sum of one numeric argument, over the calls that take effect.
// Each is null where nothing bounds it.
type Total struct {
	Tool       string `json:"tool"`
	Arg        string `json:"arg"`
	Most       any    `json:"most"`
	Unapproved any    `json:"unapproved"`
}

// Exposure works out the most that one run of the machine can spend and call.
func (p *Prover) Exposure() Exposure {
	budget := p.root.Budget
	e := Exposure{ModelCalls: int64(p.most(p.root, modelCalls)), Calls: map[string]int64{}, Unapproved: map[string]int64{}, asked: map[string]bool{}}
	if e.ModelCalls > 0 {
		longest := count(0)
		e.Tokens, e.OutputTokens = budget.Tokens, int64(p.most(p.root, measure{
			visit: func(s *machine.State) count {
				if s.Work != machine.Ask {
					return 0
				}
				longest = max(longest, count(s.Question.MaxOutputTokens))
				return count(s.Question.MaxOutputTokens).times(count(s.MostRequests()))
			},
			call: none[*machine.Tool], limit: func(b machine.Budget) int64 { return b.Tokens },
		}))
		e.OutputTokens = min(e.OutputTokens, int64(longest.times(count(e.ModelCalls))))
		e.USD = p.mostDollars(e.Tokens, e.OutputTokens)
	}
	named := map[string][]*machine.Tool{}
	for _, m := range p.family() {
		for name, t := range m.Tools {
			named[name] = append(named[name], t)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		e.Calls[name] = int64(p.most(p.root, callsOf(func(t *machine.Tool) bool { return t.Name == name })))
		e.asked[name] = e.Calls[name] > 0 && !slices.ContainsFunc(named[name], func(t *machine.Tool) bool { return !alwaysObjects(t, true) })
		writes := slices.DeleteFunc(named[name], func(t *machine.Tool) bool { return t.Effect == machine.Read || t.Machine != nil })
		if len(writes) == 0 || e.Calls[name] == 0 {
			continue
		}
		all := callsOf(func(t *machine.Tool) bool { return slices.Contains(writes, t) })
		unasked := callsOf(func(t *machine.Tool) bool { return slices.Contains(writes, t) && !alwaysObjects(t, true) })
		all.effects, unasked.effects, unasked.withoutApproval = true, true, true
		e.Unapproved[name] = int64(p.most(p.root, unasked))
		e.Totals = append(e.Totals, totals(writes, int64(p.most(p.root, all)), e.Unapproved[name])...)
	}
	e.Together = p.together(e.Calls)
	return e
}

// Lines describes the exposure for people.
func (e *Exposure) Lines() []string {
	lines := []string{groupedCount(e.ModelCalls, "model call")}
	if e.ModelCalls > 0 {
		lines[0] += fmt.Sprintf(", with %s tokens, %s of them output", grouped(e.Tokens), grouped(e.OutputTokens))
	}
	if e.USD.Valid {
		lines = append(lines, e.USD.String()+" for models, but for the input of the request that passes that")
	}
	for _, name := range slices.Sorted(maps.Keys(e.Calls)) {
		line := groupedCount(e.Calls[name], "call") + " of " + name
		if n, write := e.Unapproved[name]; write && n == 0 || e.asked[name] {
			line += ", each with a person's approval"
		} else if write {
			line += fmt.Sprintf(", of which %s can take effect with no person", grouped(n))
		}
		lines = append(lines, line)
		for _, t := range e.Totals {
			if t.Tool == name && t.Most != nil {
				lines = append(lines, fmt.Sprintf("  at most %s %s in all", grouped(t.Most), t.Arg))
			}
			if t.Tool == name && t.Unapproved != nil && e.Unapproved[name] > 0 {
				lines = append(lines, fmt.Sprintf("  at most %s %s without approval", grouped(t.Unapproved), t.Arg))
			} else if t.Tool == name && e.Unapproved[name] > 0 {
				lines = append(lines, fmt.Sprintf("  unbounded %s without approval, as not every tool called %s has a limit on it", t.Arg, name))
			} else if t.Tool == name && t.Most == nil {
				lines = append(lines, fmt.Sprintf("  unbounded %s in all", t.Arg))
			}
		}
	}
	return lines
}

// groupedCount is [text.Count] with its digits grouped.
func groupedCount(n int64, noun string) string {
	_, nouns, _ := strings.Cut(text.Count(n, noun), " ")
	return grouped(n) + " " + nouns
}

func grouped(n any) string {
	if whole, ok := n.(int64); ok {
		return message.NewPrinter(language.English).Sprint(whole)
	}
	return value.Plain(n)
}

// totals bounds each numeric argument of tools that have one name.
func totals(tools []*machine.Tool, calls, unasked int64) (all []Total) {
	bounded := map[string]bool{}
	for _, t := range tools {
		for arg := range limits(t, true) {
			bounded[arg] = true
		}
	}
	for _, arg := range slices.Sorted(maps.Keys(bounded)) {
		sum := func(calls int64, unasked bool) any {
			greatest := new(big.Rat)
			for _, t := range tools {
				if calls == 0 || unasked && alwaysObjects(t, true) {
					continue
				} else if most := limits(t, unasked)[arg]; most == nil {
					return nil
				} else if most.Cmp(greatest) > 0 {
					greatest = most
				}
			}
			return number(new(big.Rat).Mul(greatest, big.NewRat(calls, 1)))
		}
		all = append(all, Total{Tool: tools[0].Name, Arg: arg, Most: sum(calls, false), Unapproved: sum(unasked, true)})
	}
	return all
}

func number(n *big.Rat) any {
	places, _ := n.FloatPrec()
	v, _ := value.Number(n.FloatString(places)) // A sum that has too many digits counts as unbounded.
	return v
}

// limits gives the most that each argument can be in one call: in any or, if unasked is
// set, in one that needs no person.
func limits(t *machine.Tool, unasked bool) map[string]*big.Rat {
	var bounds []expr.Bound
	var properties *document.Node
	if t.Args != nil {
		properties = t.Args.Source.Get("properties")
	}
	if properties != nil {
		for _, f := range properties.Fields {
			for _, key := range []string{"maximum", "exclusiveMaximum"} {
				// A maximum says nothing of a string, which a tool may read as a number.
				if given, kind := f.Value.Get(key), typeOf(f.Value); given != nil && (kind == "integer" || kind == "number") {
					bounds = append(bounds, expr.Bound{Path: expr.Path{"args", f.Key}, Max: value.Rat(given.Scalar), Strict: key != "maximum"})
				}
			}
		}
	}
	for _, rule := range t.Rules {
		if rule.Approval == nil || unasked {
			bounds = append(bounds, rule.Require.Bounds(true)...)
		}
	}
	most := map[string]*big.Rat{}
	for _, b := range bounds {
		if len(b.Path) < 2 || b.Path[0] != "args" || b.Max == nil {
			continue
		}
		if typeOf(properties.Get(b.Path[1])) == "integer" {
			b.Max = new(big.Rat).SetInt(b.Whole())
		}
		if arg := strings.Join(b.Path[1:], "."); most[arg] == nil || b.Max.Cmp(most[arg]) < 0 {
			most[arg] = b.Max
		}
	}
	return most
}

func typeOf(schema *document.Node) (name string) {
	if kind := schema.Get("type"); kind != nil {
		name, _ = kind.Scalar.(string)
	}
	return name
}
