package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// Options say how a run starts.
type Options struct {
	// ID, if empty, is made up.
	ID        journal.RunID
	Input     any
	Model     string
	Dir       string
	Subject   string
	Principal core.Person
	// Trial keeps the run out of its machine's figures. Dry also keeps it from
	// performing any write, now or when it is resumed.
	Trial, Dry bool
	// Space, unless empty, keeps the `once` keys of the run and its descendants apart
	// from those of real work.
	Space string
	// InBatch says that the id is one of a [Batch]'s.
	InBatch bool
	// Session is set for a coding agent's session.
	Session *core.Session

	// event is set by [Runner.CreateForEvent].
	event string
}

var validID = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._:@-]{0,127}$`)

func (o *Options) check(m *machine.Machine) error {
	if o.ID != "" && !validID().MatchString(string(o.ID)) {
		return badInput("a run's id is up to 128 letters, digits and . _ : @ -, and starts with a letter or digit")
	} else if o.Model == "" {
		return nil
	} else if _, err := m.FindModel(o.Model, machine.Casting{}); err != nil {
		return &core.BadInput{Err: err}
	} else if err := m.CheckPrices(o.Model); err != nil {
		return &core.BadInput{Err: err}
	}
	return nil
}

// Start begins a run and drives it until it ends or waits. If the id is taken by
// a run of the same machine and input, that run is resumed. Once a run exists it
// is returned, with any error.
func (r *Runner) Start(ctx context.Context, m *machine.Machine, o Options) (*Run, error) {
	run, found, err := r.createOrLoad(ctx, m, o, func(origin core.Origin) (*Run, error) {
		var keys []value.Digest
		if o.InBatch {
			keys = append(keys, r.inputKey(o.ID, origin.Input))
		}
		return r.createAndDrive(ctx, m, origin, keys, nil, nil)
	})
	if run == nil {
		return nil, err
	} else if found {
		return r.resumeTree(ctx, run)
	}
	return run, cmp.Or(err, run.loadChildren(ctx))
}

// Create is [Runner.Start] with no driving: the run is stored, and is left for
// whoever resumes it. found says that it was there already.
func (r *Runner) Create(ctx context.Context, m *machine.Machine, o Options) (run *Run, found bool, err error) {
	return r.create(ctx, m, o, nil)
}

func (r *Runner) create(ctx context.Context, m *machine.Machine, o Options, extra extraKeys) (run *Run, found bool, err error) {
	return r.createOrLoad(ctx, m, o, func(origin core.Origin) (*Run, error) {
		run, backends, err := r.prepareStart(ctx, m, &origin)
		if err != nil {
			return nil, &UnreadyError{err}
		}
		backends.close()
		run.withoutLease = true
		if _, err := run.submitWith(ctx, core.Input{Kind: core.InputStart, Origin: &origin, Pause: true}, extra); err != nil {
			return nil, err
		}
		return run, nil
	})
}

// UnreadyError says that [Runner.Create] failed for want of something on this
// host, such as an MCP server, and not for what it was given.
type UnreadyError struct{ error }

// createOrLoad makes a run, unless its id names the same one already.
func (r *Runner) createOrLoad(ctx context.Context, m *machine.Machine, o Options, create func(core.Origin) (*Run, error)) (run *Run, found bool, err error) {
	if err := o.check(m); err != nil {
		return nil, false, err
	} else if o.ID == "" {
		o.ID = journal.RunID(randomName(12))
	} else if _, err := r.Store.Run(ctx, o.ID); err == nil {
		found = true
	}
	secrets := r.Host.secretsFor(m)
	if !found && secrets.Text(o.Subject) != o.Subject {
		return nil, false, badInput("the subject holds one of the machine's secrets, and a subject is stored as it is")
	}
	given, err := takeFiles(m.Input, o.Input, secrets)
	if err != nil {
		return nil, false, err
	}
	o.Input = given.Value
	if !found {
		if given.Files, err = r.filesGiven(ctx, given, o.Principal, nil); err != nil {
			return nil, false, err
		}
		run, err = create(core.Origin{
			Run: string(o.ID), Input: o.Input, Files: given.Files, Casting: machine.Casting{Model: o.Model}, Dir: o.Dir, Subject: o.Subject, Principal: o.Principal,
			Trial: o.Trial || o.Dry, Dry: o.Dry, Space: o.Space, Observe: r.Observe, Session: o.Session, Event: o.event,
		})
		found = errors.Is(err, journal.ErrExists)
	}
	if found {
		if run, err = r.loadSame(ctx, m, o); err == nil {
			r.Host.SetFolder(m.Name, o.Dir)
		}
	}
	return run, found, err
}

// prepareStart gives a run that awaits its first input, and completes its origin.
func (r *Runner) prepareStart(ctx context.Context, m *machine.Machine, origin *core.Origin) (*Run, *runBackends, error) {
	backends, err := r.Host.prepare(m, m.Start, origin.Casting, origin.Dir)
	if err != nil {
		return nil, nil, err
	}
	origin.Definition, origin.Format, origin.Semantics, origin.Key = m.Hash, journal.Format, semantics.Present, r.callPrefix(origin.Run)
	origin.Env, origin.Missing = r.Host.inheritedVariables(m), backends.missingPrograms()
	origin.Pinned = r.pinVariables(m)
	backends.forgetPrograms(origin.Missing)
	if origin.Catalog, err = backends.catalog(ctx, m); err != nil {
		backends.close()
		return nil, nil, cmp.Or(ctx.Err(), error(&core.BadInput{Err: err}))
	}
	r.Remember(m)
	run := r.newRun(m, journal.RunID(origin.Run))
	run.watch = r.Watch
	return run, backends, nil
}

// createAndDrive makes a run and drives it. For a child, parentCancelled is closed
// once its parent is cancelled.
func (r *Runner) createAndDrive(ctx context.Context, m *machine.Machine, origin core.Origin, keys []value.Digest, parentCancelled <-chan struct{}, c *Conversation) (*Run, error) {
	run, backends, err := r.prepareStart(ctx, m, &origin)
	if err != nil {
		return nil, err
	}
	defer backends.close()
	run.conversation = c
	first, err := run.submitTaking(ctx, core.Input{Kind: core.InputStart, Origin: &origin, Pause: closed(parentCancelled)}, keys)
	if err != nil {
		return nil, err
	}
	return run, r.drive(ctx, run, backends, first, parentCancelled)
}

// TakenError says that an id names a run other than the one described.
type TakenError struct {
	Run journal.RunID
	How string
}

func (e *TakenError) Error() string { return fmt.Sprintf("the run %s exists, %s", e.Run, e.How) }

// loadSame loads the run that has o's id, unless o describes another.
func (r *Runner) loadSame(ctx context.Context, m *machine.Machine, o Options) (*Run, error) {
	run, err := r.Load(ctx, o.ID, r.Past)
	taken := &TakenError{Run: o.ID}
	switch {
	case err != nil:
		return nil, err
	case !mayTakeUp(o.Principal, run.Origin()):
		// This comes first, so that nobody can test guesses at another's input.
		taken.How = "and was started by someone else; choose another id"
	case run.Machine().Name != m.Name:
		taken.How = fmt.Sprintf("and is of the machine %s; choose another id", run.Machine().Name)
	case o.Subject != "" && o.Subject != run.Origin().Subject:
		taken.How = "and does not have that subject; a run's subject can't be changed"
	case !value.Equal(run.Origin().Input, o.Input):
		taken.How = "with another input; choose another id"
	default:
		return run, nil
	}
	return nil, &core.BadInput{Err: taken}
}

// mayTakeUp keeps the holder of a token to the runs that it started, by the same way in.
func mayTakeUp(who core.Person, o *core.Origin) bool {
	if who.Via == core.ByGateway && o.Semantics == semantics.First { // It did not mark a gateway's runs.
		who.Via = core.ByToken
	}
	return StarterName(who) == "" || StarterName(who) == starter(o)
}

// starter names the token that a run was started with, if any.
func starter(o *core.Origin) string {
	if o.Fork != nil {
		return ""
	}
	return StarterName(o.Principal)
}

// StarterName is the [journal.Run.Starter] of the runs that a person starts. No token's
// name has a colon, so a run that a gateway or a trigger started is no token's own.
func StarterName(who core.Person) string {
	switch who.Via {
	case core.ByToken, core.ByTrigger:
		return strings.ToLower(who.ID)
	case core.ByGateway:
		return "mcp:" + strings.ToLower(who.ID)
	}
	return ""
}
