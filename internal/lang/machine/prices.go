package machine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/usd"
	"github.com/pawl/pawl/internal/effect/model"
)

const (
	maxDollars = 1_000_000 * usd.Dollar
	// millionth is the finest step of a price.
	millionth = usd.Dollar / 1_000_000
)

var priceKeys = strings.Fields("input output cached_input cache_write")

// Prices has the price of each model, by its name.
type Prices map[string]model.Price

// find knows a script by its file's name alone, since a run records the whole path.
func (p Prices) find(name string) *model.Price {
	if price, listed := p[name]; listed {
		return &price
	}
	if provider, file := model.Split(name); provider == model.Script {
		for _, listed := range slices.Sorted(maps.Keys(p)) {
			if provider, other := model.Split(listed); provider == model.Script && baseName(other) == baseName(file) {
				return new(p[listed])
			}
		}
	}
	return nil
}

// allPrices gives the machine's prices, and its ancestors' for any other model.
func (m *Machine) allPrices(c Casting) Prices {
	if len(m.Prices) == 0 {
		return c.Prices
	}
	all := Prices{}
	maps.Copy(all, c.Prices)
	maps.Copy(all, m.Prices)
	return all
}

// PriceFor gives the price of a model that s asks, or nil. A script that is given for the run
// costs what the model that it stands in for would, so a test meets the real budget.
func (m *Machine) PriceFor(s *State, name string, c Casting) *model.Price {
	price := m.allPrices(c).find(name)
	if price != nil || !model.Scripted(c.Model) {
		return price
	}
	c.Model = ""
	if name = m.ModelsFor(s, c)[0]; name == "" {
		return &model.Price{}
	}
	return m.PriceFor(s, name, c)
}

// CheckPrices fails if a run that is given this model, or none, could ask one with no price
// under a budget in dollars.
func (m *Machine) CheckPrices(given string) error {
	member, state, name := m.unpriced(given, false)
	if state == nil {
		return nil
	}
	where := state.Name
	if member != m {
		where += " of " + member.Name
	}
	return fmt.Errorf("budget.usd can't be kept: the state %s may ask %s, which has no price; add `prices: {%[2]q: {input: DOLLARS, output: DOLLARS}}`, for a million tokens", where, name)
}

// AllPriced reports whether every model that the machine or a descendant names has a price.
func (m *Machine) AllPriced() bool {
	_, state, _ := m.unpriced("", true)
	return state == nil
}

// unpriced finds a state of the family that can ask a model with no price, either under a
// budget in dollars or, if anywhere is set, at all.
func (m *Machine) unpriced(given string, anywhere bool) (member *Machine, state *State, name string) {
	if !anywhere && !m.LimitsDollars() || model.Scripted(given) {
		return nil, nil, ""
	}
	names := m.Models(Casting{Model: given})
	for _, member := range m.Family() {
		names = append(names, member.Model...)
	}
	for _, name := range names {
		if member, state := m.asksUnpriced(name, given, anywhere); state != nil && name != "" {
			return member, state, name
		}
	}
	return nil, nil, ""
}

// asksUnpriced searches the machines that can be reached with no price for one model.
func (m *Machine) asksUnpriced(name, given string, limited bool) (*Machine, *State) {
	type place struct {
		m *Machine
		// named is the nearest ancestor that has a model, or else the top.
		named   *Machine
		limited bool
	}
	seen := map[place]bool{}
	for queue := []place{{m, m, limited}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if seen[at] || at.m.Prices.find(name) != nil {
			continue
		}
		seen[at] = true
		casting := at.named.ForChild(Casting{Model: given}, func(name string) string { return name })
		at.limited = at.limited || at.m.Budget.USD.Valid
		if len(at.m.Model) > 0 {
			at.named = at.m
		}
		for _, s := range at.m.Order {
			if at.limited && s.Work == Ask && slices.Contains(at.m.ModelsFor(s, casting), name) {
				return at.m, s
			}
			for _, t := range s.Tools {
				if t.Machine != nil {
					queue = append(queue, place{t.Machine, at.named, at.limited})
				}
			}
		}
	}
	return nil, nil
}

// LimitsDollars reports whether the machine or a descendant has a budget in dollars.
func (m *Machine) LimitsDollars() bool {
	return slices.ContainsFunc(m.Family(), func(member *Machine) bool { return member.Budget.USD.Valid })
}

// checkPrices is for the top of a family that has loaded. A pinned definition is not checked,
// since a child's may rely on its parent's prices.
func (l *loader) checkPrices() error {
	if l.pinned {
		return nil
	}
	if err := l.m.CheckPrices(""); err != nil {
		at := l.root.Get("budget").Get("usd")
		if at == nil {
			at = l.root
		}
		l.Addf(at.Pos, "%v", err)
	}
	return l.Err()
}

func (l *loader) prices(n *node) Prices {
	if !l.isMap(n, "prices") {
		return nil
	}
	prices := Prices{}
	for _, f := range n.Fields {
		// It may be on a server that only a child or a parent declares.
		if provider, name := model.Split(f.Key); provider == "" || name == "" {
			l.Addf(f.Pos, "a price is listed under its model's whole name, such as anthropic/%s", f.Key)
		} else if l.keys(f.Value, "a price", priceKeys) {
			prices[f.Key] = l.price(f.Value)
		}
	}
	return prices
}

func (l *loader) price(n *node) model.Price {
	input := l.dollars(l.need(n, "input", "a price", "3"), "input", millionth).Amount
	price := model.Price{
		Input: input, Output: l.dollars(l.need(n, "output", "a price", "15"), "output", millionth).Amount, CachedInput: input,
		// Anthropic charges a quarter more for input that it adds to its cache.
		CacheWrite: input + (input/millionth+3)/4*millionth,
	}
	if given := l.dollars(n.Get("cached_input"), "cached_input", millionth); given.Valid {
		price.CachedInput = given.Amount
	}
	if price.CachedInput > input {
		l.Addf(n.Pos, "cached_input is above input; check that the two are not swapped")
	}
	if given := l.dollars(n.Get("cache_write"), "cache_write", millionth); given.Valid {
		price.CacheWrite = given.Amount
	}
	return price
}

// dollars reads an amount that is a whole number of steps, each a power of ten.
func (r reader) dollars(n *node, what string, step usd.Amount) usd.Optional {
	if n == nil {
		return usd.Optional{}
	}
	amount, ok := usd.FromNumber(n.Scalar)
	if !ok || amount > maxDollars || amount%step != 0 {
		r.Addf(n.Pos, "%s must be a number of dollars from 0 to %d, in steps of %s, not %s", what, maxDollars/usd.Dollar, step, n.Describe())
		return usd.Optional{}
	}
	return usd.Some(amount)
}

// baseName is the same on every system, as a replay must be.
func baseName(file string) string { return file[strings.LastIndexAny(file, `/\`)+1:] }
