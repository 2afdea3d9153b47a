package core

import (
	"iter"
	"slices"
)

// A state may have thousands of calls, most of which are either over or still
// fresh: admitted, with nothing else to say of them. Those in between are live. A
// step looks only at these, and at the fresh ones that can start.

// visitCalls is a visit's calls, in order.
type visitCalls struct {
	calls []*call
	// live holds the positions of the live calls, sorted.
	live []int
	// fresh counts the fresh calls, and freshChildren those of machines among them.
	// None lies before firstFresh.
	fresh, freshChildren, firstFresh int
}

func (v *visitCalls) add(c *call) {
	c.position, v.calls = len(v.calls), append(v.calls, c)
	v.setFresh(c, true)
}

func (v *visitCalls) setFresh(c *call, fresh bool) {
	by := -1
	if fresh {
		by = 1
	}
	c.fresh, v.fresh = fresh, v.fresh+by
	if c.tool.Machine != nil {
		v.freshChildren += by
	}
	for v.firstFresh < len(v.calls) && !v.calls[v.firstFresh].fresh {
		v.firstFresh++
	}
}

// has is false for a call of `reconcile`, and for one that is set aside or carried.
func (v *visitCalls) has(c *call) bool { return c.position < len(v.calls) && v.calls[c.position] == c }

// changed files a call anew, after an event has changed it.
func (v *visitCalls) changed(c *call) {
	if !v.has(c) {
		return
	}
	if c.fresh {
		v.setFresh(c, false)
	}
	over := c.in(phaseSettled) && c.reconciler == nil && c.child == nil
	if i, live := slices.BinarySearch(v.live, c.position); live && over {
		v.live = slices.Delete(v.live, i, i+1)
	} else if !live && !over {
		v.live = slices.Insert(v.live, i, c.position)
	}
}

// open counts the calls that are not over.
func (v *visitCalls) open() int { return v.fresh + len(v.live) }

// remove takes a call out, and moves the later ones up.
func (v *visitCalls) remove(c *call) {
	v.changed(c)
	v.calls = slices.Delete(v.calls, c.position, c.position+1)
	for _, later := range v.calls[c.position:] {
		later.position--
	}
	v.live = slices.DeleteFunc(v.live, func(position int) bool { return position == c.position })
	for i, position := range v.live {
		if position > c.position {
			v.live[i]--
		}
	}
	if v.firstFresh > c.position {
		v.firstFresh--
	}
}

// from gives the first call at or after a position that is live, or if asked, fresh. It may be nil.
func (v *visitCalls) from(position int, orFresh bool) *call {
	next := len(v.calls)
	if i, _ := slices.BinarySearch(v.live, position); i < len(v.live) {
		next = v.live[i]
	}
	for i := max(position, v.firstFresh); orFresh && v.fresh > 0 && i < next; i++ {
		if v.calls[i].fresh {
			return v.calls[i]
		}
	}
	if next == len(v.calls) {
		return nil
	}
	return v.calls[next]
}

// liveCalls yields the live calls in order. None may be changed meanwhile.
func (v *visitCalls) liveCalls() iter.Seq[*call] {
	return func(yield func(*call) bool) {
		for _, position := range v.live {
			if !yield(v.calls[position]) {
				return
			}
		}
	}
}

func (v *visitCalls) anyLive(is func(*call) bool) bool {
	return slices.ContainsFunc(v.live, func(position int) bool { return is(v.calls[position]) })
}
