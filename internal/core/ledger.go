package core

import (
	"slices"
	"time"
)

// ledger holds every call that the run has admitted, and keeps the list that expressions
// read as `calls`. That list has the calls that have started, in the order in which they
// did, and then those that have yet to. A call that will never run is not in it.
type ledger struct {
	byID map[string]*call
	// listed are the calls of `calls`, and entries is what expressions see of each.
	listed  []*call
	entries []any
	// started is how many of them have started.
	started int
	// settled is how many at the start are known to be settled.
	settled int
}

// settledStart gives the first entries, which will neither change nor move.
func (l *ledger) settledStart() []any {
	for l.settled < l.started && l.listed[l.settled].in(phaseSettled) {
		l.settled++
	}
	return l.entries[:l.settled]
}

// newEntry gives what expressions see of a call that is admitted now.
func (r *Run) newEntry(tool string, args map[string]any) map[string]any {
	entry := map[string]any{"tool": tool, "args": args, "status": string(Pending), "result": nil}
	r.stamp(entry, r.now)
	return entry
}

// stamp gives an entry the time at which its call was admitted.
func (r *Run) stamp(entry map[string]any, at int64) {
	if !r.semantics.FirstLanguage() {
		entry["at"] = time.UnixMilli(at).UTC()
	}
}

// list adds a call to the end of `calls`.
func (l *ledger) list(c *call, entry map[string]any) {
	c.index, c.entry = len(l.listed), entry
	l.listed, l.entries = append(l.listed, c), append(l.entries, c.entry)
}

// unlist takes a call that never ran out of `calls`.
func (l *ledger) unlist(c *call) {
	if c.index < l.started {
		l.started--
	}
	last := len(l.listed) - 1
	l.move(c, last)
	l.listed, l.entries, c.entry = l.listed[:last], l.entries[:last], nil
}

// markStarted puts a call after those that started before it, unless it is among them.
func (l *ledger) markStarted(c *call) {
	if c.entry != nil && c.index >= l.started {
		l.move(c, l.started)
		l.started++
	}
}

// move gives a call another index, and shifts the calls between.
func (l *ledger) move(c *call, to int) {
	put := func(c *call, index int) { c.index, l.listed[index], l.entries[index] = index, c, c.entry }
	for i := c.index; i < to; i++ {
		put(l.listed[i+1], i)
	}
	for i := c.index; i > to; i-- {
		put(l.listed[i-1], i)
	}
	put(c, to)
}

// history gives the calls that the rules of c see when it is about to start: all others
// that have started. c is nil for a call that is not yet in the ledger.
func (r *Run) history(c *call) []any {
	l, listed := &r.ledger, c != nil && c.entry != nil
	switch {
	case r.semantics.AdmissionOrder() && listed:
		return slices.Clip(l.entries[:c.index])
	case r.semantics.AdmissionOrder():
		return slices.Clip(l.entries)
	case listed && c.index < l.started:
		return slices.Concat(l.entries[:c.index], l.entries[c.index+1:l.started])
	}
	return slices.Clip(l.entries[:l.started])
}

// openCall gives the call with that id, or nil if there is none or it is settled.
func (r *Run) openCall(id string) *call {
	if c := r.ledger.byID[id]; c != nil && !c.in(phaseSettled) {
		return c
	}
	return nil
}
