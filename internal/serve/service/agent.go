package service

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
)

// lossWithin is how long a stopping server waits to see whether an agent's hold breaks. A
// server that stops because its parent has died learns of both at about the same time.
const lossWithin = 500 * time.Millisecond

// Patience says how long an outside agent waits for its run to change.
type Patience struct {
	Wait time.Duration
	// Present, unless nil, is asked before each further look at the run. It fails if the agent is
	// no longer to be served.
	Present func() error
}

// await looks at a run, and again whenever it may have changed, until look says
// that it is done, patience runs out, or the service closes.
func (s *Service) await(ctx context.Context, who core.Person, id journal.RunID, p Patience, look func(*runner.Run) (done bool, err error)) error {
	if _, err := s.authorize(ctx, who, Call, id); err != nil {
		return err
	}
	var changed chan struct{}
	if p.Wait > 0 {
		joined, leave, err := s.followers.join(who.ID, id)
		if err != nil {
			return err
		}
		defer leave()
		changed = joined
	}
	for done, limit := false, time.After(p.Wait); ; {
		err := s.withRun(ctx, id, func(run *runner.Run) (err error) {
			done, err = look(run)
			return err
		})
		if err != nil || done || p.Wait == 0 {
			return err
		}
		select {
		case <-changed:
		case <-time.After(followEvery):
		case <-ctx.Done():
		case <-limit:
			return nil
		case <-s.closing:
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		} else if p.Present == nil {
			continue
		} else if err := p.Present(); err != nil {
			return err
		}
	}
}

// Tools lists what a run offers an outside agent, once it has come to rest.
func (s *Service) Tools(ctx context.Context, who core.Person, id journal.RunID, p Patience) (offer report.Offer, err error) {
	err = s.await(ctx, who, id, p, func(run *runner.Run) (bool, error) {
		offer = report.OfOffer(run)
		return atRest(run), nil
	})
	return offer, err
}

// atRest reports whether a run is not on its way to another state.
func atRest(run *runner.Run) bool {
	return run.Status() != core.Running || len(run.Offered()) > 0 && !run.NeedsTick()
}

// Propose puts an outside agent's call to the gate, and says how it stands once its
// stage is other than seen. Nothing is proposed for an agent that has gone.
func (s *Service) Propose(ctx context.Context, who core.Person, id journal.RunID, call runner.Proposal, seen core.Stage, p Patience) (out report.Call, err error) {
	call.By = &who
	err = s.await(ctx, who, id, p, func(run *runner.Run) (bool, error) {
		answer, err := run.Propose(ctx, call)
		out = describeCall(who, run, answer)
		return answer.Stage != seen || call.AskOnly && atRest(run), err
	})
	return out, err
}

// Withdraw gives up the call that an agent proposed under a key, and has not begun.
func (s *Service) Withdraw(ctx context.Context, who core.Person, id journal.RunID, key string) (out report.Call, err error) {
	err = s.await(ctx, who, id, Patience{}, func(run *runner.Run) (bool, error) {
		answer, err := run.Withdraw(ctx, key, &who)
		out = describeCall(who, run, answer)
		return true, err
	})
	return out, err
}

// describeCall gives reasons only to those who may read the run.
func describeCall(who core.Person, run *runner.Run, answer core.Answer) report.Call {
	return report.OfCall(run, answer, May(who, Browse))
}

// Report records what became of the call that an agent proposed under a key.
func (s *Service) Report(ctx context.Context, who core.Person, id journal.RunID, key string, result tool.Result) (out report.Call, err error) {
	err = s.await(ctx, who, id, Patience{}, func(run *runner.Run) (bool, error) {
		call := run.Answer(key).Call
		if call == "" {
			return false, noCallToPerform(key)
		}
		// A run ends with no call open, so to report after that is to repeat.
		if err := run.RecordReport(ctx, call, result, &who); err != nil && !errors.Is(err, core.ErrEnded) {
			return false, err
		}
		out = describeCall(who, run, run.Answer(key))
		return true, nil
	})
	return out, err
}

func noCallToPerform(key string) error {
	return &runner.Refused{Reason: fmt.Sprintf("the run has no call with the key %q for an agent to perform", key)}
}

// Hold lasts while an agent performs a call, and calls beat at least every second. If
// ctx ends or beat fails first, the agent is taken to have died in mid-call.
func (s *Service) Hold(ctx context.Context, who core.Person, id journal.RunID, key string, beat func() error) error {
	held, over, lost := false, false, false
	err := s.await(ctx, who, id, Patience{Wait: math.MaxInt64}, func(run *runner.Run) (bool, error) {
		over = run.Answer(key).Stage != core.StagePerform
		if over && !held {
			return false, noCallToPerform(key)
		}
		held = true
		err := beat()
		lost = err != nil
		return over, err
	})
	if !held || over {
		return err
	} else if err == nil { // The service is closing.
		select {
		case <-ctx.Done():
		case <-time.After(lossWithin):
		}
	}
	if lost || ctx.Err() != nil {
		s.recordAgentLoss(context.WithoutCancel(ctx), id, key)
	}
	return err
}

// recordAgentLoss records that an agent went away in mid-call, unless it has reported. If
// that fails, the state's timeout has the same effect later.
func (s *Service) recordAgentLoss(ctx context.Context, id journal.RunID, key string) {
	err := s.withRun(ctx, id, func(run *runner.Run) error {
		if run.Answer(key).Stage != core.StagePerform {
			return nil
		}
		return run.RecordReport(ctx, run.Answer(key).Call, tool.Result{End: tool.Broken, Error: "the agent went away before it reported"}, nil)
	})
	if err != nil {
		s.Log.WarnContext(ctx, "the loss of an agent could not be recorded", "run", id, "error", err)
	}
}
