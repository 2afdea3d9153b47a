package eval

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/backend/model/script"
	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/runner"
)

// sampleChars bounds the values that a message quotes or suggests.
const sampleChars = 200

// standIn is the runner's. It declines only a call that may really be performed.
func (t *trial) standIn(origin *core.Origin, e core.Effect) (tool.Result, bool) {
	if result, found := t.recorded(e.Tool, e.Args); found {
		return result, true
	}
	switch {
	case t.isolated:
		return t.lackResult(e.Tool, e.Args), true
	case !origin.Dry || e.Tool.Effect == machine.Read:
		return tool.Result{}, false
	}
	t.lack("results", fmt.Sprintf("%s is no read, and the case records no result for it; add one under `results`, or use --live", e.Tool.Name))
	return tool.Result{End: tool.Refused, Error: "the case records no result for this write, and the run is not live"}, true
}

// recorded gives what the case has for an attempt at a call.
func (t *trial) recorded(called *machine.Tool, args map[string]any) (tool.Result, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.calling; s != nil && s.result != nil && s.in.Name == called.Name {
		return *s.result, true
	}
	found := -1
	for i, r := range t.c.results {
		if r.answers(called, args) {
			found = i
			if !t.used[i] {
				break
			}
		}
	}
	if found < 0 {
		return tool.Result{}, false
	}
	t.used[found] = true
	return t.c.results[found].result, true
}

func (r *recordedResult) answers(called *machine.Tool, args map[string]any) bool {
	for name, want := range r.args {
		if got, given := args[name]; !given || !value.Equal(got, want) {
			return false
		}
	}
	return r.tool == called.Name
}

// lack notes that the case is missing a stand-in under a key, which fails it.
func (t *trial) lack(key, why string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.ContainsFunc(t.lacking, func(u Unmet) bool { return u.Why == why }) {
		t.lacking = append(t.lacking, Unmet{Name: key, Line: t.c.line, Why: why})
	}
}

// lackResult notes that a call has no stand-in, and gives the result that lets its run go on.
func (t *trial) lackResult(called *machine.Tool, args map[string]any) tool.Result {
	advice := fmt.Sprintf("add, for example, `results: {%s: %s}`", called.Name, sample(called.Result))
	if slices.ContainsFunc(t.c.results, func(r recordedResult) bool { return r.tool == called.Name }) {
		advice = "each entry for it under `results` has other `args`, so add one for these"
	}
	t.lack("results", fmt.Sprintf("nothing stands in for the call %s %s; %s", called.Name, text.Clip(string(value.Canonical(args)), sampleChars), advice))
	return tool.Result{End: tool.Refused, Error: "the case has no stand-in for this call"}
}

func sample(fits *schema.Schema) string {
	var v any = map[string]any{}
	if fits != nil {
		v, _ = fits.ReplaceFiles(fits.Sample(), func(any) (any, error) { return map[string]any{"path": "sample.pdf"}, nil })
	}
	return text.Clip(string(value.Canonical(v)), sampleChars)
}

// isolatedHost has no tool, no model but scripts, and no environment. So a test needs
// nothing of the host on which it runs, and can reach nothing there.
func (t *trial) isolatedHost(m *machine.Machine) *runner.Host {
	return &runner.Host{
		Tools:     noTools{},
		LookupEnv: func(string) (string, bool) { return "", false },
		OpenModel: func(ref model.Ref, _ func(string) string) (model.Model, error) {
			file, scripted := strings.CutPrefix(ref.Name, model.Script+":")
			if !scripted {
				return nil, fmt.Errorf("a test can't ask the model %s", ref.Name)
			}
			lines, err := script.Open(file)
			return &scriptedModel{lines, t, m}, err
		},
	}
}

// scriptedModel tells its trial of each request for which the script has no line.
type scriptedModel struct {
	model.Model
	t *trial
	m *machine.Machine
}

func (s *scriptedModel) Ask(ctx context.Context, request model.Request) model.Reply {
	reply := s.Model.Ask(ctx, request)
	if !script.Exhausted(request, reply) {
		return reply
	}
	line := "{text: Hello}"
	for _, member := range slices.Backward(s.m.Family()) {
		if state := member.States[request.State]; state != nil && state.Question != nil && state.Question.OutputJSON != nil {
			line = "{output: " + sample(state.Question.Output) + "}"
		}
	}
	s.t.lack("script", fmt.Sprintf("nothing stands in for the model in the state %s; add a line to `script`, such as `script: [%s]`", request.State, line))
	return reply
}

// noTools is a back end that needs nothing and performs nothing.
type noTools struct{ adapter.Stateless }

func (noTools) Check(*machine.Tool) error  { return nil }
func (noTools) Locate(*machine.Tool) error { return nil }

// Listing lets an MCP tool take any arguments that the machine's own schema does.
func (noTools) Listing(_ context.Context, t *machine.Tool) (*tool.Listing, error) {
	if t.MCP == nil {
		return nil, nil
	}
	return &tool.Listing{Args: `{"type":"object"}`}, nil
}

func (noTools) Call(_ context.Context, _ adapter.Call, done func(tool.Result)) {
	done(tool.Result{End: tool.Refused, Error: "a test performs no call"})
}
