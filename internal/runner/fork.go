package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/backend/secret"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/core/compare"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// ForkOptions say where a fork leaves its original, and what it changes.
type ForkOptions struct {
	ID journal.RunID
	// At is the first record that is not inherited. Zero stands for the first reply
	// or, with only another input, for the first record that this changes. A live fork
	// takes the first reply after the original's last write, which it could not make again, or
	// an earlier refusal that may no longer hold.
	At    int64
	Model string
	Input *any
	// Subject is whom another input is about. It is needed unless that is plainly the original's.
	Subject string
	// Reply takes the place of the one in the record At.
	Reply *model.Reply
	// Live lets the fork perform writes.
	Live      bool
	Principal core.Person
}

// Fork makes a run from the first records of another, and drives it on.
func (r *Runner) Fork(ctx context.Context, from journal.RunID, o ForkOptions) (*Run, error) {
	var past []*core.Entry
	original, err := r.load(ctx, from, func(_ *Run, entry *core.Entry) { past = append(past, entry) })
	if err != nil {
		return nil, err
	}
	m, err := original.Machine().Under(semantics.Present)
	if err != nil {
		return nil, badInput("this pawl refuses the machine of the run %s, so start a new run from a corrected file: %w", from, err)
	}
	origin := *past[0].Input.Origin
	if origin.Parent != "" || origin.Fork != nil {
		source := cmp.Or(origin.Parent, cmp.Or(origin.Fork, &core.Fork{}).Run)
		return nil, badInput("the run %s comes from %s; fork that one", from, source)
	}
	if err := o.settleSubject(&origin, r.Host.secretsFor(m)); err != nil {
		return nil, err
	} else if past, err = o.inherited(original, past); err != nil {
		return nil, err
	} else if err := (&Options{ID: o.ID, Model: o.Model}).check(original.Machine()); err != nil {
		return nil, err
	}
	if o.Live {
		if original.Undo() != "" || original.MayUndo() {
			return nil, badInput("the run %s has undone calls, or may yet, and a live fork would take them to stand; start a new run", from)
		}
		if err := r.checkPinned(m, &origin); err != nil {
			return nil, err
		}
	}
	origin.Pinned = r.pinVariables(m) // A dry fork may read from elsewhere, since it writes nothing.
	oldKey, casting := origin.Key, origin.Casting
	casting.Model = cmp.Or(o.Model, casting.Model)
	origin.Run = cmp.Or(string(o.ID), randomName(12))
	origin.Key = r.callPrefix(origin.Run)
	origin.Fork, origin.Trial, origin.Dry = &core.Fork{Run: string(from), Head: original.chain.Head, Key: oldKey}, origin.Trial || !o.Live, !o.Live
	origin.Semantics, origin.Dir = semantics.Present, original.Origin().Dir
	if o.Live {
		origin.Family = string(from)
	}
	secrets := r.Host.secretsFor(m)
	if o.Input != nil {
		given, err := takeFiles(m.Input, *o.Input, secrets)
		if err == nil {
			origin.Files, err = r.filesGiven(ctx, given, o.Principal, original)
		}
		if err != nil {
			return nil, err
		}
		origin.Input = given.Value
	}
	if o.Reply != nil {
		o.Reply = &model.Reply{Stop: o.Reply.Stop, Text: secrets.Text(o.Reply.Text)}
	}

	// The past is tried out first, so that a fork that can't go on is never made.
	inputs, rehearsed, err := rehearse(core.New(m), &origin, oldKey, past, o.Reply)
	if err != nil {
		return nil, err
	}
	backends, err := r.Host.prepare(m, cmp.Or(rehearsed.State(), m.Start), casting, origin.Dir)
	if err != nil {
		return nil, err
	}
	defer backends.close()
	backends.forgetPrograms(origin.Missing)
	if err := backends.checkPrograms(); err != nil {
		return nil, &core.BadInput{Err: err}
	}
	detach := core.Input{Kind: core.InputFork, Name: o.Model, By: &o.Principal}
	var written []value.Digest
	if o.Live {
		if written, err = r.shareWrites(ctx, original, journal.RunID(origin.Run)); err != nil {
			return nil, err
		}
		detach.InDoubt = rehearsed.InDoubtIn(original.Run)
	}
	run := r.newRun(m, journal.RunID(origin.Run))
	run.watch = r.Watch
	run.scripted = slices.ContainsFunc(m.Models(casting), model.Scripted)
	// A driver gives the lease up, but a commit may fail before there is one.
	//plant:sim failed-fork-keeps-its-lease skip
	defer func() { _ = run.releaseLease(ctx) }()
	for _, in := range inputs {
		if err := run.commitInherited(ctx, in); err != nil {
			return nil, err
		}
	}
	if run.Ended() {
		return run, nil
	}
	first, err := run.submitTaking(ctx, detach, written)
	if err == nil {
		err = r.drive(ctx, run, backends, first, nil)
	}
	return run, cmp.Or(err, run.loadChildren(ctx))
}

