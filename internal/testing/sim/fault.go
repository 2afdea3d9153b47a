package sim

import (
	"slices"
	"time"

	"github.com/pawl/pawl/internal/journal"
)

// Fault is a kind of thing that goes wrong.
type Fault string

// The faults.
const (
	CrashBeforeCommit Fault = "crash before a commit"
	CrashAfterCommit  Fault = "crash after a commit"
	CrashBeforeEffect Fault = "crash before an effect"
	CrashAfterEffect  Fault = "crash after an effect"
	LostAnswer        Fault = "write whose answer is lost"
	WriteError        Fault = "store error on a write"
	ReadError         Fault = "store error on a read"
	Rival             Fault = "rival runner"
	Pause             Fault = "process paused past its lease"
	Stop              Fault = "driver told to stop"
	LateResult        Fault = "late result"
	DoubledResult     Fault = "doubled result"
	LostReport        Fault = "agent that never reports"
	DoubledDecision   Fault = "doubled decision"
	StaleDecision     Fault = "stale decision"
	ClockForward      Fault = "clock jump forward"
	ClockBack         Fault = "clock jump back"
	LateWrite         Fault = "write that lands late"
	Outage            Fault = "store unavailable"
	OutageAfterWrite  Fault = "store unavailable after a write"
	Restore           Fault = "store put back from a copy"
	Panic             Fault = "panic while deciding"
	Revocation        Fault = "revoked token"
	ResentStart       Fault = "resent start"
)

// Faults lists them all.
var Faults = []Fault{
	CrashBeforeCommit, CrashAfterCommit, CrashBeforeEffect, CrashAfterEffect, LostAnswer, WriteError, ReadError, Rival, Pause, Stop,
	LateResult, DoubledResult, LostReport, DoubledDecision, StaleDecision, ClockForward, ClockBack,
	LateWrite, Outage, OutageAfterWrite, Restore, Panic, Revocation, ResentStart,
}

// These list the faults that each kind of operation can have. One that is listed twice is twice as likely.
var (
	onCommit   = []Fault{CrashBeforeCommit, CrashAfterCommit, LostAnswer, WriteError, Rival, Pause, Stop, ClockForward, ClockBack, Outage, OutageAfterWrite, Restore}
	onWrite    = []Fault{LostAnswer, WriteError, Pause, Outage}
	onRead     = []Fault{ReadError, ReadError, ReadError, ClockForward, ClockBack, Pause, Outage}
	onLookup   = []Fault{ReadError, Outage, Pause, Panic, Panic, Panic}
	onRequest  = []Fault{CrashBeforeEffect, CrashAfterEffect, Rival, Pause, Stop, ClockForward, ClockBack}
	onCall     = append([]Fault{LateResult, LateResult, LateWrite, LateWrite, LateWrite, DoubledResult, CrashAfterEffect}, onRequest...)
	onReport   = []Fault{LateResult, DoubledResult, LostReport}
	onDecision = []Fault{DoubledDecision, StaleDecision, Revocation}
	onStart    = []Fault{ResentStart}
)

// Injected is a fault and the operation that had it.
type Injected struct {
	At    string
	Fault Fault
}

// pickFault picks the fault, if any, for something that is about to happen.
func (w *world) pickFault(d *dice, p *process, possible []Fault) Fault {
	if possible == nil {
		return ""
	}
	// Both are drawn even when the faults are listed, so that the later draws stay the same.
	fault, chance := oneOf(d, possible...), d.below(100)
	if random := w.RandomFaults; random != nil {
		percent := random.Percent
		if possible[0] == ReadError { // There are many reads for each commit.
			percent /= 5
		}
		if chance >= percent || len(w.result.Faults) >= random.Most || slices.Contains(random.Except, fault) {
			return ""
		}
	} else if fault = w.faultAt[d.id()]; !slices.Contains(possible, fault) {
		return ""
	}
	if fault == Restore && (w.copied || w.Open != nil) { // A history has one copy at most, of a store in memory.
		return ""
	}
	w.result.Faults = append(w.result.Faults, Injected{d.id(), fault})
	w.lastFault, w.eventsSinceFault = time.Now(), 0
	if p != nil {
		w.logf(false, "%s FAULT %s, at %s", p.name, fault, d.name)
	} else {
		w.logf(false, "-- FAULT %s, at %s", fault, d.name)
	}
	return fault
}

// applyFault carries out the faults that work alike for every operation. Each operation
// handles the others itself.
func (w *world) applyFault(o *op) {
	p, d := o.p, o.dice
	switch o.fault {
	case Pause:
		w.pause(p, leaseTerm+d.ms(100, 1500))
	case Rival:
		w.startRival(oneOf(d, w.processes...), oneOf(d, w.openRuns()...), d)
	case Restore:
		w.copyStore(d)
	case Stop:
		p.tasks[o.task].stop()
	case ClockForward, ClockBack:
		jump := d.ms(1, oneOf(d, 500, 5000, 20_000)).Truncate(time.Millisecond)
		if o.fault == ClockBack {
			jump = -jump
		}
		p.skew += jump
		length := d.ms(1, 1500)
		w.after(length, func() { p.skew -= jump })
		w.clocksWrongUntil = max(w.clocksWrongUntil, time.Since(w.began)+length)
	default:
	}
}

// startRival has a process resume a run, whether or not another is driving it.
func (w *world) startRival(p *process, id journal.RunID, d *dice) {
	w.after(d.ms(0, 5), func() { w.resume(p, id) })
}
