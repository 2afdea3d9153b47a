package core

import (
	"time"

	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A server may turn a request away for now: with 429, or with 401 for a token that has
// expired. If that is proof that nothing was done, the call is deferred. It passes the gate
// again later, and has used neither one of its attempts, nor its approval, nor its place in the
// budget of calls. A call is also deferred while a 429 to any other call of its tool is waited out.

const (
	// maxThrottles is how many 429s one call waits out. A further one is an ordinary failure.
	maxThrottles = 8
	// firstSpread is the span over which waiting calls start again. It doubles with each 429
	// that a call gets, so that a crowd thins out.
	firstSpread = 100 * time.Millisecond
)

// deferral is how a call has been deferred so far.
type deferral struct {
	throttles int
	// renewed says that its latest answer refused its token.
	renewed bool
	// until is when the latest deferral ends.
	until int64
}

func (c *call) deferred(now int64) bool { return c.in(phaseReady) && c.deferral.until > now }

// DeferredUntil is when the first of the run's deferred calls goes again, or zero. The run waits
// meanwhile, so it needs no driver and spends none of its time.
func (r *Run) DeferredUntil() (until int64) {
	if r.end != nil || r.visit == nil {
		return 0
	}
	for c := range r.visit.liveCalls() {
		if c.deferred(r.drivenAt) {
			until = sooner(until, c.deferral.until)
		}
	}
	return until
}

// deferredAfter defers a call for the result of its attempt, if that may be done.
func (s *step) deferredAfter(c *call, v verdict, r *tool.Result) bool {
	didNothing := v.status == Failed || v.status == Unknown && c.tool.Effect == machine.Read
	if !didNothing || !c.in(phaseRunning) || s.cancelling {
		return false
	}
	e := Event{Kind: EventDefer, ID: c.id, Error: v.problem, Until: s.afterThrottle(c, c.tool, r)}
	// The back end renews a read's token itself.
	staleToken := r.Status == unauthorized && c.tool.HTTP != nil && c.tool.HTTP.Auth != nil && c.tool.Effect != machine.Read
	if e.Until == 0 && (!staleToken || c.deferral.renewed) {
		return false
	}
	s.emit(e)
	return true
}

// afterThrottle says when to send again a request of t that was made for a call, or zero if its
// result is no 429 or is not to be waited out. MCP servers and outside agents pace themselves.
func (s *step) afterThrottle(c *call, t *machine.Tool, r *tool.Result) int64 {
	if r.Throttle() == 0 || t.MCP != nil || t.External || c.deferral.throttles >= maxThrottles || s.semantics.AssumesNothingDone() {
		return 0
	}
	return s.spreadAfter(c, s.now+r.Throttle().Milliseconds())
}

// deferredByOthers defers a call whose tool has lately answered 429, in any run.
func (s *step) deferredByOthers(c *call) bool {
	if c.tool.HTTP == nil || s.visit.state.Work == machine.Approve {
		return false
	}
	until := s.throttledUntil(c.tool)
	if until != 0 {
		until = s.spreadAfter(c, until)
	}
	if until != 0 {
		s.emit(Event{Kind: EventDefer, ID: c.id, Until: until})
	}
	return until != 0
}

// throttledUntil asks about each tool once in a step, and gives zero if it may be called now.
func (s *step) throttledUntil(t *machine.Tool) int64 {
	if s.facts.ThrottledUntil == nil || s.throttlesAsked[t] {
		return s.Input.Throttled[t.Name]
	}
	if s.throttlesAsked == nil {
		s.throttlesAsked = map[*machine.Tool]bool{}
	}
	s.throttlesAsked[t] = true
	if until := s.facts.ThrottledUntil(t); until > s.now {
		if s.Input.Throttled == nil {
			s.Input.Throttled = map[string]int64{}
		}
		s.Input.Throttled[t.Name] = until
	}
	return s.Input.Throttled[t.Name]
}

// spreadAfter picks a time soon after earliest, or zero if that is further off than all the
// time that the run has left. The core has no randomness, so it scrambles the clock.
func (s *step) spreadAfter(c *call, earliest int64) int64 {
	const goldenRatio = 0x9E3779B97F4A7C15
	scrambled := int64(uint64(s.now+int64(c.position)) * goldenRatio >> 32)
	at := earliest + scrambled%(firstSpread.Milliseconds()<<c.deferral.throttles)
	if at-s.now >= s.timeLeft() {
		return 0
	}
	return at
}

// applyDefer gives back what the attempt took, if the event follows one.
func (r *Run) applyDefer(c *call, in *Input, e *Event) {
	c.attempt.stop(e)
	c.deferral.until = e.Until
	if e.Error == "" || in.Result == nil {
		return
	}
	c.deferral.note(in.Result)
	r.spent.ToolCalls--
	if c.request != nil && c.tool.Effect == machine.Write {
		c.request.used = false // So it can still expire, or be withdrawn.
	}
}

func (d *deferral) note(r *tool.Result) {
	d.renewed = r.Status == unauthorized
	if r.Throttle() > 0 {
		d.throttles++
	}
}

// unauthorized is the HTTP status for a token that is not taken.
const unauthorized = 401
