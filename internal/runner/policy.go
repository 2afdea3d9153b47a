package runner

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner/inforce"
)

const maxChangeNoteChars = 500

// Changed is what came of a change to what is in force.
type Changed struct {
	// Made is false if the store was that way already.
	Made bool
	// Woken are the held runs that a driver must now look at again.
	Woken []journal.RunID
	// Warnings are about names in a policy or a pause that may be misspelt.
	Warnings []string
}

// SetPolicy makes a policy the store's, in place of any other. file is its text as written.
func (r *Runner) SetPolicy(ctx context.Context, p *machine.Policy, file []byte, by core.Person, note string) (Changed, error) {
	if err := inforce.StoreText(ctx, r.Store, p.Hash, p.Definition); err != nil {
		return Changed{}, err
	} else if err := inforce.StoreFile(ctx, r.Store, p.Hash, file); err != nil {
		return Changed{}, err
	}
	changed, err := r.Change(ctx, inforce.Change{Action: inforce.SetPolicy, Hash: p.Hash, By: by, Note: note})
	var tools []string
	for _, rule := range p.Rules {
		tools = append(tools, rule.Tools...)
	}
	for _, limit := range p.Limits {
		tools = append(tools, limit.Tools...)
	}
	changed.Warnings = inforce.UnknownNames(ctx, r.Store, "", tools...)
	return changed, err
}

// Change changes what is in force, and then does as [Runner.Spread].
func (r *Runner) Change(ctx context.Context, c inforce.Change) (Changed, error) {
	if err := cmp.Or(checkName(c.Machine), checkName(c.Tool)); err != nil {
		return Changed{}, err
	} else if !utf8.ValidString(c.Note+c.By.ID) || utf8.RuneCountInString(c.Note) > maxChangeNoteChars {
		return Changed{}, badInput("a note is text of up to %d characters", maxChangeNoteChars)
	} else if err := r.Store.Check(ctx); errors.Is(err, journal.ErrMoved) { // The change would bind no run.
		return Changed{}, err
	}
	c.At = r.changeTime()
	if err := r.hideServedSecrets(ctx, &c.Note); err != nil {
		return Changed{}, err
	}
	made, err := inforce.Apply(ctx, r.Store, c)
	if err != nil {
		return Changed{}, err
	}
	// If nothing was made, the same change may have been made a moment ago, or by a process that died.
	changed, err := r.Spread(ctx)
	changed.Made = len(made) > 0
	if c.Action == inforce.Pause {
		changed.Warnings = inforce.UnknownNames(ctx, r.Store, c.Machine, c.Tool)
	}
	return changed, err
}

// hideServedSecrets takes out of a note those secrets of the served machines that this process has.
func (r *Runner) hideServedSecrets(ctx context.Context, note *string) error {
	if *note == "" {
		return nil
	}
	state, err := inforce.Read(ctx, r.Store)
	if err != nil {
		return err
	}
	for _, served := range state.Served {
		if m, err := inforce.ServedMachine(ctx, r.Store, &served); err == nil { // One that can't be loaded must not stop a pause.
			*note = r.Host.secretsFor(m).Text(*note)
		}
	}
	return nil
}

// Spread wakes the runs that are held under what is no longer in force. When it returns, no
// process puts a call to the gate without the changes made so far.
func (r *Runner) Spread(ctx context.Context) (Changed, error) {
	known := time.After(inforce.MaxAge)
	woken, err := r.WakeHeld(context.WithoutCancel(ctx))
	//plant:sim pause-returns-too-soon skip
	<-known
	return Changed{Woken: woken}, err
}

// checkName accepts the empty name, which stands for all.
func checkName(name string) error {
	report := &document.Report{}
	if name != "" {
		report.CheckName(name, document.Pos{})
	}
	if report.Len() > 0 {
		return badInput("%q can't be the name of a machine or a tool; to mean all of them, name none", text.Clip(name, document.MaxNameChars))
	}
	return nil
}

func (r *Runner) changeTime() time.Time { return r.now().UTC().Truncate(time.Millisecond) }

// Edit is a machine whose served definition has been replaced.
type Edit struct {
	Machine string
	// Dropped are the tools that only the old definition has. Its runs can still call them, and no new rule can name them.
	Dropped []string
}

