package core

import (
	"slices"

	"github.com/cockroachdb/apd/v3"
)

// A call for which a limit with `else: wait` has no room stays ready, and is judged
// again at each input of a driver. The run wakes when enough amounts will have left the window,
// and [InputRecheck] tells it of room that was given back.

const noRoomNow = "a limit has no room for the call now"

// roomWait is why a call waits, and until when unless room is given back. Zero is for ever.
type roomWait struct {
	limit, reason string
	total         Total
	until         int64
}

// Opening is the store's answer about when a total will have fallen to Most, which is a decimal.
type Opening struct {
	Total
	Since int64  `json:"since,omitzero"`
	Most  string `json:"most"`
	// Last is the time of the latest share that must leave the window first.
	Last int64 `json:"last"`
}

func recordedOpenings(openings []Opening) func(Total, int64, *apd.Decimal) int64 {
	return func(total Total, since int64, most *apd.Decimal) int64 {
		for _, o := range openings {
			if o.Total == total && o.Since == since && o.Most == DecimalText(most) {
				return o.Last
			}
		}
		return 0
	}
}

// LastToLeave finds the answer of [Facts.LastToLeave] among the times from since to now. used
// gives the total from a time on.
func LastToLeave(since, now int64, most *apd.Decimal, used func(since int64) *apd.Decimal) int64 {
	for since < now {
		if middle := since + (now-since+1)/2; used(middle).Cmp(most) > 0 {
			since = middle
		} else {
			now = middle - 1
		}
	}
	return since
}

// roomAt gives the time at which a charge will fit if nothing more is taken or given back, or zero.
func (s *step) roomAt(c *charge) int64 {
	most := minus(c.Max, c.amount)
	switch {
	case c.Per.ForEver():
		return 0
	case s.countsAlone():
		return c.Per.End(LastToLeave(c.since, s.now, most, func(since int64) *apd.Decimal { return s.used(c.total, since) }))
	}
	// What this step has taken is the last to leave, and is not in the store yet.
	most = minus(most, Reserved(s.Reservations, c.total, s.now))
	if most.Negative || s.facts.LastToLeave == nil {
		return c.Per.End(s.now)
	}
	o := Opening{Total: c.total, Since: c.since, Most: DecimalText(most)}
	i := slices.IndexFunc(s.Input.Openings, func(asked Opening) bool { asked.Last = 0; return asked == o })
	if i < 0 {
		o.Last = s.facts.LastToLeave(c.total, c.since, most)
		i, s.Input.Openings = len(s.Input.Openings), append(s.Input.Openings, o)
	}
	return c.Per.End(min(max(s.Input.Openings[i].Last, c.since), s.now))
}

// mayWaitForRoom reports whether a new call that does not fit yet can wait until it does. An
// outside agent waits for its answer meanwhile, so its call may wait only as long as an attempt
// may take. No time passes in an audit, and a call of `reconcile` starts at once or not at all.
func (s *step) mayWaitForRoom(p *proposal) bool {
	if p.source != fromAgent {
		return p.source != fromReconcile && !s.origin.Audit
	}
	return !s.origin.Audit && !slices.ContainsFunc(p.charges, func(c *charge) bool {
		return c.Waits && !c.observes && !c.fits() && !s.fitsAt(c, s.now+s.visit.state.Timeout.Milliseconds())
	})
}

// awaitRoom has a call wait for a limit, unless it does so already.
func (s *step) awaitRoom(c *call, lacking *charge) {
	if !s.stillAwaits(c, lacking) {
		share := Share{Total: lacking.total, Amount: DecimalText(lacking.amount)}
		s.emit(Event{Kind: EventAwaitRoom, ID: c.id, Name: lacking.Name, Reason: lacking.objection(), Until: s.roomAt(lacking), Shares: []Share{share}})
	}
	if lacking.From != "" {
		s.held(c, c.tool, ForLimit, s.Objector(lacking.Name, lacking.From)+" has no room")
	}
}

// stillAwaits reports whether a call's wait is for that total, and will not end too late.
func (s *step) stillAwaits(c *call, lacking *charge) bool {
	w := c.roomWait
	if w == nil || w.total != lacking.total || passed(w.until, s.now) || (w.until == 0) != lacking.Per.ForEver() {
		return false
	}
	return w.until == 0 || !s.fitsAt(lacking, w.until-1)
}

// fitsAt reports whether a charge will fit at a later time, if nothing more is taken.
func (s *step) fitsAt(c *charge, at int64) bool {
	then := *c
	then.used = s.used(c.total, c.Per.Start(at))
	return then.fits()
}

func (c *call) applyAwaitRoom(e *Event) {
	c.roomWait = &roomWait{limit: e.Name, reason: e.Reason, until: e.Until}
	for _, share := range e.Shares {
		c.roomWait.total = share.Total
	}
}

// endRoomWaitIfDue ends a wait whose time has come while the call is behind something else.
// The run would otherwise be due for ever.
func (s *step) endRoomWaitIfDue(c *call) {
	if c.roomWait != nil && passed(c.roomWait.until, s.now) {
		s.emit(Event{Kind: EventRoom, ID: c.id})
	}
}

// lookForRoom leaves a waiting call to a driver, if it fits now or will fit sooner than was thought.
func (s *step) lookForRoom(c *call) {
	p := c.proposal()
	s.workOutCharges(p, s.history(c), c.shares, nil)
	refused := s.checkLimits(p)
	if refused != nil || p.waitsFor == nil || !s.stillAwaits(c, p.waitsFor) {
		s.emit(Event{Kind: EventRoom, ID: c.id})
	}
}