// settleSubject keeps one subject's text out of another's runs, which no erasure would reach.
func (o *ForkOptions) settleSubject(origin *core.Origin, secrets *secret.Set) error {
	switch {
	case o.Subject == origin.Subject || o.Subject == "" && o.Input == nil:
	case o.Subject == "":
		if found, same := sameAt(origin.Subject, origin.Input, *o.Input); !found || !same {
			return badInput("the run has a subject, and the other input may be about someone else; give the fork's subject, with --subject")
		}
	case o.Input == nil || o.At > 1 || o.Reply != nil || o.Live:
		return badInput("a fork with another subject takes nothing from its original: it needs another input, and is a trial from the start")
	case secrets.Text(o.Subject) != o.Subject:
		return badInput("the subject holds one of the machine's secrets, and a subject is stored as it is")
	default:
		origin.Subject, o.At = o.Subject, 1
	}
	return nil
}

// sameAt reports whether a subject is one of the values in was, and whether is has it in all the same places.
func sameAt(subject string, was, is any) (found, same bool) {
	fields, isObject := was.(map[string]any)
	if !isObject {
		found = slices.Equal(appendScalars(nil, was), []string{subject})
		return found, !found || value.Equal(was, is)
	}
	others, _ := is.(map[string]any)
	same = true
	for key, field := range fields {
		foundHere, sameHere := sameAt(subject, field, others[key])
		found, same = found || foundHere, same && sameHere
	}
	return found, same
}

// inherited gives the entries of the original that come before the fork's point.
func (o *ForkOptions) inherited(original *Run, past []*core.Entry) ([]*core.Entry, error) {
	at, last := int(o.At), len(past)
	if slices.Contains(past[last-1].Kinds(), string(core.EventEnd)) {
		last--
	}
	if at == 0 {
		at = o.defaultPoint(original, past, last)
	}
	if stop := slices.IndexFunc(past, func(e *core.Entry) bool { return e.Input.Kind == core.InputCancel || e.Input.Panic != "" }); stop > 0 {
		at = min(at, stop)
	}
	switch {
	case o.At < 0 || o.At > int64(last):
		return nil, badInput("the run can be forked at a record from 1 to %d; `pawl show` numbers them", max(last, 1))
	case o.Reply != nil && (at >= len(past) || past[at].Input.Kind != core.InputReply):
		return nil, badInput("the record %d is not a model's reply; `pawl show` numbers them", at)
	}
	return past[:at], nil
}

func (o *ForkOptions) defaultPoint(original *Run, past []*core.Entry, last int) int {
	// The records before refused end with the first refusal, since the last write, that a live fork tries again.
	point, refused := 0, len(past)
	for i, entry := range past {
		wrote := slices.ContainsFunc(entry.Events, func(e core.Event) bool { return e.Kind == core.EventDispatch && original.MayHaveWritten(e.ID) })
		if point == 0 && entry.Input.Kind == core.InputReply {
			point = i
		}
		if o.Live && o.Reply == nil && wrote {
			point, refused = 0, len(past)
		} else if o.Live && o.Reply == nil && refusedForNow(entry) {
			refused = min(refused, i+1)
		}
	}
	if final := past[len(past)-1].Input; o.Live && point == 0 && final.Kind == core.InputResult && original.MayHaveWritten(final.ID) {
		return len(past) // The original ended with a write, so nothing comes after it.
	}
	if onlyInput := o.Input != nil && o.Model == "" && o.Reply == nil; point == 0 || onlyInput {
		point = max(last, 1)
	}
	return min(point, refused)
}

