package fuzz

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
	"github.com/pawl/pawl/internal/testing/must"
)

// run starts m, and answers it for a while with made-up values. Each record must be
// read back, and decided alike by the machine's pinned definition.
func run(t testing.TB, m, pinned *machine.Machine) (payloads [][]byte) {
	live, restored, again := core.New(m), core.New(pinned), core.New(pinned)
	chain := journal.Chain{Run: "run"}
	input := m.Input.Sample()
	if m.Input == nil {
		input = []any{int64(1), int64(2)}
	}
	due := []core.Input{{Kind: core.InputStart, At: 1, Origin: &core.Origin{
		Run: "run", Key: "c", Definition: m.Hash, Format: journal.Format, Semantics: semantics.Present, Input: input,
	}}}
	for n := 0; n < 12 && len(due) > 0; n++ {
		d, err := live.Step(due[0], core.Facts{})
		if _, bad := errors.AsType[*core.BadInput](err); bad || errors.Is(err, core.ErrEnded) {
			break
		}
		must.NoError(t, err)
		if len(d.Events) > 0 {
			payload, err := d.Payload()
			must.NoError(t, err)
			record := chain.Extend(d.Kinds(), payload)
			entry, err := core.Decode(record)
			must.NoError(t, err)
			must.NoError(t, restored.Restore(entry))
			must.NoError(t, again.Rederive(record))
			payloads = append(payloads, payload)
		}
		if due = slices.Concat(due[1:], answers(d.Effects)); len(due) == 0 {
			due = awaitedInputs(live, strconv.Itoa(n))
		}
	}
	return payloads
}

func answers(effects []core.Effect) (all []core.Input) {
	for _, e := range effects {
		if e.Request != nil {
			reply := &model.Reply{Stop: model.Done, Text: string(value.Canonical(e.State.Question.Output.Sample()))}
			if tools := e.State.Tools; len(tools) > 0 {
				reply.Calls = []model.Call{{ID: "1", Name: tools[0].Name, Args: string(value.Canonical(tools[0].Args.Sample()))}}
			}
			all = append(all, core.Input{Kind: core.InputReply, Reply: reply})
			continue
		}
		in := core.Input{Kind: core.InputResult, ID: e.ID, Attempt: e.Attempt, Result: &tool.Result{End: tool.Answered, Value: e.Tool.Result.Sample()}}
		if e.Allowance != nil {
			in.Child = &core.Report{Status: core.Succeeded}
		}
		all = append(all, in)
	}
	return all
}

// awaitedInputs gives a run the first thing that it waits for.
func awaitedInputs(r *core.Run, name string) []core.Input {
	in := core.Input{Kind: core.InputTick, At: r.Wake(0)}
	if waiting := r.View().Waiting; len(waiting) > 0 && !r.NeedsTick() {
		w, by := waiting[0], &core.Person{ID: name}
		switch {
		case w.Kind == core.ForApproval:
			in = core.Input{Kind: core.InputApprove, ID: w.ID, By: by}
			by.Roles = []string{w.Needs[0].Role}
		case w.Kind == core.ForSignal:
			in = core.Input{Kind: core.InputSignal, Name: w.ID, By: by, Value: r.Machine().Signals[w.ID].Sample()}
		case w.Kind == core.ForAgent && len(w.Offers) > 0:
			in = core.Input{Kind: core.InputPropose, Ticket: name, Name: w.Offers[0], Args: string(value.Canonical(r.Offered()[0].Args.Sample()))}
		}
	}
	return []core.Input{in}
}
