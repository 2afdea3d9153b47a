package core

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/trust"
)

// A record that has grown past either of these is closed at the next state, so
// that a loop with no effects can be stopped and its records stay readable.
const (
	recordStates = 256
	recordBytes  = 16 << 20
)

// mostSpareEvents bounds the memory that a run keeps for its next step.
const mostSpareEvents = 16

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
	// These must commit with the record.
	TakeKeys, FreeKeys []OnceKey
	Reservations       []Reservation
	// Effects are due once the record is durable, and not before.
	Effects []Effect

	// margins are for [Decision.HoldsUpTo].
	margins []margin
}

// Effect is one request to a model, or one attempt at a call.
type Effect struct {
	Timeout time.Duration

	State   *machine.State
	Request *model.Request
	Model   string
	// Price is that model's, if it has one.
	Price *model.Price

	ID      string
	Attempt int
	Tool    *machine.Tool
	Args    map[string]any
	// Proposed says that a model or an outside agent chose the call, and will read its result.
	Proposed bool
	// Ticket is an outside agent's name for the call.
	Ticket string
	// Reconciles says that the call asks a `reconcile` tool what became of an unknown call.
	Reconciles bool
	// Allowance is a child's, which is to be started or taken up again.
	Allowance *machine.Budget
	// Resolvers and Trust are for a child's [Origin].
	Resolvers []Need
	Trust     *trust.Handover
}

// step is one decision in the making.
type step struct {
	*Run
	Decision
	facts Facts
	// keyAnswers, totalAnswers and tokensAsked keep each fact from being looked up twice.
	keyAnswers   map[OnceKey]bool
	totalAnswers map[Usage]*apd.Decimal
	tokensAsked  []Person
	// throttlesAsked does the same for the tools that may be throttled.
	throttlesAsked map[*machine.Tool]bool
	// rulebooks keeps the rules of each tool from being gathered twice.
	rulebooks map[string]rulebook
	// recorded gives the events of the record that is being derived again, if one is.
	// libraryWords are the texts so far that may be taken from it.
	recorded     func() []Event
	libraryWords []string
	onlooker     *Onlooker

	states, bytes int
	paused        bool
	// waitingForBudget are the tools of the calls that wait for children to end. Later
	// calls of these wait behind them.
	waitingForBudget []*machine.Tool
}

// PanicError says that deciding panicked, which is a bug in pawl. The run must be read
// again, and can then be ended by the same input with [Input.Panic] set.
type PanicError struct{ Value string }

func (e *PanicError) Error() string { return "a bug in pawl stopped it from deciding: " + e.Value }

// Step decides on one input, and changes the run to match. After any error but a
// [*PanicError], the run is as it was.
func (r *Run) Step(in Input, facts Facts) (*Decision, error) {
	return (&step{Run: r, facts: facts}).decide(in)
}

// Reuse lets the next step have the memory of a decision's events, which nobody may read again.
func (r *Run) Reuse(d *Decision) {
	if cap(d.Events) <= mostSpareEvents {
		clear(d.Events)
		r.spareEvents, d.Events = d.Events[:0], nil
	}
}

func (s *step) decide(in Input) (_ *Decision, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = &PanicError{strings.ToValidUTF8(text.Clip(fmt.Sprint(p), maxCauseChars), "\uFFFD")}
		}
	}()
	in.Open, in.Taken, in.Revoked = nil, nil, nil
	in.Totals, in.Openings = nil, nil
	in.InForce, in.Throttled = nil, nil
	s.Input = in
	if err := s.accepts(&s.Input); err != nil {
		return nil, err
	}
	if s.facts.OpenBreakers != nil {
		s.Input.Open = s.facts.OpenBreakers()
	}
	now, drivenAt, chargedUntil, spent := s.now, s.drivenAt, s.chargedUntil, s.spent
	neededTick, wasBusy := s.needsTick, s.busy()
	s.applyInput(&s.Input)
	s.react(&s.Input)
	if in.Kind.fromDriver() {
		s.advance()
		switch {
		case s.isBlocked():
		case in.Kind == InputPropose && neededTick && s.paused && len(s.Events) == 1:
			// An agent that asks again and again must not record a pause each time.
			s.Events = nil
		case len(s.Events) == 0 && (neededTick || wasBusy && (in.Kind == InputResume || !s.busy())):
			// A backoff can end while its call must still wait behind another.
			s.emit(Event{Kind: EventWake})
		}
	} else if s.cancelling && s.end == nil {
		s.windDown()
	} else if s.undoing != nil {
		s.undo()
	}
	if len(s.Events) == 0 {
		s.now, s.drivenAt, s.chargedUntil, s.spent, s.needsTick = now, drivenAt, chargedUntil, spent, neededTick
	}
	return &s.Decision, nil
}

