package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A fork begins by deciding on another run's inputs again. None of the effects of
// those records is performed, and none of their keys is taken. The input
// [InputFork] ends that, and from there it is a run like any other.

// Fork says where a run's first records came from.
type Fork struct {
	Run string `json:"run"`
	// Head is the hash of that run's last record at the time.
	Head value.Digest `json:"head"`
	// Key begins the ids of that run's calls.
	Key string `json:"key,omitzero"`
}

// Inheriting reports whether the run is a fork that is still taking in its past.
func (r *Run) Inheriting() bool { return r.inheriting }

// InDoubtIn names the fork's open writes that its source has begun too, and whose outcome the
// source does not know.
func (r *Run) InDoubtIn(source *Run) (ids []string) {
	if r.visit == nil {
		return nil
	}
	for c := range r.visit.liveCalls() {
		theirs := source.ledger.byID[r.idInSource(c)]
		if theirs != nil && theirs.same(c.tool, c.args) && theirs.mayHaveWritten() && (theirs.in(inState) || theirs.settled.Status == Unknown) {
			ids = append(ids, c.id)
		}
	}
	return ids
}

func (r *Run) idInSource(c *call) string {
	return strings.Replace(c.id, r.origin.Key, r.origin.Fork.Key, 1)
}

func (s *step) fork(in *Input) {
	for _, c := range s.heldCalls() {
		if c.reconciler != nil {
			s.emit(Event{Kind: EventLost, ID: c.reconciler.id})
		}
		switch {
		case slices.Contains(in.InDoubt, c.id) && c.in(phaseRunning):
			s.emit(Event{Kind: EventUnknown, ID: c.id, Error: "the run that was forked began this call, and does not know how it ended"})
		case c.withAgent():
			s.emit(Event{Kind: EventSettle, ID: c.id, Outcome: machine.Failed, Status: Failed, Error: "its agent reports to the run that was forked"})
		}
	}
	s.Reservations = nil // The shares of the calls so far are the source's.
	s.emit(Event{Kind: EventDetach})
}

// detach takes back what the fork only seemed to have started, and every approval
// and key that an open call seemed to hold.
func (r *Run) detach(in *Input) {
	r.inheriting, r.grants, r.setAside, r.tickets = false, nil, nil, nil
	origin := *r.origin
	origin.Model, r.origin = cmp.Or(in.Name, origin.Model), &origin
	// A live fork is another run, which no observing process has started.
	origin.Observe = origin.Observe && origin.Dry
	r.releaseAll()
	// The source holds the keys of these in the store. The fork counts them as its own, so
	// that a further identical write is a new one.
	for _, c := range r.ledger.listed {
		c.inherited = c.in(phaseSettled) || c.mayHaveRun
		if c.in(phaseSettled) && c.mayHaveWritten() {
			r.takeWriteKey(c)
		}
	}
	v := r.visit
	if v.asking {
		v.asking = false
		v.attempt.number--
		r.spent.ModelCalls--
	}
	for _, c := range r.heldCalls() {
		if !c.in(phaseSettled) {
			r.detachCall(c)
		}
	}
	if v.state.Work == machine.Approve {
		v.deadline = r.after(v.state.Timeout)
	}
}

func (r *Run) detachCall(c *call) {
	if c.in(phaseRunning | phaseChildWaits) {
		c.enter(phaseReady)
		c.attempt.number--
		r.spent.ToolCalls--
	}
	if c.child != nil {
		*budgetPart(&r.spent, r.childLimit())--
	}
	r.freeKeys(c)
	c.request, c.child, c.shares, c.roomWait = nil, nil, nil, nil
	c.followRequest()
	// What `reconcile` can find out was done under the source's id for the call.
	if from := r.origin.Fork; c.mayHaveRun && from != nil && from.Key != "" {
		if c.doubt == nil {
			c.doubt = &doubt{}
		}
		c.doubt.inheritedID, c.doubt.statements = r.idInSource(c), nil
	}
}
