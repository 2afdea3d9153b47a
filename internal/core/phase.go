package core

import "fmt"

// phase is how far a call has come. The values are bits, so that several make a set.
type phase uint8

const (
	// phaseReady is a call that starts when its turn comes and any backoff is over.
	phaseReady phase = 1 << iota
	// phaseAsking is a call that waits for people to approve it.
	phaseAsking
	// phaseSetAside is an outside agent's call that needed approval. It never runs: its
	// request stands for the agent's next identical call.
	phaseSetAside
	// phaseRunning is a call with an attempt in flight.
	phaseRunning
	// phaseChildWaits is a call whose child has no driver, because it waits for something.
	phaseChildWaits
	// phaseUnknown is a call that may have taken effect. The run waits to learn whether it did.
	phaseUnknown
	// phaseSettled is a call that is over.
	phaseSettled

	// inState holds the phases of a call that its state has to wait for.
	inState = phaseReady | phaseAsking | phaseRunning | phaseChildWaits | phaseUnknown
)

// transitions gives, for each event about a call, the phases in which it can occur and the
// phase that it leads to. An event with no `to` leaves the phase as it is.
var transitions = map[EventKind]struct{ from, to phase }{
	EventRequest:       {phaseReady | phaseSetAside, phaseAsking}, // but a call stays set aside
	EventAmend:         {from: phaseReady | phaseAsking | phaseSetAside},
	EventUse:           {from: phaseReady},
	EventSetAside:      {phaseAsking, phaseSetAside},
	EventCarry:         {from: phaseRunning | phaseUnknown},
	EventTakeKey:       {from: phaseReady},
	EventAwaitRoom:     {from: phaseReady},
	EventRoom:          {from: phaseReady},
	EventDispatch:      {phaseReady, phaseRunning},
	EventRetry:         {inState, phaseReady},
	EventDefer:         {phaseReady | phaseRunning, phaseReady},
	EventLost:          {phaseRunning, phaseReady}, // but see [call.follow]
	EventChildWaits:    {phaseRunning, phaseChildWaits},
	EventChildReady:    {from: phaseRunning | phaseChildWaits},
	EventChildResumed:  {phaseChildWaits, phaseRunning},
	EventUnknown:       {inState, phaseUnknown},
	EventReconcile:     {from: phaseUnknown},
	EventNotReconciled: {from: phaseUnknown},
	EventAttest:        {from: phaseUnknown},
	EventSettle:        {inState | phaseSetAside, phaseSettled},
}

// in reports whether the call is in one of a set of phases.
func (c *call) in(phases phase) bool { return c.phase&phases != 0 }

// follow moves a call to the phase that an event leads to.
func (c *call) follow(kind EventKind) error {
	t, known := transitions[kind]
	switch {
	case !known:
		return fmt.Errorf("an event of kind %q is not known", kind)
	case !c.in(t.from):
		return fmt.Errorf("the call %q is in no phase for an event of kind %q", c.id, kind)
	case kind == EventLost && c.child != nil: // the same child goes on under the next driver
		c.enter(phaseChildWaits)
	case kind == EventRequest && c.in(phaseSetAside):
	case t.to != 0:
		c.enter(t.to)
	}
	return nil
}

// followRequest moves a call between asking and ready, after its request has gained or
// lost a vote, or has been taken away.
func (c *call) followRequest() {
	switch {
	case !c.in(phaseReady | phaseAsking):
	case c.request != nil && !c.request.granted():
		c.roomWait = nil // It is judged again once people have approved it.
		c.enter(phaseAsking)
	default:
		c.enter(phaseReady)
	}
}

// enter sets the phase, and the status that expressions see in `calls`.
func (c *call) enter(p phase) {
	c.phase = p
	switch {
	case c.entry == nil, p == phaseSettled: // the event that settles it gives the status
	case c.in(phaseRunning | phaseChildWaits):
		c.entry["status"] = string(Running)
	case p == phaseUnknown:
		c.entry["status"] = string(Unknown)
	default:
		c.entry["status"] = string(Pending)
	}
}