// rehearse gives the fork's inherited inputs. They stop where its decisions first
// differ from the original's, as what came after answered other questions.
func rehearse(run *core.Run, origin *core.Origin, oldKey string, past []*core.Entry, reply *model.Reply) ([]core.Input, *core.Run, error) {
	var inputs []core.Input
	var was, is compare.Trace
	step := func(in core.Input) (*core.Decision, error) {
		inputs = append(inputs, in)
		return run.Step(in, core.RecordedFacts(&in))
	}
	for i, entry := range past {
		in := entry.Input
		in.ID = strings.Replace(in.ID, oldKey, origin.Key, 1)
		if i == 0 {
			in.Origin, in.Panic = origin, ""
		} else if in.Kind.AboutRun() {
			continue
		}
		// A signature is for the original alone, so the fork is told who made it.
		if signed := slices.IndexFunc(entry.Events, func(e core.Event) bool {
			return e.Kind == core.EventVote || e.Kind == core.EventAttest || e.Kind == core.EventAmend && in.Signature != ""
		}); signed >= 0 {
			in.Name = entry.Events[signed].Name
		}
		// A live fork is how such a call is tried again, so it is left to how things stand now.
		if i == len(past)-1 && !origin.Dry && reply == nil && refusedForNow(entry) {
			in.Pause = true
		}
		d, err := step(in)
		if err != nil {
			return nil, nil, err
		}
		// Data may differ without harm: it shows in the first request or call that reads it.
		if a, b := compare.First(decisionsOf(&was, oldKey, entry), decisionsOf(&is, origin.Key, &d.Entry)); a != nil || b != nil {
			if reply != nil {
				return nil, nil, badInput("the fork goes another way at the record %d, before the reply that it was to replace", i)
			}
			return inputs, run, nil
		}
	}
	if reply == nil {
		return inputs, run, nil
	}
	_, err := step(core.Input{Kind: core.InputReply, At: past[len(past)-1].Input.At, Reply: reply, Note: "supplied for the fork"})
	return inputs, run, err
}

// refusedForNow reports whether an entry refused a call for something outside the run, which may
// since have changed: the policy, an edit, a limit's total, a `once` key or a circuit breaker.
func refusedForNow(entry *core.Entry) bool {
	readStore := len(entry.Input.Totals)+len(entry.Input.Taken) > 0
	return len(entry.Input.Open) > 0 || slices.ContainsFunc(entry.Events, func(e core.Event) bool {
		return e.Kind == core.EventDeny && (e.From != "" || readStore)
	})
}

// decisionsOf gives what an entry decided, without its changes to the run's data.
func decisionsOf(t *compare.Trace, key string, entry *core.Entry) []compare.Fact {
	events := slices.DeleteFunc(slices.Clone(entry.Events), func(e core.Event) bool {
		return e.Kind == core.EventSet || e.Kind == core.EventAppend || e.Kind == core.EventMerge
	})
	return compare.Decisions(t.Add(key, &core.Entry{Input: entry.Input, Events: events}))
}

// commitInherited commits an input of the original run, at its own time, and drops its effects.
func (run *Run) commitInherited(ctx context.Context, in core.Input) error {
	before := run.summaryState()
	d, err := run.Step(in, core.RecordedFacts(&in))
	if err != nil || len(d.Events) == 0 {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	d.TakeKeys, d.FreeKeys, d.Reservations = nil, nil, nil
	if err := run.commit(ctx, d, before, &lookup{ctx: ctx, run: run, in: &in}, nil); err != nil {
		return err
	} else if run.watch != nil {
		run.watch(run, &d.Entry)
	}
	return nil
}
