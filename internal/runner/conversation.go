package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// maxOpenCalls is how many of a conversation's calls may wait for their answers.
const maxOpenCalls = 256

// Conversation drives one run for an outside agent. It keeps the run's lease, its
// state and its MCP servers while the run waits, so that a call costs two commits
// and nothing more. It is safe for use by many goroutines.
type Conversation struct {
	id       journal.RunID
	run      *Run
	observes bool
	catalog  map[string]tool.Listing
	incoming chan *openCall
	// byTicket holds the [adapter.Caller] of each open call that has one.
	byTicket sync.Map
	// callers counts those who are in Call.
	callers atomic.Int64
	// open holds the calls that have yet to be answered, oldest first. Only the driver uses it.
	open  []*openCall
	ready chan struct{}

	stop context.CancelFunc
	done chan struct{}
	err  error

	mu      sync.Mutex
	offered []*machine.Tool
	offers  []model.Tool
	changed chan struct{}
}

// Request is a call that a conversation's agent would make.
type Request struct {
	Tool string
	// Args is JSON text.
	Args string
	// Waiting, unless nil, is told each stage of the call until it is over.
	Waiting func(core.Answer)
	// Entitled, unless nil, is asked before a call that has waited is proposed again.
	// Its error ends the call.
	Entitled func() error
	// Caller, unless nil, is given to the tool's back end.
	Caller *adapter.Caller
}

// openCall is a call on its way to the driver, and its answers on their way back.
type openCall struct {
	ctx      context.Context
	in       core.Input
	entitled func() error
	// recordsAtProposal is how many records the run had when the call was last proposed.
	recordsAtProposal int64
	proposedAt        time.Time
	refused           bool
	// request is the latest request for approval that the call has waited on.
	request string
	answers chan core.Answer
	failed  chan error
}

// Converse starts a run or, as [Runner.Start] would, resumes it. It is driven
// until ctx ends, [Conversation.Close] is called, or the run ends. It fails with
// [journal.ErrLeased] while another driver has the run. One that has ended already
// is Done on return.
func (r *Runner) Converse(ctx context.Context, m *machine.Machine, o Options) (*Conversation, error) {
	c := &Conversation{incoming: make(chan *openCall), ready: make(chan struct{}), done: make(chan struct{}), changed: make(chan struct{})}
	ctx, c.stop = context.WithCancel(ctx)
	go func() {
		defer close(c.done)
		run, found, err := r.createOrLoad(ctx, m, o, func(origin core.Origin) (*Run, error) {
			origin.Gateway = true
			return r.createAndDrive(ctx, m, origin, nil, nil, c)
		})
		if found && err == nil {
			run.conversation = c
			err = r.resume(ctx, run, nil)
		}
		if run != nil && run.Ended() {
			c.offer(run)
		}
		if stopped := errors.Is(err, ErrStopped) || ctx.Err() != nil && errors.Is(err, ctx.Err()); !stopped {
			c.err = err
		}
	}()
	select {
	case <-c.ready:
	case <-c.done:
		c.stop()
		if c.err != nil || c.run == nil {
			return nil, cmp.Or(c.err, ErrStopped)
		}
	}
	return c, nil
}

// ID names the run.
func (c *Conversation) ID() journal.RunID { return c.id }

// Machine is the definition to which the run is pinned.
func (c *Conversation) Machine() *machine.Machine { return c.run.definition }

// Observes reports whether the run was started with [Runner.Observe].
func (c *Conversation) Observes() bool { return c.observes }

// Listing is what the run pinned of a tool when it started.
func (c *Conversation) Listing(name string) tool.Listing { return c.catalog[name] }

// Done is closed once the run is no longer driven.
func (c *Conversation) Done() <-chan struct{} { return c.done }

// Close lets writes finish, gives the lease up, and says why the driver failed, if it did.
func (c *Conversation) Close() error {
	c.stop()
	<-c.done
	return c.err
}

// Offers describes the tools that may be called now. changed is closed when that is
// no longer so.
func (c *Conversation) Offers() (tools []model.Tool, changed <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.offers, c.changed
}

