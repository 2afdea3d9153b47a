package runner

import (
	"context"
	"errors"

	"github.com/pawl/pawl/internal/backend/tool/capture"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// The methods in this file record what an outside agent says. They hold no lease, and so
// start no effect. They may leave the run running, for a driver to resume. Like all of a
// Run's methods, they are for one goroutine at a time.

// Proposal is a call that an outside agent would make.
type Proposal struct {
	// Key is the agent's own name for it, which makes it safe to repeat.
	Key  string
	Tool string
	// Args is JSON text.
	Args string
	By   *core.Person
	// Unwatched says that the agent may never report on it, which then holds up nothing.
	Unwatched bool
	// AskOnly is as in [core.Input].
	AskOnly bool
}

func (run *Run) proposal(p Proposal) core.Input {
	secrets := run.runner.Host.secretsFor(run.definition)
	return core.Input{Kind: core.InputPropose, Ticket: p.Key, Name: secrets.Text(p.Tool), Args: secrets.Text(p.Args), By: p.By, Unwatched: p.Unwatched, AskOnly: p.AskOnly}
}

// LoadForAgent loads a run, without its descendants, for Propose and RecordReport to be called on.
// The runner's Watch is told of what they record.
func (r *Runner) LoadForAgent(ctx context.Context, id journal.RunID) (*Run, error) {
	run, err := r.load(ctx, id, r.Past)
	if err == nil {
		run.watch = r.Watch
	}
	return run, err
}

// ToolOf gives the tool of a call that an outside agent was told to perform, or else nil.
func (run *Run) ToolOf(call string) *machine.Tool {
	return run.definition.Tools[run.ExternalTool(call)]
}

// Refresh applies the records that others have added.
func (run *Run) Refresh(ctx context.Context) error {
	if run.justRead {
		run.justRead = false
		return nil
	}
	return run.Tell(ctx, nil)
}

// Propose puts a call to the gate if it is due, and says how it stands. Call it again
// to learn more.
func (run *Run) Propose(ctx context.Context, p Proposal) (core.Answer, error) {
	return run.answer(ctx, run.proposal(p))
}

// Withdraw gives up the call with that key, which the agent has not begun, and says how it stands.
func (run *Run) Withdraw(ctx context.Context, key string, by *core.Person) (core.Answer, error) {
	return run.answer(ctx, core.Input{Kind: core.InputWithdraw, Ticket: key, By: by})
}

func (run *Run) answer(ctx context.Context, in core.Input) (core.Answer, error) {
	if err := run.Refresh(ctx); err != nil {
		return core.Answer{}, err
	}
	in.Pause = true
	if _, err := run.submit(ctx, in); err != nil && !errors.Is(err, core.ErrEnded) {
		return core.Answer{}, err
	}
	return run.answerTo(&in), nil
}

// answerTo says how a proposal stands, and why it waits if it is held.
func (run *Run) answerTo(in *core.Input) core.Answer {
	answer := run.Answer(in.Ticket)
	if answer.Stage == core.StageQueued {
		answer.Held = run.HeldFor(in.Name)
	}
	return answer
}

// RecordReport records what an outside agent says of a call that it was allowed to perform.
func (run *Run) RecordReport(ctx context.Context, call string, result tool.Result, by *core.Person) error {
	if err := run.Refresh(ctx); err != nil {
		return err
	}
	if t := run.ToolOf(call); t != nil && result.Value != nil {
		output := capture.NewOutput(t.MaxOutputBytes)
		_, _ = output.Write(value.Canonical(result.Value))
		result.Value, result.Unfit = output.Decode()
	}
	result = recordable(run.runner.Host.secretsFor(run.definition), result)
	_, err := run.submit(ctx, core.Input{Kind: core.InputReport, ID: call, Result: &result, By: by, Pause: true})
	return err
}

// Record records a person's signal or approval, like [Runner.Decide] but on a run that is loaded
// already, and then lets the run take it in.
func (run *Run) Record(ctx context.Context, in core.Input) error {
	in.Value = run.runner.Host.secretsFor(run.definition).Value(in.Value)
	d, err := run.submit(ctx, in)
	if err == nil {
		err = refusalIn(d)
	}
	if err == nil && run.NeedsTick() {
		_, err = run.submit(ctx, core.Input{Kind: core.InputTick, Pause: true})
	}
	return err
}

// Remember saves loading a machine again for the runs that are pinned to it.
func (r *Runner) Remember(m *machine.Machine) { r.machines.LoadOrStore(m.Hash, m) }

// Granted lists the approvals that are in force now, and that no call has used.
func (run *Run) Granted() []core.Grant { return run.Grants(run.runner.now().UnixMilli()) }
