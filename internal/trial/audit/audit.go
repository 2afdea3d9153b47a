// Package audit says what a machine's gate would have decided on the calls in
// recorded transcripts.
//
// Each transcript is one run of the core, in memory. Nothing is stored and no effect
// is performed. The core gives every verdict; this package only tells it what happened.
package audit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
	"github.com/pawl/pawl/internal/trial/transcript"
)

// Decision is what the gate would have done with a call.
type Decision string

// The decisions.
const (
	Allow   Decision = "allow"
	Deny    Decision = "deny"
	Approve Decision = "approve"
	// Observe is no verdict on a call. It is the [Ground] of a rule that only observes.
	Observe Decision = "observe"
)

// Call is the verdict on one call.
type Call struct {
	// Index counts a transcript's calls from 0.
	Index    int      `json:"index"`
	Tool     string   `json:"tool"`
	Decision Decision `json:"decision"`
	// Rule and Reason are those of the first objection, and Rules names all that object.
	Rule   *string  `json:"rule"`
	Reason string   `json:"reason,omitzero"`
	Rules  []string `json:"rules,omitzero"`
	// Observed are the objections of rules that only observe. They have no part in the Decision.
	Observed []core.Observation `json:"observed,omitzero"`
	// Undecoded says why a result that looks like JSON stayed text.
	Undecoded string `json:"undecoded,omitzero"`

	args         string
	repeatedFrom int
	objections   []core.Objection
}

// Report is what became of one line.
type Report struct {
	Calls []Call `json:"calls"`
	// File is its path, if a folder is audited.
	File string `json:"file,omitzero"`
	Line int    `json:"line"`
	// Error says why the line could not be audited.
	Error string `json:"error,omitzero"`
	Ending
	// Problem says more about the Cause.
	Problem string `json:"problem,omitzero"`
	Result  any    `json:"result,omitzero"`
	// Unanswered counts the calls with no result, and Orphans the results with no call.
	Unanswered int `json:"unanswered,omitzero"`
	Orphans    int `json:"orphans,omitzero"`
	// Unperformed counts the machine's own requests and calls, which were failed.
	Unperformed int `json:"unperformed,omitzero"`
	// Unheard counts the calls made while the run waited in a state that does not listen.
	Unheard int `json:"unheard,omitzero"`
	// Repeated counts the calls that an earlier line of a request log had. They are not in Calls.
	Repeated int `json:"repeated,omitzero"`

	// late has the repeated calls whose results this line is the first to have.
	late []Call
}

// Ending is how a run stood when its transcript was over.
type Ending struct {
	Status core.Status     `json:"status,omitzero"`
	State  string          `json:"state,omitzero"`
	Cause  machine.Outcome `json:"cause,omitzero"`
}

// Options say how every run begins.
type Options struct {
	// Now is the time throughout.
	Now time.Time
	// Input is for a transcript with none of its own. The default is {}.
	Input     any
	Principal core.Person
}

// Auditor judges transcripts in turn. Only their `once` keys, and the totals of limits with no
// window, carry over.
type Auditor struct {
	m       *machine.Machine
	options Options
	signals *signals
	// keys has the Serial of the transcript that took each.
	keys   map[keyDigest]int
	totals map[core.Total]*apd.Decimal
}

// New fails if the machine can't follow a transcript.
func New(m *machine.Machine, o Options) (*Auditor, error) {
	if !slices.ContainsFunc(m.Order, func(s *machine.State) bool { return s.Work == machine.Listen }) {
		return nil, fmt.Errorf("the machine %s has no `listen` state, so it takes no calls from an outside agent; add one that lists the agent's tools", m.Name)
	}
	signals, err := newSignals(m)
	if err != nil {
		return nil, err
	}
	if o.Input == nil {
		o.Input = map[string]any{}
	}
	return &Auditor{m: m, options: o, signals: signals, keys: map[keyDigest]int{}, totals: map[core.Total]*apd.Decimal{}}, nil
}

// Audit judges one line. One that can't be audited has an Error, and no calls.
func (a *Auditor) Audit(line transcript.Line) *Report {
	report, err := &Report{File: line.File, Line: line.Number, Calls: []Call{}}, line.Err
	if err == nil {
		err = a.follow(line.Transcript, report)
	}
	if err != nil {
		return &Report{File: line.File, Line: line.Number, Calls: []Call{}, Error: err.Error()}
	}
	return report
}

func (a *Auditor) follow(t *transcript.Transcript, report *Report) error {
	// All that can be wrong with a line is found before it takes a `once` key.
	payloads, err := a.signals.payloads(t.Turns)
	if err != nil {
		return err
	}
	f := &follower{Auditor: a, run: core.New(a.m), report: report, serial: t.Serial}
	origin := &core.Origin{
		Run: "audit", Key: "audit", Audit: true, Input: t.Input, Principal: a.options.Principal,
		Definition: a.m.Hash, Format: journal.Format, Semantics: semantics.Present,
	}
	if t.Input == nil {
		origin.Input = a.options.Input
	}
	if err := f.step(core.Input{Kind: core.InputStart, Origin: origin}); err != nil {
		return fmt.Errorf(`%w; give one with --input FILE, or as "input" on the line`, err)
	}
	for i, turn := range t.Turns {
		if payloads[i] != nil {
			err = f.signal(string(turn.Speaker), payloads[i])
		}
		if err = cmp.Or(err, f.calls(turn.Calls)); err != nil {
			return err
		}
	}
	if _, declared := a.m.Signals[endSignal]; declared {
		err = f.signal(endSignal, a.signals.end)
	}
	report.Calls = slices.DeleteFunc(report.Calls, func(c Call) bool { return c.repeatedFrom != 0 })
	v := f.run.View()
	report.Ending, report.Problem, report.Result, report.Orphans = Ending{v.Status, v.State, v.Cause}, v.Error, v.Result, t.Orphans
	return err
}

// keyDigest stands for a `once` key. It is short, because an audit keeps one for every key
// that is taken.
type keyDigest [16]byte

func digest(key core.OnceKey) keyDigest {
	sum := value.Sum("pawl/audit/once", []byte(key.Tool+"\n"+key.Plain().Key))
	return keyDigest(sum[:])
}

// held reports whether a key is taken, other than by the call that is being repeated.
func (f *follower) held(key core.OnceKey) bool {
	by, held := f.keys[digest(key)]
	return held && (f.repeatedFrom == 0 || by != f.repeatedFrom)
}

// share passes on to later transcripts what a step took and freed.
func (f *follower) share(taken, freed []core.OnceKey) {
	for _, key := range taken {
		if _, held := f.keys[digest(key)]; !held && !f.replaying {
			f.keys[digest(key)] = f.serial
		}
	}
	for _, key := range freed {
		if !f.replaying && (f.repeatedFrom == 0 || !f.held(key)) {
			delete(f.keys, digest(key))
		}
	}
}
