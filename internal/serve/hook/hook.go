// Package hook puts the calls of a coding agent, Claude Code or Codex, to a machine's gate.
// The client starts a process for each event, so all that lasts is in the store: a session
// is a run, and its calls are those of an outside agent that may never report.
package hook

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/backend/footprint"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

// Client is a coding agent's program.
type Client string

// The clients.
const (
	Claude Client = "claude"
	Codex  Client = "codex"
)

const (
	userSignal = "user"
	// maxAsking keeps requests that nobody answers from using up the run's room for them.
	maxAsking      = 50
	maxReasonChars = 600
)

// Hook handles one client's events.
type Hook struct {
	Client  Client
	Machine *machine.Machine
	Runner  *runner.Runner
	// Dir is the machine's folder, and User is who sits at the client.
	Dir  string
	User core.Person
	// Place has the home folder and pawl's own files. Each event supplies the rest.
	Place footprint.Place
	// Lock is a file by which hooks take turns, where they would otherwise race and read their run again.
	Lock string
	// Hint gives a pawl command for a person to copy.
	Hint func(words ...string) string
}

// Check says why a machine can't serve a hook.
func Check(m *machine.Machine) error {
	if !m.Listens() {
		return errors.New("it has no listen state, so it takes no calls; `pawl init coding` writes one that does")
	}
	for _, state := range m.Order {
		for _, t := range state.Tools {
			if state.Work == machine.Listen && (!t.External || t.Bind != nil) {
				return fmt.Errorf("the client performs its own calls as they are, so the tool %s needs `external: true`, and no `bind`", t.Name)
			}
		}
	}
	return nil
}

// Handle records an event, and gives the objection to it, if there is one. After an error
// the client must be made to block.
func (h *Hook) Handle(ctx context.Context, e *Event) (*Answer, error) {
	run, err := h.runOf(ctx, e)
	if err != nil {
		return nil, err
	}
	var proposal runner.Proposal
	if e.Name == callProposed {
		if proposal, err = h.proposal(run, e); err != nil {
			return nil, err
		}
	}
	defer h.takeTurn(ctx)()
	if err := run.Refresh(ctx); err != nil {
		return nil, err
	}
	switch {
	case e.Name == callProposed:
		return h.judge(ctx, run, e, proposal)
	case run.Ended():
	case e.Name == userPrompts:
		err = h.hearPrompt(ctx, run, e.Prompt)
	case e.Name == callEnded, e.Name == callFailed:
		err = h.report(ctx, run, e)
	}
	return nil, err
}

func (h *Hook) proposal(run *runner.Run, e *Event) (runner.Proposal, error) {
	args, isObject := e.Input.(map[string]any)
	if !isObject {
		return runner.Proposal{}, errors.New("the event's tool_input is not an object")
	}
	name := e.Tool
	if h.Machine.Tools[footprint.OtherTool] != nil && (h.Machine.Tools[name] == nil || name == footprint.OtherTool) {
		name, args = footprint.OtherTool, map[string]any{"tool": name, "input": args}
	}
	place := h.Place
	place.Dir, place.Workspace = filepath.ToSlash(e.Dir), workspaceOf(run)
	written, err := value.Marshal(footprint.Add(h.Machine.Tools[name], args, place))
	return runner.Proposal{Tool: name, Args: string(written), Unwatched: true}, err
}

// keys gives the key under which a call's id was last proposed, if it was, and the next that is free.
func keys(run *runner.Run, callID string) (last, free string) {
	for n := 1; ; n++ {
		free = callID + "#" + strconv.Itoa(n)
		if _, _, taken := run.Proposed(free); !taken {
			return last, free
		}
		last = free
	}
}

func (h *Hook) judge(ctx context.Context, run *runner.Run, e *Event, p runner.Proposal) (*Answer, error) {
	last, free := keys(run, cmp.Or(e.CallID, rand.Text()))
	p.Key = free
	// A hook that is set up twice is told of each call twice.
	if name, args, _ := run.Proposed(last); name == p.Tool && args == p.Args && run.Answer(last).Stage == core.StagePerform {
		return nil, nil
	}
	if asking := run.TicketsAsking(); len(asking) >= maxAsking {
		if _, err := run.Withdraw(ctx, asking[0], nil); err != nil {
			return nil, err
		}
	}
	a, err := h.propose(ctx, run, p)
	switch id := string(run.ID()); {
	case err != nil:
		return nil, err
	case a.Stage == core.StagePerform:
		return nil, nil
	case a.Stage == core.StageApproval && h.clientAsks(run, p.Tool, a):
		return ask(question(a.Needs)), nil
	case a.Stage == core.StageApproval:
		return deny(fmt.Sprintf("this call needs a person's approval. Ask the user to read `%s` and run `%s` in their own terminal, and then make the same call again",
			h.Hint("show", id), h.Hint("approve", id, a.Request))), nil
	case a.Stage != core.StageDone:
		// It must not start later, when the client has long been told no.
		_, err := run.Withdraw(ctx, p.Key, nil)
		return deny(fmt.Sprintf("%s; the user can see why with `%s`", cmp.Or(a.Held, "the call can't go ahead for now"), h.Hint("show", id))), err
	case h.Machine.Tools[p.Tool] == nil:
		return deny(a.Told + ". The user can add it to the machine, or add a tool named `other` for all that the machine does not list"), nil
	}
	return deny(cmp.Or(a.Told, "the call was not permitted")), nil
}

