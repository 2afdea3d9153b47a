package evidence

import (
	"errors"
	"fmt"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// expectedChild is what a parent's records say of one child. It keeps only digests, so that
// a large input or result takes no memory until the child's own lines are read.
type expectedChild struct {
	// machine is nil if the parent is erased.
	machine *machine.Machine
	origin  []originPart
	// reports maps the hash of a child's record to the digest of the parent's report on it.
	// An entry is removed when that record has been checked.
	reports map[value.Digest]value.Digest
	// required says that the child is known to have a run.
	required bool
}

type originPart struct {
	name   string
	digest value.Digest
}

func digestOf(v ...any) value.Digest { return value.Sum("pawl/tie", value.Canonical(v)) }

// inheritedParts lists the parts of a child's origin that its parent decides. It leaves out
// the folder and the path of an inherited script, which depend on the host.
func inheritedParts(o *core.Origin) []originPart {
	return []originPart{
		{"parent", digestOf(o.Parent)},
		{"input", digestOf(o.Input)},
		{"allowance", digestOf(o.Allowance)},
		{"subject", digestOf(o.Subject)},
		{"principal", digestOf(o.Principal)},
		{"list of approvers", digestOf(o.Approvers)},
		{"model", digestOf(o.Model)},
		{"standing as a trial, a dry run or a fork", digestOf(o.Trial, o.Dry, o.Fork, o.Space)},
		{"standing as a run that only observes", digestOf(o.Observe)},
		{"list of who may settle its calls", digestOf(o.Resolvers)},
	}
}

// expectChildren remembers the children that a decision starts, and the report that it receives.
func (c *check) expectChildren(d *core.Decision) error {
	if c.run.Inheriting() {
		return nil // they are the children of a fork's original
	}
	if in := &d.Input; in.Child != nil {
		if err := c.expectReport(journal.RunID(core.ChildID(in.ID, in.Attempt)), in); err != nil {
			return err
		}
	}
	for _, e := range d.Effects {
		id := journal.RunID(core.ChildID(e.ID, e.Attempt))
		if e.Allowance == nil || c.children[id] != nil {
			continue
		}
		origin := *c.run.Origin()
		origin.Parent, origin.Input, origin.Allowance, origin.Fork = string(c.chain.Run), e.Args, e.Allowance, nil
		origin.Approvers, origin.Resolvers = c.run.Approvers(), e.Resolvers
		given := inheritedParts(&origin)
		if c.run.Semantics().AnyoneDecides() { // The child may have started after an upgrade, and so have a list.
			given = given[:len(given)-1]
		}
		c.children[id] = &expectedChild{machine: e.Tool.Machine, origin: given, reports: map[value.Digest]value.Digest{}}
	}
	return nil
}

func (c *check) expectReport(id journal.RunID, in *core.Input) error {
	t := c.children[id]
	if t == nil {
		return fmt.Errorf("it has a report of %s, which is no child of the run", id)
	}
	if *in.Child == (core.Report{Status: core.Failed}) && in.Result != nil && in.Result.End == tool.Refused && !t.required {
		delete(c.children, id) // it could not be started, so it has no run
		return nil
	}
	report := digestOf(in.Child, in.Result)
	if earlier, again := t.reports[in.Child.Head]; again && earlier != report {
		return fmt.Errorf("its report of %s differs from an earlier one of the same record", id)
	}
	t.reports[in.Child.Head], t.required = report, true
	return nil
}

// follow compares a child, to which a record has just been applied, with what its parent
// recorded. The top run has no parent, so its receiver is nil.
func (t *expectedChild) follow(child *core.Run, r journal.Record) error {
	if t == nil {
		return nil
	}
	if r.Seq == 0 {
		for i, got := range inheritedParts(child.Origin())[:len(t.origin)] {
			if got != t.origin[i] {
				return fmt.Errorf("its %s is not what its parent gave it", got.name)
			}
		}
	}
	if reported, ok := t.reports[r.Hash]; ok {
		report, result := child.Report(r.Hash)
		if reported != digestOf(report, &tool.Result{End: tool.Answered, Value: result}) {
			return errors.New("its status, spending or result is not what its parent was told")
		}
		delete(t.reports, r.Hash)
	}
	return nil
}