// Call proposes a call, and waits until it is done or unknown. If ctx ends first, a
// call that has started goes on, and no other will start. A call of an external tool
// that passes the gate fails, since nobody here performs it.
func (c *Conversation) Call(ctx context.Context, r Request) (core.Answer, error) {
	defer c.callers.Add(-1)
	if c.callers.Add(1) > maxOpenCalls {
		return core.Answer{}, badInput("%d calls are open already, which is the limit", maxOpenCalls)
	}
	a := &openCall{ctx: ctx, entitled: r.Entitled, answers: make(chan core.Answer, 1), failed: make(chan error, 1)}
	a.in = c.run.proposal(Proposal{Key: randomName(12), Tool: r.Tool, Args: r.Args})
	a.in.Transient = true
	if r.Caller != nil {
		c.byTicket.Store(a.in.Ticket, r.Caller)
		defer c.byTicket.Delete(a.in.Ticket)
	}
	for incoming := c.incoming; ; {
		select {
		case incoming <- a:
			incoming = nil
		case answer := <-a.answers:
			if final(answer) {
				return answer, nil
			} else if r.Waiting != nil {
				r.Waiting(answer)
			}
		case err := <-a.failed:
			return core.Answer{}, err
		case <-ctx.Done():
			if !closed(c.done) {
				return core.Answer{}, ctx.Err()
			}
		case <-c.done:
			// After a failure, the run in memory may be ahead of its journal.
			if answer := c.run.Answer(a.in.Ticket); c.err == nil && final(answer) {
				return answer, nil
			}
			return core.Answer{}, cmp.Or(c.err, ErrStopped)
		}
	}
}

func (c *Conversation) callerOf(ticket string) *adapter.Caller {
	stored, _ := c.byTicket.Load(ticket)
	caller, _ := stored.(*adapter.Caller)
	return caller
}

func final(a core.Answer) bool { return a.Stage == core.StageDone || a.Stage == core.StageUnknown }

// serve proposes each open call that is queued, and sends each caller its call's stage.
func (c *Conversation) serve(d *driver) error {
	run := d.run
	for records := int64(-1); records != run.Records(); {
		records = run.Records()
		for i, a := range c.open {
			if !a.mayFareBetter(run) || !a.isQueued(run) || a.leavesApprovalToLater(run, c.open[i+1:]) {
				continue
			} else if err := a.propose(d); err != nil {
				return err
			}
		}
		c.open = slices.DeleteFunc(c.open, func(a *openCall) bool { return a.refused })
	}
	// An agent that has its answer must find the tools that go with it.
	c.announce(run)
	c.open = slices.DeleteFunc(c.open, func(a *openCall) bool {
		answer := run.answerTo(&a.in)
		a.request = cmp.Or(answer.Request, a.request)
		select {
		case <-a.answers: // Drop an answer that is out of date.
		default:
		}
		a.answers <- answer
		return final(answer) || a.ctx.Err() != nil
	})
	return nil
}

// mayFareBetter reports whether anything can have changed since the call was last proposed. Room
// in a limit comes with no record in the run.
func (a *openCall) mayFareBetter(run *Run) bool {
	return a.recordsAtProposal != run.Records() || time.Since(a.proposedAt) > pollEvery/2
}

func (a *openCall) isQueued(run *Run) bool {
	return !a.refused && a.ctx.Err() == nil && run.Answer(a.in.Ticket).Stage == core.StageQueued
}

// leavesApprovalToLater reports whether a later call waits for the same approval, and so
// gets it. Some clients abandon a call without saying so, and then make it again.
func (a *openCall) leavesApprovalToLater(run *Run, later []*openCall) bool {
	return a.request != "" && slices.ContainsFunc(later, func(b *openCall) bool { return b.request == a.request && b.isQueued(run) })
}

// propose fails only if the driver must stop.
func (a *openCall) propose(d *driver) error {
	var refusal error
	if a.recordsAtProposal != 0 && a.entitled != nil {
		refusal = a.entitled()
	}
	if refusal == nil {
		if refusal = d.submit(a.in); refusal != nil && !isBadInput(refusal) {
			return refusal
		}
	}
	a.recordsAtProposal, a.proposedAt = d.run.Records(), time.Now()
	if refusal != nil {
		a.failed <- refusal
		a.refused = true
	} else if answer := d.run.Answer(a.in.Ticket); answer.Stage == core.StagePerform {
		result := tool.Result{End: tool.Refused, Error: "the tool is external, and nothing here performs it"}
		return d.submit(core.Input{Kind: core.InputReport, ID: answer.Call, Result: &result})
	}
	return nil
}

// announce updates the tools on offer, unless the run will leave its state by itself.
func (c *Conversation) announce(run *Run) {
	if !run.Ended() && run.State().Work != machine.Listen && run.Status() == core.Running {
		return
	}
	first := c.run == nil
	c.offer(run)
	if first && !run.Ended() {
		close(c.ready)
	}
}

func (c *Conversation) offer(run *Run) {
	offered := run.Offered()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(offered, c.offered) {
		close(c.changed)
		c.offered, c.offers, c.changed = offered, run.Offer(offered), make(chan struct{})
	}
	if c.run == nil {
		c.id, c.run, c.observes, c.catalog = run.ID(), run, run.Origin().Observe, run.Origin().Catalog
	}
}
