package check

import (
	"slices"

	"github.com/pawl/pawl/internal/testing/sim/plan"
)

// order is what an operator did, with the clocks at which it began and returned. It binds for sure
// from its return until an order that lifts it begins.
type order struct {
	plan.Order
	began, returned int
	hasReturned     bool
}

// OrderBegan records that an operator has begun a change. The one before has returned.
func (c *Checker) OrderBegan(o plan.Order) {
	c.orders = append(c.orders, order{Order: o, began: c.clock})
}

// OrderReturned records that the latest change has been acknowledged.
func (c *Checker) OrderReturned() {
	o := &c.orders[len(c.orders)-1]
	o.returned, o.hasReturned = c.clock, true
}

// ordersAt lists those that bound all through the deciding of the record at a position.
func (c *Checker) ordersAt(at position) (binding []order) {
	for i, o := range c.orders {
		lifted := slices.ContainsFunc(c.orders[i+1:], func(later order) bool { return later.Lifts(o.Order) && later.began < at.clock })
		if o.hasReturned && o.returned < at.previous && !lifted {
			binding = append(binding, o)
		}
	}
	return binding
}

// checkUnpaused checks a dispatch as it is stored.
func (c *Checker) checkUnpaused(call *call) {
	r := call.run
	for _, o := range c.ordersAt(r.position) {
		within := o.Machine == "" || slices.ContainsFunc(c.family[:r.depth+1], func(m plan.Machine) bool { return m.Name == o.Machine })
		covered := o.Tool == call.tool || o.Tool == "" && call.effect() != plan.Read
		if o.Action == plan.Pause && within && covered && !r.inheriting {
			c.Failf(Gated, "%s was dispatched after a pause had returned", call.id)
		}
	}
}

// checkOutsideRules checks an attempt by the rules of the policy and of an edit. It gives those
// that ask for people.
func (c *Checker) checkOutsideRules(call *call, a *attempt) (needs []plan.Rule) {
	for _, o := range c.ordersAt(a.position) {
		if o.Rule.Tool != call.tool || o.Action == plan.Edit && o.Machine != call.run.machine.Name {
			continue
		}
		c.checkRule(call, a, o.Rule)
		if o.Rule.Count > 0 && objectsTo(o.Rule, call.args) {
			needs = append(needs, o.Rule)
			c.checkAskedUnder(o, call, a)
			c.Reached["approval under a new rule"]++
		}
	}
	return needs
}

// checkAskedUnder checks that people were not asked before an order's rule existed. They would
// then have approved for another rule of the same name.
func (c *Checker) checkAskedUnder(o order, call *call, a *attempt) {
	q := call.run.request(a.request)
	if q != nil && !slices.ContainsFunc(c.orders, func(other order) bool {
		return other.Action == o.Action && other.Policy() == o.Policy() && other.began <= q.clock
	}) {
		c.Failf(Approved, "%s ran on the approval %s, which was asked for before its rule came into force", call.id, q.id)
	}
}
