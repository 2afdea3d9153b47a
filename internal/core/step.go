package core

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A record that has grown past either of these is closed at the next state, so
// that a loop with no effects can be stopped and its records stay readable.
const (
	recordStates = 256
	recordBytes  = 16 << 20
)

// ErrEnded refuses an input to a run that has ended.
var ErrEnded = errors.New("the run has ended")

// Entry is the payload of one record.
type Entry struct {
	Input  Input   `json:"input"`
	Events []Event `json:"events"`
}

// Kinds lists the kind of the input, then each kind of event once.
func (e *Entry) Kinds() []string {
	kinds := append(make([]string, 0, 6), string(e.Input.Kind))
	for i := range e.Events {
		if kind := string(e.Events[i].Kind); !slices.Contains(kinds[1:], kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// Decision is what one input yields. With no events, nothing has changed and
// there is nothing to commit.
type Decision struct {
	Entry
	// Claim and Unclaim must commit with the record.
	Claim, Unclaim []Claim
	// Effects are due once the record is durable, and not before.
	Effects []Effect
}

// Effect is one request to a model, or one attempt at a call.
type Effect struct {
	Timeout time.Duration

	State   *machine.State
	Request *model.Request

	ID      string
	Attempt int
	Tool    *machine.Tool
	Args    map[string]any
	// Allowance is a child's, which is to be started or taken up again.
	Allowance *machine.Budget
}

// step is one decision in the making.
type step struct {
	*Run
	Decision
	held func(Claim) bool
	// answers are those that held has given.
	answers map[Claim]bool
	// touched holds each claim that this step took or dropped, in order, and
	// before says whether the run had it at first.
	touched []Claim
	before  map[Claim]bool

	states, bytes int
	paused        bool
	// queued are the tools of the calls that wait for children to end. Later calls
	// of these wait behind them.
	queued []*machine.Tool
}

// Step decides on one input, and changes the run to match. held says whether
// another run holds a claim. After an error the run is as it was.
func (r *Run) Step(in Input, held func(Claim) bool) (*Decision, error) {
	if err := r.accepts(&in); err != nil {
		return nil, err
	}
	in.Taken = nil
	s := &step{Run: r, held: held}
	s.Input = in
	now, clock, metered, spent := r.now, r.clock, r.metered, r.spent
	restless, busy := r.restless, r.busy()
	r.take(&in)
	s.react()
	if in.Kind.fromDriver() {
		s.advance()
		if in.Kind == Proposed && restless && s.paused && len(s.Events) == 1 {
			// An agent that asks again and again must not record a pause each time.
			s.Events = nil
		} else if len(s.Events) == 0 && (restless || busy && (in.Kind == Resumed || !r.busy())) {
			// A backoff can end while its call must still wait behind another.
			s.emit(Event{Kind: Wake})
		}
	} else if r.cancelling {
		s.windDown()
	}
	if len(s.Events) == 0 {
		r.now, r.clock, r.metered, r.spent = now, clock, metered, spent
	}
	for _, claim := range s.touched {
		if has := r.claims[claim]; has && !s.before[claim] {
			s.Claim = append(s.Claim, claim)
		} else if !has && s.before[claim] {
			s.Unclaim = append(s.Unclaim, claim)
		}
	}
	return &s.Decision, nil
}

func (s *step) react() {
	switch in := &s.Input; in.Kind {
	case Started:
		s.goTo(s.m.Start, "start")
	case Resumed:
		s.recover()
	case Replied:
		s.replied(in.Reply)
	case Proposed:
		s.proposed(in)
	case Observed:
		s.observed(in)
	case Returned, Reported:
		s.returned(in)
	case Approved, Rejected:
		s.decided(in)
	case Resolved:
		s.resolved(in)
	case Signalled:
		s.emit(Event{Kind: Receive, Name: in.Name})
	case Cancelled:
		s.cancel()
	case Forked:
		s.fork()
	case Stirred:
		s.stirred(in)
	case Ticked:
	}
}

// advance does all that can be done now. It looks only at how the run stands, so
// it may be called after any input.
func (s *step) advance() {
	for s.end == nil {
		s.expire()
		v := s.visit
		switch {
		case s.cancelling:
			s.windDown()
		case !v.begun && (s.states > recordStates || s.bytes > recordBytes || s.Input.Pause && v.state.Works() && !s.listening()):
			s.pause()
		default:
			s.work(v)
		}
		if s.visit == v {
			return
		}
	}
}

func (s *step) work(v *visit) {
	switch v.state.Work {
	case machine.NoWork:
		s.leave(v.state)
	case machine.End:
		s.conclude(v.state)
	case machine.Ask:
		s.ask(v)
	case machine.Wait:
		s.wait(v)
	case machine.Listen:
		s.listen(v)
	case machine.Act, machine.Call, machine.Parallel, machine.Approve, machine.Handoff:
		s.call(v)
	}
}

func (s *step) pause() {
	if !s.paused {
		s.paused = true
		s.emit(Event{Kind: Pause})
	}
}

func (s *step) emit(e Event) {
	if c := s.slot(e.ID); c != nil && c.claimed && e.Kind == Settle {
		s.touch(*c.claim)
	}
	// Events are large, so each is applied where it will lie. A step from one call to the
	// next has six, and from one request to the next, four.
	if s.Events == nil && s.Input.Kind == Returned {
		s.Events = make([]Event, 0, 6)
	} else if s.Events == nil {
		s.Events = make([]Event, 0, 4)
	}
	s.Events = append(s.Events, e)
	if err := s.apply(&s.Input, &s.Events[len(s.Events)-1]); err != nil {
		panic(fmt.Sprintf("core: decided on what can't be applied: %v", err))
	}
	if e.Value != nil || e.Args != nil {
		size, _ := value.Measure([]any{e.Value, e.Args})
		s.bytes += size
	}
}

// touch notes a claim that is about to be taken or dropped.
func (s *step) touch(claim Claim) {
	if _, seen := s.before[claim]; seen {
		return
	}
	if s.before == nil {
		s.before = map[Claim]bool{}
	}
	s.before[claim], s.touched = s.claims[claim], append(s.touched, claim)
}
