package core

import (
	"slices"

	"github.com/cockroachdb/apd/v3"
)

// A waiting call can depend on other runs: it wants a `once` key that is still free, or room in
// a limit. Whoever takes that key or gives room back sends the run an [InputRecheck].

// Want is what a waiting call needs of the store: a key in its plain form, or else a total.
type Want struct {
	Key   OnceKey `json:"key,omitzero"`
	Total Total   `json:"total,omitzero"`
}

// Wants gives the set of what the run's own waiting calls need.
func (r *Run) Wants() (wants map[Want]bool) {
	if r.end != nil || r.visit == nil || r.inheriting || r.origin.Dry {
		return nil
	}
	note := func(c *call) {
		var w Want
		switch {
		case c.wantsOnceKey():
			w.Key = c.onceIdentity
		case c.roomWait != nil:
			w.Total = c.roomWait.total
		default:
			return
		}
		if wants == nil {
			wants = map[Want]bool{}
		}
		wants[w] = true
	}
	for _, c := range r.setAside {
		note(c)
	}
	for c := range r.visit.liveCalls() {
		note(c)
	}
	return wants
}

// Changed lists the `once` keys that a decision takes, and the totals that it lowers.
func (d *Decision) Changed() (changed []Want) {
	for _, key := range d.TakeKeys {
		if key.Family == "" {
			changed = append(changed, Want{Key: key.Plain()})
		}
	}
	for _, r := range d.Reservations {
		if w := (Want{Total: r.Total}); r.Amount.Negative && !slices.Contains(changed, w) && Reserved(d.Reservations, r.Total, 0).Negative {
			changed = append(changed, w)
		}
	}
	return changed
}

// Awaited gives a total from a time on, as the decision leaves it, if the decision has a call
// wait for room in it. Otherwise used is nil.
func (d *Decision) Awaited(total Total) (since int64, used *apd.Decimal) {
	if !slices.ContainsFunc(d.Events, func(e Event) bool { return e.Kind == EventAwaitRoom && e.Shares[0].Total == total }) {
		return 0, nil
	}
	// The first question about a total is about its present window.
	u := d.Input.Totals[slices.IndexFunc(d.Input.Totals, func(u Usage) bool { return u.Total == total })]
	return u.Since, plus(decimalOf(u.Used), Reserved(d.Reservations, total, u.Since))
}

// wantsOnceKey reports whether the call waits for people, and has yet to take its key.
func (c *call) wantsOnceKey() bool {
	return c.in(phaseAsking|phaseSetAside) && c.onceKey != nil && !c.holds(*c.onceKey)
}

// recheck withdraws the requests whose keys have been taken, and ends the waits of calls that have room.
// It leaves a run that is held to a driver, which alone asks what is in force.
func (s *step) recheck() {
	if s.inheriting || s.cancelling || s.isBlocked() {
		return
	}
	for _, c := range slices.AppendSeq(slices.Clone(s.setAside), s.visit.liveCalls()) {
		if c.wantsOnceKey() && s.keyHeld(*c.onceKey) {
			s.passes(c, repeated(c.onceKey))
		} else if c.roomWait != nil {
			//plant:sim room-given-back-wakes-nobody skip
			s.lookForRoom(c)
		}
	}
	if s.Held() != "" && !s.needsTick {
		s.pause()
	}
}
