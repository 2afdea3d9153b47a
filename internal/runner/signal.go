package runner

import (
	"context"
	"errors"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// maxSignalIDBytes is the longest id that a sender may give a signal.
const maxSignalIDBytes = 255

// errSignalRepeated says that the very same signal has been recorded under its id.
var errSignalRepeated = errors.New("the signal has been recorded already")

// signalOnce makes a signal count once under its id. Which run of a tree gets a signal
// depends on what waits at the time, so the id is a key of the whole tree, taken in the
// signal's own commit. A second key tells a repeat from another signal under the same id.
type signalOnce struct {
	store       journal.Store
	id, content value.Digest
	name        string
}

func (r *Runner) newSignalOnce(ctx context.Context, run journal.RunID, in *core.Input) (*signalOnce, error) {
	if len(in.Ticket) > maxSignalIDBytes || !utf8.ValidString(in.Ticket) {
		return nil, badInput("a signal's id is up to %d bytes of UTF-8", maxSignalIDBytes)
	}
	lineage, err := journal.Lineage(ctx, r.Store, run)
	if err != nil {
		return nil, err
	}
	key := map[string]any{"run": string(lineage[0].ID), "signal": in.Ticket}
	s := &signalOnce{store: r.Store, id: r.keyedDigest(key, ""), name: in.Ticket}
	key["name"], key["payload"] = in.Name, in.Value
	s.content = r.keyedDigest(key, "")
	return s, nil
}

// check fails with errSignalRepeated or a [*Refused] if the id has been used.
func (s *signalOnce) check(ctx context.Context) error {
	if taken, err := s.store.KeyTaken(ctx, s.id); err != nil || !taken {
		return err
	}
	if same, err := s.store.KeyTaken(ctx, s.content); err != nil {
		return err
	} else if same {
		return errSignalRepeated
	}
	return &Refused{"the id " + value.Text(s.name) + " is that of another signal to this run"}
}

// take is the [extraKeys] of the signal's commit.
func (s *signalOnce) take(ctx context.Context, taking []value.Digest) ([]value.Digest, error) {
	return append(taking, s.id, s.content), s.check(ctx)
}

// submitSignal is submit for a signal that has an id. A repeat records nothing and succeeds,
// even if the run has ended since.
func (run *Run) submitSignal(ctx context.Context, in core.Input) (*core.Decision, error) {
	once, err := run.runner.newSignalOnce(ctx, run.ID(), &in)
	if err != nil {
		return nil, err
	}
	in.Ticket = run.runner.Host.secretsFor(run.definition).Text(in.Ticket)
	var d *core.Decision
	if err = once.check(ctx); err == nil {
		d, err = run.submitWith(ctx, in, once.take)
	}
	if errors.Is(err, core.ErrEnded) { // The first sending may have ended it just now.
		if used := once.check(ctx); used != nil {
			err = used
		}
	}
	if errors.Is(err, errSignalRepeated) {
		return &core.Decision{}, nil
	}
	return d, err
}
