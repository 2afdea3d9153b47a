package evidence

import (
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// check verifies one run. It takes the run's records, then its seal, then
// its erasure. Each of its errors is a [*journal.BrokenError].
type check struct {
	verdict *verdict
	chain   journal.Chain
	// machine is nil for an erased child, until its erasure names one of family.
	machine *machine.Machine
	family  []*machine.Machine
	// run is nil when the records are bare.
	run            *core.Run
	sealed, erased bool
	// expected is what the parent recorded of this run, and is nil for the top run.
	// children is what this run has recorded of its own children.
	expected *expectedChild
	children map[journal.RunID]*expectedChild
}

func (v *verdict) open(id journal.RunID, m *machine.Machine, t *expectedChild) *check {
	return &check{verdict: v, chain: journal.Chain{Run: id}, machine: m, expected: t, children: map[journal.RunID]*expectedChild{}}
}

func (c *check) brokenAt(seq int64, format string, args ...any) error {
	return &journal.BrokenError{Run: c.chain.Run, Seq: seq, Reason: fmt.Sprintf(format, args...)}
}

func (c *check) brokenAtHead(format string, args ...any) error {
	return c.brokenAt(max(c.chain.Len-1, 0), format, args...)
}

// record checks the run's next record. in is the payload's input if that has been parsed already, or else nil.
func (c *check) record(r journal.Record, in *core.Input) (err error) {
	if c.erased {
		return c.brokenAt(c.chain.Len, "it follows the run's erasure")
	}
	// A child has its payloads if its parent does.
	if c.chain.Len == 0 && (c.expected == nil && !r.Bare() || c.expected != nil && c.expected.machine != nil) {
		c.run = core.New(c.machine)
	}
	if c.run == nil {
		err = c.chain.FollowBare(r)
	} else if err = c.chain.Follow(r); err == nil {
		err = c.rederive(r, in)
	}
	if err != nil {
		return err
	}
	c.verdict.Records++
	if c.expected == nil {
		c.verdict.Head = r.Hash
	}
	return nil
}

func (c *check) rederive(r journal.Record, in *core.Input) error {
	if c.run.Origin() == nil {
		if first, err := core.Decode(r); err == nil && first.Input.Origin != nil && first.Input.Origin.Definition != c.machine.Hash {
			return c.brokenAtHead("the definition given for it is not the one that it is pinned to")
		}
	}
	d, err := c.run.Redecide(r, in)
	if err == nil {
		err = c.expected.follow(c.run, r)
	}
	if err == nil {
		err = c.expectChildren(d)
	}
	if err != nil {
		return journal.Unreadable(c.chain.Run, r.Seq, err)
	} else if c.expected == nil {
		c.verdict.Origin = c.run.Origin()
	}
	return nil
}

func (c *check) seal(s *journal.Seal) error {
	switch {
	case c.sealed || c.erased:
		return c.brokenAtHead("its seal is repeated, or out of place")
	case !c.chain.Sealed && s.Holds(c.chain.Run):
		return c.brokenAt(c.chain.Len, "it is missing: the seal is for a later record")
	case !c.chain.Sealed || s.Head != c.chain.Head:
		return c.brokenAtHead("the run's seal is not for this record")
	}
	c.sealed = true
	return c.signed("seal", s.Holds(c.chain.Run), s.Key)
}

func (c *check) erasure(e *journal.Erasure) error {
	if i := slices.IndexFunc(c.family, func(m *machine.Machine) bool { return m.Hash == e.Definition }); c.machine == nil && i >= 0 {
		c.machine = c.family[i]
	}
	switch {
	case c.erased:
		return c.brokenAtHead("its erasure is repeated")
	case c.run != nil:
		return c.brokenAtHead("it has a payload, though the run is said to be erased")
	case c.chain.Len == 0 || e.Head != c.chain.Head:
		return c.brokenAtHead("the run's erasure is not for this record")
	case c.chain.Sealed && !c.sealed:
		return c.brokenAtHead("it ends the run, and its seal is missing")
	case c.machine == nil || c.machine.Hash != e.Definition:
		return c.brokenAtHead("the definition given for it is not the one that its erasure names")
	}
	if err := c.signed("erasure", e.Holds(c.chain.Run), e.Key); err != nil {
		return err
	}
	for _, child := range e.Children {
		c.children[child] = &expectedChild{required: true}
	}
	c.erased = true
	if c.expected == nil {
		c.verdict.Erasure = e
	}
	return nil
}

func (c *check) signed(what string, holds bool, key journal.PublicKey) error {
	if !holds {
		return c.brokenAtHead("the signature of its %s does not hold", what)
	} else if !c.verdict.acceptSigner(key) {
		return c.brokenAtHead("its %s is signed by another key, %s", what, key)
	}
	return nil
}

// close is called after the run's last line, and reports what is missing.
func (c *check) close() error {
	switch {
	case c.chain.Len == 0:
		return c.brokenAt(0, "it is missing")
	case c.run == nil && !c.erased:
		return c.brokenAt(0, "its payload is missing, and no signed erasure accounts for that")
	case c.expected != nil && len(c.expected.reports) > 0:
		return c.brokenAt(c.chain.Len, "it is missing: the run's parent has a report of a record that is not here")
	case c.chain.Sealed && !c.sealed:
		c.verdict.noteGap(c.chain.Run, c.chain.Len, "its seal is missing, so the file is cut off")
	case !c.sealed && !c.erased:
		c.verdict.noteGap(c.chain.Run, c.chain.Len, "it has no seal: the run had not ended, or its last records are cut off")
	}
	c.verdict.Runs++
	return nil
}