// propose puts a call to the gate, after any work that the machine has to do first.
func (h *Hook) propose(ctx context.Context, run *runner.Run, p runner.Proposal) (core.Answer, error) {
	a, err := run.Propose(ctx, p)
	if err != nil || a.Stage != core.StageQueued {
		return a, err
	}
	if _, err := h.Runner.Resume(ctx, run.ID()); err != nil && !errors.Is(err, journal.ErrLeased) {
		return a, err
	}
	return run.Propose(ctx, p)
}

// clientAsks reports whether the client's own prompt can stand for an approval. Codex has
// none. It can't where a rule names who must approve, or where a key or a share of a limit must be taken first.
func (h *Hook) clientAsks(run *runner.Run, name string, a core.Answer) bool {
	t := h.Machine.Tools[name]
	return h.Client == Claude && len(h.Machine.Approvers) == 0 && t.Once == nil && !run.Limited(t) &&
		!slices.ContainsFunc(a.Needs, func(need core.Need) bool { return need.Who() != "" || need.Count > 1 })
}

func question(needs []core.Need) string {
	var parts []string
	for _, need := range needs {
		part := need.Reason
		if items, isList := need.See.([]any); isList {
			for _, item := range items {
				part += "; " + value.Text(item)
			}
		} else if need.See != nil {
			part += "; " + value.Text(need.See)
		}
		parts = append(parts, part+" (rule "+need.Rule+need.From.Of()+")")
	}
	return text.Inert(text.Clip(strings.Join(parts, ". "), maxReasonChars))
}

// report records how a call ended.
func (h *Hook) report(ctx context.Context, run *runner.Run, e *Event) (err error) {
	key, _ := keys(run, e.CallID)
	name, args, found := run.Proposed(key)
	if !found { // It began before the hook was set up, or before the machine was edited.
		return nil
	}
	a := run.Answer(key)
	// The client says nothing of its prompt's answer, but it ran the call only after a yes.
	if a.Stage == core.StageApproval && h.clientAsks(run, name, a) {
		if err := run.Record(ctx, core.Input{Kind: core.InputApprove, ID: a.Request, By: &h.User, Note: "at the client's prompt"}); err != nil {
			return err
		}
		a = run.Answer(key)
	}
	if a.Stage == core.StageQueued {
		a, err = h.propose(ctx, run, runner.Proposal{Key: key, Tool: name, Args: args, Unwatched: true})
	}
	if err != nil || a.Stage != core.StagePerform {
		return err
	}
	return run.RecordReport(ctx, a.Call, resultOf(h.Machine.Tools[name], e), nil)
}

// resultOf leaves out the output of a tool that is given footprints, unless it has a schema for it.
func resultOf(t *machine.Tool, e *Event) tool.Result {
	result := tool.Result{End: tool.Answered, IsError: e.Name == callFailed}
	if footprint.Wanted(t) && t.Result == nil {
		return result
	}
	if e.Error != nil {
		result.Log = value.Text(e.Error)
	}
	if len(e.Response) > 0 {
		if err := value.Unmarshal(e.Response, &result.Value, lenient); err != nil {
			result.Value, result.Unfit = nil, "the result is not JSON that pawl can keep"
		}
	}
	return result
}

func (h *Hook) hearPrompt(ctx context.Context, run *runner.Run, prompt string) error {
	// The user has moved on, so the client's earlier questions were answered with no.
	for _, key := range run.TicketsAsking() {
		if name, _, _ := run.Proposed(key); h.clientAsks(run, name, run.Answer(key)) {
			if _, err := run.Withdraw(ctx, key, nil); err != nil {
				return err
			}
		}
	}
	if _, declared := h.Machine.Signals[userSignal]; !declared {
		return nil
	}
	return run.Record(ctx, core.Input{Kind: core.InputSignal, Name: userSignal, Value: prompt, By: &h.User})
}
