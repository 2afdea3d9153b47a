// Package runner commits the core's records, performs the effects that they make
// due, and takes runs up again after a stop. It decides nothing.
package runner

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/machine"
	"github.com/pawl/pawl/internal/model"
	"github.com/pawl/pawl/internal/tool"
	"github.com/pawl/pawl/internal/value"
)

// Runner drives runs. It is safe for use by many goroutines.
type Runner struct {
	Store journal.Store
	Host  *Host
	// Key gives the key that signs seals and erasures. It is called often, and only
	// to write. Nil suits a scratch store: the key then lasts as long as the process.
	Key func() (ed25519.PrivateKey, error)
	// Watch, unless nil, is told of each record that the runner commits or finds
	// added, once it is durable.
	Watch func(run *Run, entry *core.Entry)
	// Past, unless nil, is told of the records that a run has already, when it
	// is resumed or decided on.
	Past func(run *Run, entry *core.Entry)
	// Stopping, unless nil, is called when a driver whose context has ended
	// begins to wait for its writes.
	Stopping func()
	// StandIn, unless nil, may answer a call of a trial run in its tool's place.
	StandIn func(origin *core.Origin, e core.Effect) (tool.Result, bool)
	// Now replaces the clock. Sleep then passes a pause in which nothing is in flight.
	Now   func() time.Time
	Sleep func(time.Duration)

	machines sync.Map // by value.Digest
}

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
}

// ErrStopped says that a driver's context ended first. The run can be resumed.
var ErrStopped = errors.New("stopped")

