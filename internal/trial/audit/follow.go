package audit

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/trial/transcript"
)

// follower takes one run through one transcript.
type follower struct {
	*Auditor
	run    *core.Run
	report *Report
	// reserved is what the run has taken of limits.
	reserved []core.Reservation
	// serial is the transcript's, and repeatedFrom that of the call in hand.
	serial, repeatedFrom int
	// replaying says that an earlier line had the input in hand, and has shared what came of it.
	replaying bool
	// unread says that the model has had text which the transcript leaves out. As behind a gateway, that taints the run.
	unread bool
}

// step submits an input, and then each input that follows from it, until the run ends or
// waits. An input to a run that has ended changes nothing.
func (f *follower) step(first core.Input) error {
	for due := []core.Input{first}; len(due) > 0; due = due[1:] {
		due[0].At = f.options.Now.UnixMilli()
		d, err := f.run.Step(due[0], core.Facts{KeyTaken: f.held, Used: f.used})
		if errors.Is(err, core.ErrEnded) {
			return nil
		} else if err != nil {
			return err
		}
		f.share(d.TakeKeys, d.FreeKeys)
		f.reserve(d.Reservations)
		for _, e := range d.Effects {
			due = append(due, failEffect(e))
		}
		f.report.Unperformed += len(d.Effects)
		if len(due) == 1 && f.run.NeedsTick() {
			due = append(due, core.Input{Kind: core.InputTick})
		}
	}
	return nil
}

// failEffect fails an effect of the machine's own, in a way that is never tried again:
// no time passes in an audit, so no backoff would end.
func failEffect(e core.Effect) core.Input {
	if e.Request != nil {
		return core.Input{Kind: core.InputReply, Reply: &model.Reply{Stop: model.Failed, Error: "an audit asks no model", Permanent: true}}
	}
	result := &tool.Result{End: tool.Refused, Error: "an audit runs no tool", RetryAfterMS: math.MaxInt64}
	in := core.Input{Kind: core.InputResult, ID: e.ID, Attempt: e.Attempt, Result: result}
	if e.Tool.Machine != nil {
		in.Child = &core.Report{Status: core.Failed}
	}
	return in
}

// stepFor submits an input that concerns a call.
func (f *follower) stepFor(c *Call, in core.Input, replaying bool) error {
	f.repeatedFrom, f.replaying = c.repeatedFrom, replaying
	defer func() { f.repeatedFrom, f.replaying = 0, false }()
	return f.step(in)
}

func (f *follower) signal(name string, payload any) error {
	return f.step(core.Input{Kind: core.InputSignal, Name: name, Value: payload, By: &f.options.Principal})
}

// calls judges calls that were made together, as they would be live: each is gated
// when all arrive, and one that must wait is gated again when its turn comes. Whatever
// the verdict, each then enters the history with its recorded result.
func (f *follower) calls(calls []*transcript.Call) error {
	first, room := len(f.report.Calls), 1
	if state := f.run.State(); state != nil {
		room = max(state.Concurrency, 1)
	}
	for i, c := range calls {
		f.report.Calls = append(f.report.Calls, Call{Index: first + i, Tool: c.Tool, args: c.Args, repeatedFrom: c.RepeatedFrom})
		f.unread = f.unread || c.AfterUnread
		err := f.judge(&f.report.Calls[first+i])
		if err == nil && i < room {
			err = f.observe(&f.report.Calls[first+i])
		}
		if err != nil {
			return err
		}
	}
	done := make([]bool, len(calls))
	// A call that depends on an open one gets its turn only when those beside it are over too.
	for _, started := range []bool{true, false} {
		for i, c := range calls {
			if (f.report.Calls[first+i].Decision != "" && i < room) != started || done[i] {
				continue
			} else if err := f.complete(&f.report.Calls[first+i], c.Result); err != nil {
				return err
			}
			done[i] = true
		}
	}
	return nil
}

func (c *Call) ticket() string { return strconv.Itoa(c.Index) }

// submit gives the core a call. refused says why it would not even look at it.
func (f *follower) submit(kind core.InputKind, c *Call) (refused, err error) {
	err = f.stepFor(c, core.Input{Kind: kind, Ticket: c.ticket(), Name: c.Tool, Args: c.args, Transient: f.unread}, c.repeatedFrom != 0)
	if bad, ok := errors.AsType[*core.BadInput](err); ok {
		return bad, nil
	}
	return nil, err
}

// judge puts a call to the gate, unless it has its verdict. One that must wait gets none.
func (f *follower) judge(c *Call) error {
	if c.Decision != "" {
		return nil
	}
	refused, err := f.submit(core.InputPropose, c)
	switch a := f.run.Answer(c.ticket()); {
	case refused != nil:
		c.addObjection(Deny, core.Objection{Reason: refused.Error()})
	case a.Stage == core.StagePerform:
		c.Decision = Allow
	case a.Stage == core.StageApproval:
		for _, need := range a.Needs {
			c.addObjection(Approve, core.Objection{Rule: need.Rule, Reason: need.Reason})
		}
	case a.Stage == core.StageDone && len(a.Objections) == 0:
		c.addObjection(Deny, core.Objection{Reason: a.Told})
	case a.Stage == core.StageDone:
		for _, o := range a.Objections {
			c.addObjection(Deny, o)
		}
	}
	return err
}

func (c *Call) addObjection(d Decision, o core.Objection) {
	if c.Decision == "" {
		c.Decision, c.Reason = d, o.Reason
	}
	c.objections = append(c.objections, o)
	if o.Rule != "" {
		c.Rules = append(c.Rules, o.Rule)
		c.Rule = &c.Rules[0]
	}
}

// observe enters in the history a call that was stopped, unless it is there already.
func (f *follower) observe(c *Call) error {
	if len(c.objections) == 0 || f.run.Answer(c.ticket()).Stage == core.StagePerform {
		return nil
	}
	_, err := f.submit(core.InputObserve, c)
	return err
}

// complete takes a call whose turn has come to its end.
func (f *follower) complete(c *Call, result *transcript.Result) error {
	if err := f.judge(c); err != nil {
		return err
	} else if c.Decision == "" {
		return fmt.Errorf("the gate gave no verdict on call %d, which is a bug in pawl", c.Index)
	} else if err := f.observe(c); err != nil {
		return err
	}
	repeated := c.repeatedFrom != 0
	late := repeated && result != nil && !result.Repeated
	if repeated {
		f.report.Repeated++
	} else if result == nil {
		f.report.Unanswered++
	}
	if late {
		defer func() { f.report.late = append(f.report.late, *c) }()
	}
	if a := f.run.Answer(c.ticket()); a.Stage == core.StagePerform {
		c.Observed = a.Observed
		in := core.Input{Kind: core.InputReport, ID: a.Call}
		in.Result, c.Undecoded = recorded(f.m.Tools[c.Tool], result)
		return f.stepFor(c, in, repeated && !late)
	} else if !repeated && f.run.Status() == core.Waiting && f.run.State().Work != machine.Listen {
		f.report.Unheard++
	}
	return nil
}
