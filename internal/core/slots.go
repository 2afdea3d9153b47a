package core

import (
	"iter"
	"slices"

	"github.com/pawl/pawl/internal/lang/machine"
)

// A state may have thousands of calls, most of which are either over or still
// fresh: admitted, with nothing else to say of them. Those in between are live. A
// step looks only at these, and at the fresh ones that can start.

// lineup is a visit's calls, in order.
type lineup struct {
	slots []*call
	// live holds the places of the live calls, and dropped of those that were taken
	// out of `calls`. Both are sorted.
	live, dropped []int
	// fresh counts the fresh calls, and freshChildren those of machines among them.
	// None lies before firstFresh.
	fresh, freshChildren, firstFresh int
}

func (l *lineup) add(c *call) {
	c.place, l.slots = len(l.slots), append(l.slots, c)
	l.setFresh(c, true)
}

func (l *lineup) setFresh(c *call, fresh bool) {
	by := -1
	if c.fresh = fresh; fresh {
		by = 1
	}
	if l.fresh += by; c.tool.Machine != nil {
		l.freshChildren += by
	}
	for l.firstFresh < len(l.slots) && !l.slots[l.firstFresh].fresh {
		l.firstFresh++
	}
}

// has is false for a probe, and for a call that is shelved.
func (l *lineup) has(c *call) bool { return c.place < len(l.slots) && l.slots[c.place] == c }

// changed files a call anew, after an event has changed it.
func (l *lineup) changed(c *call) {
	if !l.has(c) {
		return
	}
	if c.fresh {
		l.setFresh(c, false)
	}
	over := c.settled != nil && c.probe == nil && c.child == nil
	if i, live := slices.BinarySearch(l.live, c.place); live && over {
		l.live = slices.Delete(l.live, i, i+1)
	} else if !live && !over {
		l.live = slices.Insert(l.live, i, c.place)
	}
}

// pop takes out the last call.
func (l *lineup) pop() {
	last := len(l.slots) - 1
	l.changed(l.slots[last])
	l.slots, l.firstFresh = l.slots[:last], min(l.firstFresh, last)
	l.live = slices.DeleteFunc(l.live, func(place int) bool { return place == last })
}

// from gives the first call at or after a place that is live, or if asked, fresh. It may be nil.
func (l *lineup) from(place int, orFresh bool) *call {
	next := len(l.slots)
	if i, _ := slices.BinarySearch(l.live, place); i < len(l.live) {
		next = l.live[i]
	}
	for i := max(place, l.firstFresh); orFresh && l.fresh > 0 && i < next; i++ {
		if l.slots[i].fresh {
			return l.slots[i]
		}
	}
	if next == len(l.slots) {
		return nil
	}
	return l.slots[next]
}

// liveCalls yields the live calls in order. None may be changed meanwhile.
func (l *lineup) liveCalls() iter.Seq[*call] {
	return func(yield func(*call) bool) {
		for _, place := range l.live {
			if !yield(l.slots[place]) {
				return
			}
		}
	}
}

func (l *lineup) anyLive(is func(*call) bool) bool {
	return slices.ContainsFunc(l.live, func(place int) bool { return is(l.slots[place]) })
}

// history gives the calls admitted before c.
func (r *Run) history(c *call) []any {
	v := r.visit
	place := len(v.slots)
	if v.state.Work == machine.Approve { // its call has no entry
		place = 0
	} else if v.has(c) {
		place = c.place
	}
	dropped, _ := slices.BinarySearch(v.dropped, place)
	return slices.Clip(r.calls[:v.base+place-dropped])
}

// strike takes a call that never ran out of `calls`.
func (r *Run) strike(c *call) {
	at := len(r.history(c))
	r.calls, c.entry = slices.Delete(r.calls, at, at+1), nil
	if v := r.visit; v.has(c) {
		i, _ := slices.BinarySearch(v.dropped, c.place)
		v.dropped = slices.Insert(v.dropped, i, c.place)
	}
}
