// Package gateway is an MCP server in front of a machine's tools. It decides nothing:
// every call goes to the gate of a [runner.Conversation], and the answer comes back.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

const (
	// endSignal tells a machine that its client has left.
	endSignal = "end"
	// leaseWithin is how long a gateway that is being replaced has to let go of its run.
	leaseWithin = 2 * time.Second
	leaseEvery  = 100 * time.Millisecond
)

var errEnded = errors.New("has ended, and takes no more calls")

// Gateway serves one machine.
type Gateway struct {
	Runner  *runner.Runner
	Machine *machine.Machine
	// Options start its runs. With no ID, each client has a run that ends when it leaves.
	Options runner.Options
	Version string
	Watcher Watcher
}

// Watcher is told, from many goroutines, what a gateway's operator should know.
type Watcher interface {
	// Opened is told of a run that now takes calls.
	Opened(*runner.Conversation)
	// Held is told of a call that needs a person: to approve it, or to settle it.
	Held(run journal.RunID, tool string, answer core.Answer)
	// Closed is told how a run stands once the gateway has let go of it.
	Closed(*runner.Run)
}

// Check refuses a machine with nothing for a gateway to offer. It names the external
// tools, which a gateway can't perform, and so hides.
func Check(m *machine.Machine) (hidden []string, err error) {
	var listens, offers bool
	for _, state := range m.Order {
		if state.Work != machine.Listen {
			continue
		}
		listens = true
		for _, t := range state.Tools {
			offers = offers || t.Kind != machine.ExternalTool
			if t.Kind == machine.ExternalTool && !slices.Contains(hidden, t.Name) {
				hidden = append(hidden, t.Name)
			}
		}
	}
	if !listens {
		err = fmt.Errorf("the machine %s has no `listen` state, so it takes no calls from an outside agent", m.Name)
	} else if !offers {
		err = fmt.Errorf("the machine %s listens for no tool that pawl can perform; give its tools `mcp`, `exec`, `http` or `func` in place of `external`", m.Name)
	}
	return hidden, err
}

// open starts a run for a principal, or takes up the one that the options name.
func (g *Gateway) open(ctx context.Context, who core.Person) (*runner.Conversation, error) {
	o := g.Options
	o.Principal = who
	c, err := g.Runner.Converse(ctx, g.Machine, o)
	for deadline := time.Now().Add(leaseWithin); errors.Is(err, journal.ErrLeased) && time.Now().Before(deadline); {
		time.Sleep(leaseEvery)
		c, err = g.Runner.Converse(ctx, g.Machine, o)
	}
	if errors.Is(err, journal.ErrLeased) {
		return nil, fmt.Errorf("%w; stop the gateway that has it, or choose another id", err)
	} else if err != nil {
		return nil, err
	}
	if isDone(c) {
		if err := cmp.Or(c.Close(), ctx.Err()); err != nil {
			return nil, err
		}
		return nil, &core.BadInput{Err: fmt.Errorf("the run %s %w; a new one needs another id", c.ID(), errEnded)}
	}
	g.Watcher.Opened(c)
	return c, nil
}

func isDone(c *runner.Conversation) bool {
	select {
	case <-c.Done():
		return true
	default:
		return false
	}
}

// close lets go of a conversation. Once ctx has ended, it takes only a little longer.
func (g *Gateway) close(ctx context.Context, c *runner.Conversation, who core.Person) error {
	if err := c.Close(); err != nil {
		return err
	}
	grace, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(runner.StopGrace, stop) })()
	run, err := g.Runner.Load(grace, c.ID(), nil)
	if err == nil && g.Options.ID == "" {
		run, err = g.endAbandonedRun(grace, run, who)
	}
	if errors.Is(err, journal.ErrLeased) { // A server on the same store has taken it up.
		return nil
	} else if err == nil {
		g.Watcher.Closed(run)
	}
	return err
}

// endAbandonedRun keeps a run whose client has left from listening for ever.
func (g *Gateway) endAbandonedRun(ctx context.Context, run *runner.Run, who core.Person) (_ *runner.Run, err error) {
	if run.Status() == core.Running {
		run, err = g.Runner.Resume(ctx, run.ID())
		if err != nil {
			return nil, err
		}
	}
	// An approval, asked for or given, is kept for the same call in a later gateway.
	if run.Ended() || run.Approving() {
		return run, nil
	}
	empty := map[string]any{}
	if end := run.Machine().Signals[endSignal]; end != nil && end.Check(empty) == nil {
		if _, err = g.Runner.Decide(ctx, run.ID(), core.Input{Kind: core.InputSignal, Name: endSignal, Value: empty, By: &who}); err != nil {
			return nil, err
		}
		run, err = g.Runner.Resume(ctx, run.ID())
		if err != nil || run.NeedsPerson() {
			return run, err
		}
	}
	if run.Ended() || run.State().Work != machine.Listen {
		return run, nil
	}
	return g.Runner.Decide(ctx, run.ID(), core.Input{Kind: core.InputCancel, By: &who, KeepsCalls: true, Note: "its MCP client has left"})
}