// react does what an input itself calls for.
func (s *step) react(in *Input) {
	//plant:sim panic-ignored false
	if in.Panic != "" {
		s.abort(in)
		return
	}
	if in.Kind.fromDriver() {
		s.followInForce()
	}
	switch in.Kind {
	case InputStart:
		s.goTo(s.m.Start, "start")
	case InputResume:
		s.unblock()
		s.recoverInFlight()
	case InputReply:
		s.takeReply(in.Reply)
	case InputPropose:
		s.takeProposal(in)
	case InputWithdraw:
		s.withdraw(in)
	case InputObserve:
		s.observe(in)
	case InputResult, InputReport:
		s.takeResult(in)
	case InputApprove, InputReject:
		s.takeAnswer(in)
	case InputResolve:
		if !s.resolveUndo(in) {
			s.resolve(in)
		}
	case InputSignal:
		s.emit(Event{Kind: EventReceive, Name: in.Name})
	case InputCancel:
		s.cancel()
	case InputFork:
		s.fork(in)
	case InputChildReady:
		s.childReady(in)
	case InputRecheck:
		s.recheck()
	case InputUpgrade:
		s.upgrade(in)
	case InputBlock:
		s.block(in.Note)
	case InputMove:
		s.moveTo(in.Name)
	case InputShare:
		s.share(in.Name)
	case InputTick:
	}
}

// advance does all that can be done now. It looks only at how the run stands, so
// it may be called after any input.
func (s *step) advance() {
	for s.end == nil && !s.isBlocked() {
		s.expireAgentWaits()
		s.reconcileCarried()
		v := s.visit
		switch {
		case s.undoing != nil && !s.cancelling:
			s.undo()
		case s.cancelling:
			s.windDown()
		case s.closing != nil:
			s.endOnceSettled()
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
		s.endState(v.state)
	case machine.Ask:
		s.ask(v)
	case machine.Wait:
		s.wait(v)
	case machine.Listen:
		s.listen(v)
	case machine.Act, machine.Call, machine.Parallel, machine.Approve, machine.Handoff:
		s.makeCalls(v)
	}
}

func (s *step) pause() {
	if !s.paused {
		s.paused = true
		s.emit(Event{Kind: EventPause})
	}
}

// emit adds an event to the decision, and applies it.
func (s *step) emit(e Event) {
	var keysBefore []OnceKey
	var sharesBefore []Share
	c := s.ledger.byID[e.ID]
	if c != nil {
		keysBefore, sharesBefore = c.heldKeys, c.shares
	}
	s.adoptRecordedWords(&e)
	// Events are large, so each is applied where it will lie. A step from one call to the
	// next has six, and from one request to the next, four.
	if s.Events == nil && s.spareEvents != nil {
		s.Events, s.spareEvents = s.spareEvents, nil
	} else if s.Events == nil && s.Input.Kind == InputResult {
		s.Events = make([]Event, 0, 6)
	} else if s.Events == nil {
		s.Events = make([]Event, 0, 4)
	}
	s.Events = append(s.Events, e)
	if err := s.apply(&s.Input, &s.Events[len(s.Events)-1]); err != nil {
		panic(fmt.Sprintf("core: decided on what can't be applied: %v", err))
	}
	if c != nil {
		s.noteKeyChanges(keysBefore, c.heldKeys)
		if (e.Kind == EventSettle || e.Kind == EventUndone) && c.shares == nil {
			s.giveBack(sharesBefore)
		}
	}
	if e.Value != nil || e.Args != nil {
		size, _ := value.Measure([]any{e.Value, e.Args})
		s.bytes += size
	}
}