var validID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:@-]{0,127}$`)

func (o *Options) check() error {
	if o.ID != "" && !validID.MatchString(string(o.ID)) {
		return badInput("a run's id is up to 128 letters, digits and . _ : @ -, and starts with a letter or digit")
	} else if o.Model == "" {
		return nil
	} else if _, _, err := model.Split(o.Model); err != nil {
		return &core.BadInput{Err: err}
	}
	return nil
}

// Start begins a run and drives it until it ends or waits. If the id is taken by
// a run of the same machine and input, that run is resumed. Once a run exists it
// is returned, with any error.
func (r *Runner) Start(ctx context.Context, m *machine.Machine, o Options) (*Run, error) {
	if err := o.check(); err != nil {
		return nil, err
	} else if o.ID == "" {
		o.ID = journal.RunID(randomName(12))
	} else if _, err := r.Store.Run(ctx, o.ID); err == nil {
		return r.rejoin(ctx, m, o)
	}
	run, err := r.begin(ctx, m, core.Origin{
		Run: string(o.ID), Input: o.Input, Casting: machine.Casting{Model: o.Model}, Dir: o.Dir, Subject: o.Subject, Principal: o.Principal,
		Trial: o.Trial || o.Dry, Dry: o.Dry, Space: o.Space,
	}, nil)
	if errors.Is(err, journal.ErrExists) {
		return r.rejoin(ctx, m, o)
	} else if run == nil {
		return nil, err
	}
	return run, cmp.Or(err, run.gather(ctx))
}

// begin makes a run and drives it. For a child, doomed is closed once its parent
// is cancelled.
func (r *Runner) begin(ctx context.Context, m *machine.Machine, origin core.Origin, doomed <-chan struct{}) (*Run, error) {
	kit, err := r.Host.prepare(m, m.Start, origin.Casting, origin.Dir)
	if err != nil {
		return nil, err
	}
	defer kit.close()
	origin.Definition, origin.Format, origin.Semantics, origin.Key = m.Hash, journal.Format, core.Semantics, randomName(16)
	origin.Env = r.Host.setVariables(m)
	if origin.Catalog, err = kit.catalog(ctx, m); err != nil {
		return nil, cmp.Or(ctx.Err(), error(&core.BadInput{Err: err}))
	}
	r.machines.LoadOrStore(m.Hash, m)
	run := &Run{Run: core.New(m), runner: r, chain: journal.Chain{Run: journal.RunID(origin.Run)}, watch: r.Watch}
	first, err := run.submit(ctx, core.Input{Kind: core.Started, Origin: &origin, Pause: closed(doomed)})
	if err != nil {
		return nil, err
	}
	return run, drive(ctx, run, kit, first, doomed)
}

func (r *Runner) rejoin(ctx context.Context, m *machine.Machine, o Options) (*Run, error) {
	run, err := r.Load(ctx, o.ID, r.Past)
	switch {
	case err != nil:
		return nil, err
	case run.Machine().Name != m.Name:
		return nil, badInput("the run %s exists, and is of the machine %s; choose another id", o.ID, run.Machine().Name)
	case o.Subject != "" && o.Subject != run.Origin().Subject:
		return nil, badInput("the run %s exists, and does not have that subject; a run's subject can't be changed", o.ID)
	case !value.Equal(run.Origin().Input, o.Input):
		return nil, badInput("the run %s exists, with another input; choose another id", o.ID)
	}
	return r.resumeTree(ctx, run)
}

// Resume drives a run until it ends or waits. It fails with [journal.ErrLeased],
// having done nothing, while another driver has it. A child is driven only by its
// parent, so to resume one is to resume the top of its tree.
func (r *Runner) Resume(ctx context.Context, id journal.RunID) (*Run, error) {
	run, err := r.Load(ctx, id, r.Past)
	if err != nil {
		return nil, err
	}
	return r.resumeTree(ctx, run)
}

func (r *Runner) resumeTree(ctx context.Context, run *Run) (_ *Run, err error) {
	if parent := run.Origin().Parent; parent == "" {
		err = r.resume(ctx, run, nil)
	} else {
		_, err = r.Resume(ctx, journal.RunID(parent))
		err = cmp.Or(err, run.catchUp(context.WithoutCancel(ctx), nil))
	}
	return run, cmp.Or(err, run.gather(ctx))
}

func (r *Runner) resume(ctx context.Context, run *Run, doomed <-chan struct{}) error {
	if run.Ended() {
		return nil
	} else if run.Inheriting() {
		return badInput("the fork %s was never fully made; cancel it, and fork again", run.ID())
	}
	kit, err := r.Host.prepare(run.Machine(), run.State(), run.Origin().Casting, run.Origin().Dir, run.Origin().Env...)
	if err != nil {
		return err
	}
	defer kit.close()
	run.watch = r.Watch
	if err := run.stirChildren(ctx); err != nil {
		return err
	}
	for rival := false; !run.Ended(); rival = true {
		if run.lease, err = r.Store.Acquire(ctx, run.ID()); rival && errors.Is(err, journal.ErrLeased) {
			return nil
		} else if err != nil {
			return err
		}
		if err = drive(ctx, run, kit, nil, doomed); err != nil {
			return err
		}
		// A decision recorded as the lease was given up may have been left to this
		// driver by a resume that found the lease held.
		if err = run.catchUp(ctx, nil); err != nil || !run.Restless() {
			return err
		}
	}
	return nil
}

// recordLate records the result of a function that outlived its time-out. Its
// driver may be gone, so it starts nothing.
func (r *Runner) recordLate(id journal.RunID, e core.Effect, result tool.Result) {
	ctx := context.Background()
	if run, err := r.load(ctx, id, nil); err == nil {
		// If this fails, the call stays as the time-out left it.
		_, _ = run.submit(ctx, core.Input{Kind: core.Returned, ID: e.ID, Attempt: e.Attempt, Result: &result, Pause: true})
		_ = run.stirAncestors(ctx)
	}
}

func (r *Runner) now() time.Time {
	if r.Now != nil {
		return r.Now()
	}
	return time.Now()
}

func randomName(length int) string { return strings.ToLower(rand.Text()[:length]) }

func badInput(format string, args ...any) error {
	return &core.BadInput{Err: fmt.Errorf(format, args...)}
}

func isBadInput(err error) bool {
	_, bad := errors.AsType[*core.BadInput](err)
	return bad
}
