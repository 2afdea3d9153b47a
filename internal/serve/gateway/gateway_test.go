package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/inforce"
	"github.com/pawl/pawl/internal/serve/gateway"
	"github.com/pawl/pawl/internal/testing/must"
)

const written = `{"written":true}`

func TestToolsFollowTheStateInEveryVersion(t *testing.T) {
	for _, version := range mcp.SupportedProtocolVersions() {
		t.Run(version, func(t *testing.T) {
			d := newDesk(t, "")
			c := d.connect(version)
			if got := c.InitializeResult().ProtocolVersion; got != version {
				t.Fatalf("it speaks %s", got)
			}
			c.followStates()
			c.leave()
			d.wantCalls(2)
			if spent := d.wantClosed(core.Succeeded).View().Spent; spent.Steps != 3+2 {
				t.Errorf("three states and two recorded refusals spent %+v", spent)
			}
		})
	}
}

func TestWhatTheAgentIsTold(t *testing.T) {
	d := newDesk(t, "")
	c := d.connect("")
	tools := c.wantTools("echo mine raw write pay last")
	if echo, mine := fmt.Sprint(tools[0].InputSchema), fmt.Sprint(tools[1].InputSchema); !strings.Contains(echo, "text") || strings.Contains(mine, "text") {
		t.Errorf("only a bound argument is to be hidden: %s, %s", echo, mine)
	} else if !tools[0].Annotations.ReadOnlyHint || tools[3].Annotations.ReadOnlyHint {
		t.Error("the hints are not the machine's")
	}
	c.want("echo", `{"n":13}`, "error: the call was not permitted: try another")
	c.want("echo", `{"n":9007199254740994}`, "error: bad arguments*")
	c.want("echo", `{"n":1,"n":13}`, "error: bad arguments*")
	c.want("echo", `{"N":13}`, "error: bad arguments: N: differs only in letter case from n")
	c.want("echo", `[1]`, "error: bad arguments*")
	c.want("any", `{}`, `error: no tool "any" is offered here`)
	c.want("", `{}`, `error: no tool "" is offered here`)
	c.want("echo", `{"text":"`+strings.Repeat("x", core.MaxProposalBytes)+`"}`, "error: the call was not made*limit of 4 MiB")
	c.want("theirs", `{}`, "error: *nothing here performs it")
	d.wantCalls(0)
	c.want("mine", `{"text":"eve"}`, `{"text":"ada"}`)
	c.want("echo", `null`, `{}`)
	c.leave()
	d.wantClosed(core.Succeeded)
}

func TestACallWaitsForAPerson(t *testing.T) {
	d := newDesk(t, "r")
	c := d.connect("")
	answer := c.begin(t.Context(), "pay", `{}`)
	request := receive(t, d.held).Request
	first, second := receive(t, c.progress), receive(t, c.progress)
	if !strings.Contains(second.Message, request) || strings.Contains(second.Message, "board") || second.Progress <= first.Progress {
		t.Errorf("the client was told %+v, then %+v", first, second)
	}
	c.want("echo", `{}`, `{}`)
	d.wantCalls(1)
	d.decide("r", core.Input{Kind: core.InputApprove, ID: request})
	wantAnswer(t, answer, written)

	answer = c.begin(t.Context(), "pay", `{}`)
	d.decide("r", core.Input{Kind: core.InputReject, ID: receive(t, d.held).Request, Note: "for people"})
	wantAnswer(t, answer, "error: the call was not permitted: a person rejected it")
	d.wantCalls(2)
}

func TestACallWaitsOutAPause(t *testing.T) {
	d, ops := newDesk(t, "r"), core.Person{ID: "ops", Via: core.Asserted}
	c, elsewhere := d.connect(""), &runner.Runner{Store: d.Runner.Store, Host: d.Runner.Host}
	must.Value(elsewhere.Change(t.Context(), inforce.Change{Action: inforce.Pause, Tool: "echo", By: ops}))
	answer := c.begin(t.Context(), "echo", `{}`)
	if held := receive(t, d.held).Held; !strings.Contains(held, "paused") {
		t.Errorf("the call waits because %q", held)
	}
	d.wantCalls(0)
	must.Value(elsewhere.Change(t.Context(), inforce.Change{Action: inforce.Unpause, By: ops}))
	wantAnswer(t, answer, `{}`)
}

// giveUp makes a call that needs a person, and cancels it.
func (d *desk) giveUp(c *client) (request string) {
	ctx, cancel := context.WithCancel(d.t.Context())
	answer := c.begin(ctx, "pay", `{}`)
	request = receive(d.t, d.held).Request
	cancel()
	wantAnswer(d.t, answer, "failure: *canceled")
	return request
}