// Serve records the definitions that a server or a gateway starts with, and those of their
// descendants. Their rules then bind every run of a machine with the same name. It gives the
// machines whose definitions it has replaced.
//
// A process that only observes records nothing: its rules are not to be enforced, and must not
// take the place of those that are.
func (r *Runner) Serve(ctx context.Context, machines []*machine.Machine, by core.Person) (edited []Edit, err error) {
	if r.Observe || errors.Is(r.Store.Check(ctx), journal.ErrMoved) {
		return nil, nil
	}
	before, err := inforce.Read(ctx, r.Store)
	if err != nil {
		return nil, err
	}
	all := slices.Clone(machines)
	for _, m := range machines {
		all = append(all, m.Family()[1:]...)
	}
	var changes []inforce.Change
	for _, m := range all {
		// Its older runs must meet the scope's keys and totals before any new run has started.
		if _, err := r.joinScope(ctx, m); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(changes, func(c inforce.Change) bool { return c.Machine == m.Name }); i >= 0 {
			if m.Hash != changes[i].Hash {
				changes[i].Namesakes = append(changes[i].Namesakes, m.Hash)
			}
			continue
		}
		changes = append(changes, inforce.Change{Action: inforce.Serve, Machine: m.Name, Hash: m.Hash, By: by, At: r.changeTime()})
		old := before.ServedAs(m.Name)
		if old != nil && old.Hash == m.Hash {
			continue
		} else if old != nil {
			edited = append(edited, r.editOf(ctx, old, m))
		}
		if err := inforce.StoreText(ctx, r.Store, m.Hash, m.Definition); err != nil {
			return nil, err
		}
	}
	_, err = inforce.Apply(ctx, r.Store, changes...)
	return edited, err
}

func (r *Runner) editOf(ctx context.Context, served *inforce.Change, m *machine.Machine) Edit {
	edit := Edit{Machine: m.Name}
	// An old definition that can't be loaded must not keep the new one from being served.
	if old, err := inforce.ServedMachine(ctx, r.Store, served); err == nil {
		edit.Dropped = slices.DeleteFunc(slices.Sorted(maps.Keys(old.Tools)), func(name string) bool { return m.Successors(old.Tools[name]) != nil })
	}
	return edit
}

// nothingInForce is shared by the runs of every store that has no policy.
var nothingInForce = &core.InForce{}

// lookUpInForce gives what binds a run that has this origin, as of at most maxAge ago.
func (run *Run) lookUpInForce(ctx context.Context, origin *core.Origin, maxAge time.Duration) (*core.InForce, error) {
	r := run.runner
	state, err := r.InForce.State(ctx, r.Store, maxAge)
	if err != nil {
		return nil, err
	}
	run.revision = state.Revision
	edit := state.ServedAs(run.definition.Name)
	// A trial is there to try its own definition. A live fork of one is not.
	if edit != nil && (edit.Hash == origin.Definition || slices.Contains(edit.Namesakes, origin.Definition) || origin.Trial && origin.Family == "") {
		edit = nil
	}
	if state.Policy == nil && edit == nil && len(state.Pauses) == 0 {
		return nothingInForce, nil
	}
	now := &core.InForce{}
	if state.Policy != nil {
		now.Policy, err = r.InForce.Source(ctx, r.Store, machine.FromPolicy, state.Policy)
	}
	if edit != nil && err == nil {
		now.Edit, err = r.InForce.Source(ctx, r.Store, machine.FromEdit, edit)
	}
	for _, pause := range state.Pauses {
		within, lineageErr := run.isWithin(ctx, origin, pause.Machine)
		if err = cmp.Or(err, lineageErr); within {
			pause.Note = r.Host.secretsFor(run.definition).Text(pause.Note)
			now.Pauses = append(now.Pauses, pause.Pause())
		}
	}
	return now, err
}

// isWithin reports whether the run, or one above it, is of the machine with a name. The empty
// name is every machine's.
func (run *Run) isWithin(ctx context.Context, origin *core.Origin, name string) (_ bool, err error) {
	if name == "" || name == run.definition.Name {
		return true, nil
	}
	//plant:sim child-ignores-pause false
	if origin.Parent != "" && run.ancestors == nil {
		if run.ancestors, err = journal.Lineage(ctx, run.runner.Store, journal.RunID(origin.Parent)); err != nil {
			run.ancestors = nil
			return false, err
		}
	}
	return slices.ContainsFunc(run.ancestors, func(above journal.Run) bool { return above.Machine == name }), nil
}
