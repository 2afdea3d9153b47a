// Package compare finds where two runs differ, with their ids, their times and
// their restarts set aside.
package compare

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
)

// Fact is something that reached a run, or that it decided.
type Fact struct {
	Record   int64
	Decision bool
	// Text is the same for facts that mean the same.
	Text string
}

// incidental are the events that tell of drivers, and not of the run's course.
var incidental = []core.EventKind{
	core.EventPause, core.EventWake, core.EventChildWaits, core.EventChildReady, core.EventChildResumed, core.EventLate, core.EventRefusal, core.EventDetach,
	core.EventUpgrade, core.EventBlock, core.EventUnblock, core.EventMove, core.EventShare, core.EventAttest, core.EventObserved,
	core.EventInForce, core.EventHold, core.EventDefer, core.EventEscalate,
}

// Trace gathers the facts of one run.
type Trace struct {
	Facts   []Fact
	records int64
	// started holds what is in flight. A restart or a fork starts it a second time.
	started map[string]bool
}

// Add takes the run's next entry, and gives its facts. key begins the run's call ids.
func (t *Trace) Add(key string, entry *core.Entry) []Fact {
	if t.started == nil {
		t.started = map[string]bool{}
	}
	from := len(t.Facts)
	add := func(decision bool, v any) {
		t.Facts = append(t.Facts, Fact{t.records, decision, strings.ReplaceAll(string(value.Canonical(v)), key+"-", "#")})
	}
	if said := content(entry); said != nil {
		add(false, said)
	}
	for _, e := range entry.Events {
		if t.counts(&e) {
			e.Digest, e.Until, e.TimeoutMS, e.Allowance = value.Digest{}, 0, 0, nil
			e.Denier = "" // The first semantics did not record it, and the reason says the same.
			if e.Kind == core.EventDispatch {
				e.Request = "" // The first semantics did not record it, and the events before it say the same.
			}
			if entry.Input.By != nil && !entry.Input.Kind.FromAgent() {
				e.Reason = "" // it names the person
			}
			if e.Kind == core.EventAmend {
				e.Name = ""
			}
			add(true, e)
		}
	}
	t.records++
	return t.Facts[from:]
}

func (t *Trace) counts(e *core.Event) bool {
	//exhaustive:ignore A kind counts unless it is listed as incidental.
	switch e.Kind {
	case core.EventAsk, core.EventDispatch, core.EventTakeKey:
		again := t.started[string(e.Kind)+e.ID]
		t.started[string(e.Kind)+e.ID] = true
		return !again
	case core.EventRetry:
		delete(t.started, string(core.EventAsk))
		delete(t.started, string(core.EventDispatch)+e.ID)
	case core.EventEnter:
		clear(t.started)
	case core.EventLost:
		return false
	default:
	}
	return !slices.Contains(incidental, e.Kind)
}

// content is what an input says, where that is more than its events show.
func content(entry *core.Entry) any {
	switch in := &entry.Input; in.Kind {
	case core.InputStart:
		return []any{in.Kind, in.Origin.Input}
	case core.InputReply:
		calls := make([]any, len(in.Reply.Calls))
		for i, c := range in.Reply.Calls {
			calls[i] = []any{c.Name, parsed(c.Args)}
		}
		return []any{in.Kind, in.Reply.Stop, parsed(in.Reply.Text), calls}
	case core.InputPropose:
		// One that was not yet its turn comes again.
		if slices.ContainsFunc(entry.Events, func(e core.Event) bool {
			return e.Kind == core.EventAdmit || e.Kind == core.EventDecline || e.Kind == core.EventJoin
		}) {
			return []any{in.Kind, in.Name, parsed(in.Args)}
		}
	case core.InputResult, core.InputReport:
		if in.Child == nil || in.Child.Status != core.Waiting {
			return []any{in.Kind, in.ID, in.Result.End, in.Result.Value}
		}
	case core.InputSignal, core.InputResolve:
		return []any{in.Kind, in.Name, in.Value}
	case core.InputResume, core.InputTick, core.InputFork, core.InputObserve, core.InputApprove, core.InputReject, core.InputCancel,
		core.InputChildReady, core.InputUpgrade, core.InputBlock, core.InputMove, core.InputShare, core.InputRecheck, core.InputWithdraw:
	}
	return nil
}

// parsed sets aside how JSON is laid out. Other text stays as it is.
func parsed(text string) any {
	if v, err := value.Parse([]byte(text)); err == nil {
		return v
	}
	return text
}

// Decisions keeps those among facts.
func Decisions(facts []Fact) []Fact {
	return slices.DeleteFunc(slices.Clone(facts), func(f Fact) bool { return !f.Decision })
}

// First gives the first facts at which two lists differ. One is nil if its list has
// ended there, and both are if the lists are the same.
func First(a, b []Fact) (inA, inB *Fact) {
	i := 0
	for i < len(a) && i < len(b) && a[i].Text == b[i].Text {
		i++
	}
	if i < len(a) {
		inA = &a[i]
	}
	if i < len(b) {
		inB = &b[i]
	}
	return inA, inB
}
