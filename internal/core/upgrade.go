package core

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// maxCauseChars bounds what is recorded of the problems in a definition.
const maxCauseChars = 2000

// Semantics is the version under which the run decides now.
func (r *Run) Semantics() semantics.Version { return r.semantics }

// Upgrade gives the input that moves an unfinished run to the present semantics, or nil if
// it needs none. If its definition would now be refused, the input's Note says why.
func (r *Run) Upgrade() *Input {
	if r.origin == nil || r.end != nil || r.semantics == semantics.Present {
		return nil
	}
	in := &Input{Kind: InputUpgrade, Semantics: semantics.Present}
	if _, err := r.m.Under(semantics.Present); err != nil {
		in.Note = text.Clip(err.Error(), maxCauseChars)
	}
	return in
}

func (s *step) upgrade(in *Input) {
	s.emit(Event{Kind: EventUpgrade})
	s.doubtRetries()
	if in.Note == "" {
		return
	}
	reason := "this pawl refuses the run's machine, so the run can only be cancelled"
	if s.wrote || slices.ContainsFunc(s.visit.calls, func(c *call) bool { return s.MayHaveWritten(c.id) }) {
		reason += ". It has made or begun writes, which a new run would make again"
	}
	s.emit(Event{Kind: EventBlock, Reason: reason + ": " + in.Note})
}

// doubtRetries stops the retries that rest on what is no longer proof that nothing was done.
func (s *step) doubtRetries() {
	const problem = "an earlier release took the call to have done nothing, which is not known"
	for _, c := range s.visit.calls {
		switch {
		case !c.unproved || !c.in(phaseReady|phaseAsking) || s.origin.Dry:
		case c.tool.Machine != nil:
			s.emit(Event{Kind: EventSettle, ID: c.id, Outcome: machine.Failed, Status: Unknown, Error: problem})
		default:
			s.emit(Event{Kind: EventUnknown, ID: c.id, Error: problem})
		}
	}
}

// failedWithoutProof is given the input on which a call is to be tried again. It reports
// whether the first semantics may have taken it for proof that a write did nothing, where
// the present one would not.
func (r *Run) failedWithoutProof(c *call, in *Input) bool {
	switch t := c.tool; {
	case !r.semantics.AssumesNothingDone() || in.Kind != InputResult:
		return false
	case t.Machine != nil:
		return c.childWrote && slices.ContainsFunc(t.Machine.Family(), hasWrites)
	case t.Effect != machine.Write:
		return false
	case in.ID != c.id: // `reconcile` may have been asked too soon
		return true
	case in.Result.End == tool.Refused:
		return t.Kind == machine.MCPTool
	default:
		return in.Result.Status/100 == 4 && (t.FailedIf != nil || !tool.RefusesRequest(in.Result.Status))
	}
}

func hasWrites(m *machine.Machine) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m.Tools)), isWrite)
}

// applyUpgrade keeps the old machine for a definition that is refused. Such a run can only
// be wound down.
func (r *Run) applyUpgrade(in *Input) error {
	if in.Kind != InputUpgrade {
		return fmt.Errorf("an input of kind %q upgrades nothing", in.Kind)
	}
	r.semantics = in.Semantics
	if in.Note == "" {
		m, err := r.m.Under(in.Semantics)
		if err != nil {
			return err
		}
		r.rebind(m)
	}
	if len(in.Resolvers) > 0 {
		origin := *r.origin
		origin.Resolvers, r.origin = in.Resolvers, &origin
	}
	clear(r.keys)
	for _, c := range r.ledger.byID {
		for _, key := range c.heldKeys {
			r.keys[r.identity(key)] = true
		}
		if c.onceKey != nil {
			c.onceIdentity = r.identity(*c.onceKey)
		}
	}
	for _, c := range slices.Clone(r.ledger.listed) {
		r.stamp(c.entry, c.admittedAt)
		if c.attempt.number > 0 {
			r.ledger.markStarted(c)
		}
	}
	return nil
}

// rebind points the run at another loading of its definition.
func (r *Run) rebind(m *machine.Machine) {
	r.m, r.visit.state = m, m.States[r.visit.state.Name]
	for _, c := range r.ledger.byID {
		if t := m.Tools[c.tool.Name]; t != nil {
			c.tool = t
		}
		c.state = m.States[c.state.Name]
	}
	for _, t := range r.threads {
		t.offered = slices.Clone(t.offered)
		for i, old := range t.offered {
			t.offered[i] = m.Tools[old.Name]
		}
	}
}

func (r *Run) refusedDefinition() bool { return r.m.Semantics != r.semantics }
