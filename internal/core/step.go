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
	// TakeKeys and Unclaim must commit with the record.
	TakeKeys, FreeKeys []OnceKey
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
	held func(OnceKey) bool
	// answers are those that held has given.
	answers map[OnceKey]bool
	// touched holds each claim that this step took or dropped, in order, and
	// before says whether the run had it at first.
	touched []OnceKey
	before  map[OnceKey]bool

	states, bytes int
	paused        bool
	// queued are the tools of the calls that wait for children to end. Later calls
	// of these wait behind them.
	queued []*machine.Tool
}

// Step decides on one input, and changes the run to match. held says whether
// another run holds a claim. After an error the run is as it was.
func (r *Run) Step(in Input, held func(OnceKey) bool) (*Decision, error) {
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
		if in.Kind == InputPropose && restless && s.paused && len(s.Events) == 1 {
			// An agent that asks again and again must not record a pause each time.
			s.Events = nil
		} else if len(s.Events) == 0 && (restless || busy && (in.Kind == InputResume || !r.busy())) {
			// A backoff can end while its call must still wait behind another.
			s.emit(Event{Kind: EventWake})
		}
	} else if r.cancelling {
		s.windDown()
	}
	if len(s.Events) == 0 {
		r.now, r.clock, r.metered, r.spent = now, clock, metered, spent
	}
	for _, claim := range s.touched {
		if has := r.claims[claim]; has && !s.before[claim] {
			s.TakeKeys = append(s.TakeKeys, claim)
		} else if !has && s.before[claim] {
			s.FreeKeys = append(s.FreeKeys, claim)
		}
	}
	return &s.Decision, nil
}

func (s *step) react() {
	switch in := &s.Input; in.Kind {
	case InputStart:
		s.goTo(s.m.Start, "start")
	case InputResume:
		s.recover()
	case InputReply:
		s.replied(in.Reply)
	case InputPropose:
		s.proposed(in)
	case InputObserve:
		s.observed(in)
	case InputResult, InputReport:
		s.returned(in)
	case InputApprove, InputReject:
		s.decided(in)
	case InputResolve:
		s.resolved(in)
	case InputSignal:
		s.emit(Event{Kind: EventReceive, Name: in.Name})
	case InputCancel:
		s.cancel()
	case InputFork:
		s.fork()
	case InputChildReady:
		s.stirred(in)
	case InputTick:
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
		s.emit(Event{Kind: EventPause})
	}
}

func (s *step) emit(e Event) {
	if c := s.slot(e.ID); c != nil && c.claimed && e.Kind == EventSettle {
		s.touch(*c.claim)
	}
	// Events are large, so each is applied where it will lie. A step from one call to the
	// next has six, and from one request to the next, four.
	if s.Events == nil && s.Input.Kind == InputResult {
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
func (s *step) touch(claim OnceKey) {
	if _, seen := s.before[claim]; seen {
		return
	}
	if s.before == nil {
		s.before = map[OnceKey]bool{}
	}
	s.before[claim], s.touched = s.claims[claim], append(s.touched, claim)
}