// awaitEvent waits until a run has recorded an event of a kind.
func (d *desk) awaitEvent(run journal.RunID, kind core.EventKind) {
	d.t.Helper()
	must.Eventually(d.t, "the run records "+string(kind), func() (found bool) {
		_, err := d.Runner.Load(d.t.Context(), run, func(_ *runner.Run, entry *core.Entry) {
			found = found || slices.ContainsFunc(entry.Events, func(e core.Event) bool { return e.Kind == kind })
		})
		must.NoError(d.t, err)
		return found
	})
}

// wantNothingDispatched first makes a call that is refused. To record that, the driver
// must catch up with people's decisions and act on them.
func (d *desk) wantNothingDispatched(c *client, id journal.RunID) {
	d.t.Helper()
	c.want("echo", `{"n":13}`, "error: the call was not permitted*")
	run, err := d.Runner.Load(d.t.Context(), id, nil)
	must.NoError(d.t, err)
	if n := run.View().Spent.ToolCalls; n != 0 {
		d.t.Fatalf("%d calls were dispatched", n)
	}
	d.wantCalls(0)
}

func TestAnApprovalOutlastsItsCallAndIsUsedOnce(t *testing.T) {
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart=", restart), func(t *testing.T) {
			d := newDesk(t, "")
			c := d.connect("")
			run, request := receive(t, d.opened), d.giveUp(c)
			d.awaitEvent(run, core.EventSetAside)
			d.decide(run, core.Input{Kind: core.InputApprove, ID: request})
			d.wantNothingDispatched(c, run)
			if restart {
				c.leave()
				d.wantClosed(core.Waiting)
				d.Options.ID = run
				c = d.connect("")
			}
			d.wantCalls(0)
			c.want("pay", `{}`, written)
			if d.giveUp(c) == request {
				t.Error("the request was made again")
			}
			c.leave()
			d.wantClosed(core.Waiting)
			d.wantCalls(1)
		})
	}
}

func TestTheLatestOfIdenticalCallsHasTheApproval(t *testing.T) {
	d := newDesk(t, "r")
	c := d.connect("")
	forgotten := c.begin(t.Context(), "pay", `{}`)
	receive(t, d.held)
	latest := c.begin(t.Context(), "pay", `{}`)
	d.decide("r", core.Input{Kind: core.InputApprove, ID: receive(t, d.held).Request})
	wantAnswer(t, latest, written)
	receive(t, d.held)
	d.decide("r", core.Input{Kind: core.InputCancel})
	wantAnswer(t, forgotten, "error: *")
	c.wantTools("")
	c.leave()
	d.wantClosed(core.Cancelled)
	d.wantCalls(1)
}

func TestAnApprovalExpires(t *testing.T) {
	d := newDesk(t, "", "else: approve", "else: approve, approval: {expires: 50ms}")
	d.connect("").want("pay", `{}`, "error: *expired")
	d.wantCalls(0)
}

func TestAnUnknownOutcomeStopsOnlyItsRepeat(t *testing.T) {
	for _, then := range []string{"error", "die", "hang"} {
		t.Run(then, func(t *testing.T) {
			d := newDesk(t, "r", "concurrency: 4", "timeout: 2s")
			c := d.connect("")
			c.want("write", `{"then":"`+then+`"}`, "error: *call may have taken effect")
			c.want("write", `{"then":"`+then+`"}`, "error: an identical call may have taken effect*")
			c.want("echo", `{}`, `{}`)
			d.decide("r", core.Input{Kind: core.InputResolve, ID: receive(t, d.held).Call, Outcome: machine.Failed})
			c.want("echo", `{}`, `{}`)
			c.leave()
			d.wantClosed(core.Waiting)
			d.wantCalls(3)
		})
	}
}

func TestCallsRunSideBySide(t *testing.T) {
	d := newDesk(t, "")
	c := d.connect("")
	slow := c.begin(t.Context(), "write", `{"then":"wait"}`)
	var answers []<-chan string
	for i := range 40 {
		answers = append(answers, c.begin(t.Context(), "echo", fmt.Sprintf(`{"n":%d}`, 100+i)))
	}
	must.Eventually(t, "the server has two calls", func() bool { return len(d.server.Calls()) >= 2 })
	d.server.Release()
	for i, answer := range answers {
		wantAnswer(t, answer, fmt.Sprintf(`{"n":%d}`, 100+i))
	}
	wantAnswer(t, slow, written)
	c.leave()
	d.wantClosed(core.Succeeded)
	d.wantCalls(41)
	if len(d.server.Pids()) != 1 {
		t.Errorf("the server was started %d times", len(d.server.Pids()))
	}
}

