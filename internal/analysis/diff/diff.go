// Package diff says what changed in meaning between two definitions, and whether the
// new one may permit more.
//
// A change permits less only where that can be shown. Any other, as to a key that this
// package has no rule for, may permit more.
package diff

import (
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/analysis/keys"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Permits says which way a change goes.
type Permits string

// The ways.
const (
	More Permits = "more"
	Less Permits = "less"
	Same Permits = "same"
)

var permitsOrder = []Permits{More, Less, Same}

// Change is one difference in meaning.
type Change struct {
	Permits Permits `json:"permits"`
	// Machine names the descendant that it is in, if any.
	Machine string `json:"machine,omitzero"`
	// Kind and Name say where it is, as in the rule large-refund.
	Kind string `json:"kind"`
	Name string `json:"name,omitzero"`
	What string `json:"what"`
	// Old and New are empty where there is nothing to quote.
	Old string `json:"old,omitzero"`
	New string `json:"new,omitzero"`
}

// Report lists the changes, with those that may permit more first.
type Report struct {
	Machine     string   `json:"machine"`
	PermitsMore bool     `json:"permits_more"`
	Changes     []Change `json:"changes"`
}

// Machines compares two machines, and their descendants.
func Machines(was, is *machine.Machine) *Report {
	d := &differ{root: is, limitedDollars: was.LimitsDollars(), done: map[[2]*machine.Machine]bool{}}
	d.family(was, is, "")
	slices.SortStableFunc(d.changes, func(a, b Change) int {
		return slices.Index(permitsOrder, a.Permits) - slices.Index(permitsOrder, b.Permits)
	})
	return &Report{Machine: is.Name, Changes: d.changes, PermitsMore: len(d.changes) > 0 && d.changes[0].Permits == More}
}

type differ struct {
	expr.Comparer
	// root is the new machine at the top.
	root *machine.Machine
	// limitedDollars says that the old one, or a descendant, had a budget in dollars.
	limitedDollars bool
	changes        []Change
	done           map[[2]*machine.Machine]bool
}

// pair is two versions of one machine.
type pair struct {
	*differ
	was, is *machine.Machine
	// child is its name, unless it is the one at the top.
	child string
	// used has the tools that some state of the new machine can put to the gate.
	used map[string]bool
}

// family compares a pair, then the children that its tools of one name lead to.
func (d *differ) family(was, is *machine.Machine, child string) {
	if d.done[[2]*machine.Machine{was, is}] || was.Hash == is.Hash {
		return
	}
	d.done[[2]*machine.Machine{was, is}] = true
	p := &pair{differ: d, was: was, is: is, child: child, used: map[string]bool{}}
	for _, s := range is.Order {
		for _, t := range s.Tools {
			p.used[t.Name] = true
			for _, helper := range t.Helpers() {
				p.used[helper.Name] = true
			}
		}
	}
	before, after := parseDefinition(was), parseDefinition(is)
	p.claims()
	p.paths()
	p.undoPaths()
	p.trust()
	p.rules()
	p.limits()
	p.tools(before.at("tools"), after.at("tools"))
	p.states(before.at("states"), after.at("states"))
	p.top(before, after)
	p.triggers(before.at("triggers"), after.at("triggers"))
	p.unlisted(before, after)
	if child == "" {
		p.exposure()
	}
	for _, name := range allKeys(was.Tools, is.Tools) {
		if a, b := was.Tools[name], is.Tools[name]; p.used[name] && a != nil && a.Machine != nil && b.Machine != nil {
			d.family(a.Machine, b.Machine, b.Machine.Name)
		}
	}
}

// unlisted is the fail-safe for a key, at any depth, that the loader takes and the table
// of keys lacks. Nothing here knows what such a key means, so any change may permit more.
func (p *pair) unlisted(was, is object) {
	a, b := keys.Unlisted(map[string]any(was)), keys.Unlisted(map[string]any(is))
	for _, path := range allKeys(a, b) {
		if path != machine.ChildrenKey { // Each child is compared as a pair of its own.
			p.at("machine", "").text(More, path, quote(a[path]), quote(b[path]))
		}
	}
}

// object is a map of a definition, as written.
type object map[string]any

func parseDefinition(m *machine.Machine) object {
	v, _ := value.Parse(m.Definition) // This can't fail, because the definition was made from a value.
	root, _ := v.(map[string]any)
	return root
}

func (o object) at(key string) object {
	inner, _ := o[key].(map[string]any)
	return inner
}

// allKeys lists the keys of two maps in order, each once.
func allKeys[M ~map[string]V, V any](a, b M) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

func quote(v any) string {
	if v == nil {
		return ""
	}
	return string(value.Canonical(v))
}

func lessIf(less bool) Permits {
	if less {
		return Less
	}
	return More
}
