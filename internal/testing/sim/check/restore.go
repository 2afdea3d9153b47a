package check

import (
	"maps"
	"slices"
)

// write is one write of a family.
type write struct {
	original *run
	machine  string
	proposal
}

func writeOf(call *call) write {
	return write{call.run.original, call.run.machine.Name, proposal{call.tool, *call.args}}
}

// Copy notes what the store holds, as a copy of it is taken. Once that has been put back,
// putBack makes the checker forget the later records, and with them the `once` keys that they
// took. What the world did stays done.
func (c *Checker) Copy() (putBack func()) {
	clock, started, runs, calls := c.clock, slices.Clone(c.started), maps.Clone(c.runs), maps.Clone(c.calls)
	var undo []func()
	for _, r := range started {
		tickets := maps.Clone(r.tickets)
		undo = append(undo, keep(r), func() { r.tickets = tickets })
		for _, q := range r.requests {
			undo = append(undo, keep(q))
		}
	}
	for call := range c.allCalls {
		attempts := slices.Clone(call.attempts)
		undo = append(undo, keep(&call.progress), func() { call.attempts = attempts })
	}
	return func() {
		for call := range c.allCalls {
			for _, a := range call.attempts {
				if a.tookEffect && a.clock > clock {
					call.lostWrite, c.lostWrites[writeOf(call)] = true, true
					c.Reached["restore lost a write"]++
				}
				if a.child != nil && runs[a.child.id] == nil {
					a.child, a.ran = nil, false
				}
			}
		}
		for _, restore := range undo {
			restore()
		}
		c.started, c.runs, c.calls, c.unreviewed = started, runs, calls, c.clock > clock
	}
}

// keep gives a function that sets a variable back to the value that it has now.
func keep[T any](variable *T) (restore func()) {
	value := *variable
	return func() { *variable = value }
}

// HasLostWrites reports whether a run's family has made a write that the store does not hold.
func (c *Checker) HasLostWrites(id string) bool {
	for lost := range c.lostWrites {
		if lost.original == c.runs[id].original {
			return true
		}
	}
	return false
}

// RestoreAccepted records that an operator has let a restored store drive runs again.
func (c *Checker) RestoreAccepted() { c.unreviewed = false }

func (c *Checker) checkNotLost(call *call) {
	if c.lostWrites[writeOf(call)] {
		c.Failf(Recovered, "%s made a write again that the store had lost in a restore", call.id)
	}
}