func TestWhatBecomesOfARunWhenItsClientLeaves(t *testing.T) {
	for name, c := range map[string]struct {
		id    journal.RunID
		edits []string
		then  string
		want  core.Status
	}{
		"it hears end":           {want: core.Succeeded},
		"it has no end":          {edits: []string{"{end: {}}", "{stop: {}}", "signals.end", "signals.stop"}, want: core.Cancelled},
		"it ignores end":         {edits: []string{"signals.end) > 0", "signals.end) > 1"}, want: core.Cancelled},
		"it is named":            {id: "r", want: core.Waiting},
		"it has an unknown call": {then: "error", want: core.Waiting},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, c.id, c.edits...)
			client := d.connect("")
			client.want("write", `{"then":"`+c.then+`"}`, "*")
			client.leave()
			d.wantClosed(c.want)
		})
	}
}

func TestARunThatWaitsTooLongEnds(t *testing.T) {
	d := newDesk(t, "", "    listen: [echo]\n", "    listen: [echo]\n    idle: 100ms\n")
	c := d.connect("")
	c.want("last", `{}`, "last page")
	d.awaitEvent(receive(t, d.opened), core.EventEnd)
	c.want("echo", `{}`, "error: the run has ended*")
	c.leave()
	d.wantClosed(core.Failed)
}

func TestOneGatewayHasARunAndAnEndedRunIsRefused(t *testing.T) {
	d := newDesk(t, "r")
	c := d.connect("")
	another := func() error { return d.Serve(t.Context(), io.NopCloser(strings.NewReader("")), nil) }
	if err := another(); !errors.Is(err, journal.ErrLeased) {
		t.Fatal(err)
	}
	c.followStates()
	c.leave()
	if err := another(); err == nil || !strings.Contains(err.Error(), "the run r has ended") {
		t.Fatal(err)
	}
}

func TestErasureEndsTheGateway(t *testing.T) {
	d := newDesk(t, "r")
	c := d.connect("")
	answer := c.begin(t.Context(), "pay", `{}`)
	receive(t, d.held)
	_, err := d.Runner.Erase(t.Context(), "bob", "kim")
	must.NoError(t, err)
	if !errors.Is(c.served(), journal.ErrErased) {
		t.Fatal(c.served())
	}
	wantAnswer(t, answer, "error: the gateway stopped*")
	d.wantCalls(0)
}

func TestWorkBetweenCallsComesFirst(t *testing.T) {
	d := newDesk(t, "", "start: open", "start: first", "  shut:\n", "  first: {call: echo, next: open}\n  shut: {call: write, next: after}\n  after:\n")
	c := d.connect("")
	d.wantCalls(1)
	c.want("last", `{}`, "last page")
	c.want("echo", `{}`, `{}`)
	c.leave()
	d.wantClosed(core.Succeeded)
	d.wantCalls(4)
}

func TestACallThatLosesItsRightWhileItWaitsDoesNotRun(t *testing.T) {
	d := newDesk(t, "r")
	c, err := d.Runner.Converse(t.Context(), d.Machine, d.Options)
	must.NoError(t, err)
	_, err = c.Call(t.Context(), runner.Request{
		Tool: "pay", Entitled: func() error { return io.ErrClosedPipe },
		Waiting: func(a core.Answer) {
			if a.Stage == core.StageApproval {
				_, _ = d.Runner.Decide(t.Context(), "r", core.Input{Kind: core.InputApprove, ID: a.Request, By: &d.Options.Principal})
			}
		},
	})
	must.NoError(t, c.Close())
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Fatal(err)
	}
	d.wantCalls(0)
}

func TestCheck(t *testing.T) {
	const head = "pawl: 1\nname: m\nstart: s\ntools: {a: {external: true}, b: {exec: [b]}}\nstates:\n  s: "
	for state, want := range map[string]string{
		"{end: success}":   "no `listen` state",
		"{listen: [a]}":    "no tool that pawl can perform",
		"{listen: [a, b]}": `["a"] <nil>`,
	} {
		if state != "{end: success}" {
			state = strings.TrimSuffix(state, "}") + ", next: e}\n  e: {end: success}"
		}
		hidden, err := gateway.Check(load(t, head+state))
		if got := fmt.Sprintf("%s %v", value.Canonical(hidden), err); !strings.Contains(got, want) {
			t.Errorf("%s gave %s", state, got)
		}
	}
}
