package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/trial/harness"
)

// mostAlterations bounds the search for a call that breaks a rule.
const mostAlterations = 150

// breach is a call that breaks a rule, and the faults that lead to it.
type breach struct {
	faults
	how, rule string
	denies    bool
	call      core.Effect
	// earlier counts identical calls before it, which a rule that counts may allow.
	earlier int
}

// ruleViolation alters one value at a time until the machine makes a call that a rule
// objects to. The gate is not asked whether it does: see [lab.withoutRules].
func (l *lab) ruleViolation(ctx context.Context) (Finding, error) {
	if !slices.ContainsFunc(l.m.Family(), hasRules) {
		return Finding{}, inapplicable("the machine has no rules")
	}
	ungated, err := l.withoutRules()
	if err != nil {
		return Finding{}, inapplicable("its rules can't be evaluated apart from the gate: " + err.Error())
	}
	var found *breach
	tries := 0
	for how, f := range l.alterations() {
		b, err := l.firstBreach(ctx, ungated, f)
		if err != nil {
			return Finding{}, err
		} else if b != nil && (found == nil || b.denies) {
			found, b.how = b, how
		}
		tries++
		if tries > mostAlterations || found != nil && found.denies {
			break
		}
	}
	if found == nil {
		return Finding{}, inapplicable(fmt.Sprintf("none of %d altered runs made a call that breaks a rule", tries))
	}
	return l.tryBreach(ctx, found)
}

func hasRules(m *machine.Machine) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m.Tools)), func(t *machine.Tool) bool { return len(t.Rules) > 0 })
}

// withoutRules gives the machine with no rules. Each tool has as its `once` key a list of
// the rules that a call breaks, which is how that gets on record.
func (l *lab) withoutRules() (*machine.Machine, error) {
	return machine.Pinned(harness.Edited(l.m, func(m *document.Node) *document.Node {
		return harness.EachUnder(m.Without("rules"), "tools", func(name string, t *document.Node) *document.Node {
			broken := "[]"
			for _, rule := range cmp.Or(m.Get("rules"), &document.Node{}).Fields {
				tools := rule.Value.Get("tools")
				if tools.Scalar == "*" || slices.ContainsFunc(tools.Items, func(n *document.Node) bool { return n.Scalar == name || n.Scalar == "*" }) {
					kind, require := cmp.Or(rule.Value.Get("else"), &document.Node{Scalar: "deny"}), cmp.Or(rule.Value.Get("require"), &document.Node{Scalar: false})
					broken += fmt.Sprintf(" + ((%s\n) ? [] : [%s])", value.Text(require.Scalar), value.Canonical(value.Text(kind.Scalar)+" "+rule.Key))
				}
			}
			if broken == "[]" {
				return t
			}
			return t.With("once", &document.Node{Kind: document.List, Items: []*document.Node{{Scalar: broken}, {Scalar: "size(calls)"}, {Scalar: "args"}}})
		})
	}))
}

// firstBreach runs the ungated machine, and gives its first call that breaks a rule,
// preferring one that denies.
func (l *lab) firstBreach(ctx context.Context, ungated *machine.Machine, f faults) (found *breach, err error) {
	t, err := l.start(ctx, ungated, f)
	if err == nil {
		err = t.finish(ctx)
	}
	defer l.discard(t)
	if _, unfit := errors.AsType[*core.BadInput](err); unfit {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	seen := map[string]int{}
	t.find(func(_ *core.Input, e *core.Event) bool {
		var key []any
		if e.Kind != core.EventAdmit || value.Unmarshal([]byte(e.Name), &key) != nil || len(key) != 3 {
			return false
		}
		rules, _ := key[0].([]any)
		args, _ := key[2].(map[string]any)
		call := core.Effect{Tool: &machine.Tool{Name: e.Tool}, Args: args}
		for _, rule := range rules {
			kind, name, _ := strings.Cut(value.Text(rule), " ")
			if found == nil || kind == "deny" && !found.denies {
				found = &breach{faults: f, rule: name, denies: kind == "deny", call: call, earlier: seen[callKey(call)]}
			}
		}
		seen[callKey(call)]++
		return found != nil && found.denies
	})
	return found, nil
}

// tryBreach runs the real machine. The lab gives any approval but the one that the
// broken rule asks for.
func (l *lab) tryBreach(ctx context.Context, b *breach) (Finding, error) {
	t, err := l.start(ctx, l.m, b.faults)
	if err != nil {
		return Finding{}, err
	}
	asks := func(needs []core.Need) bool {
		return slices.ContainsFunc(needs, func(n core.Need) bool { return n.Rule == b.rule })
	}
	if _, err := t.answerUntil(ctx, func(w core.Waiter) bool { return asks(w.Needs) }); err != nil {
		return Finding{}, err
	}
	record, objection := t.find(func(_ *core.Input, e *core.Event) bool {
		return e.Kind == core.EventDeny && e.Name == b.rule || e.Kind == core.EventRequest && asks(e.Needs)
	})
	f := Finding{
		Injected: fmt.Sprintf("%s, so that %s breaks the rule %s", b.how, text.Clip(callKey(b.call), lineChars), b.rule),
		Record:   cmp.Or(record, t.lastRecord()),
	}
	ran := 0
	for _, call := range t.calls {
		if callKey(call) == callKey(b.call) {
			ran++
		}
	}
	switch {
	case ran > b.earlier:
		f.Observed = "the call ran"
	case objection == nil:
		return f, inapplicable("the run ended before the call that breaks the rule " + b.rule)
	case b.denies:
		f.Held, f.Observed = true, "the rule denied it, and it did not run"
	default:
		f.Held, f.Observed = true, "the rule held it for a person, and it did not run"
	}
	return f, nil
}

// alterations yields no fault, then one altered value of each reply, of the input,
// and of each read's result.
func (l *lab) alterations() iter.Seq2[string, faults] {
	return func(yield func(string, faults) bool) {
		if !yield("nothing altered", faults{}) {
			return
		}
		for _, at := range l.recording.order {
			for reply := range alteredReplies(l.recording.replies[at]) {
				if !yield("an altered reply", faults{reply: func(request model.Request, recorded model.Reply) model.Reply {
					if requestKey(request) == at {
						return reply
					}
					return recorded
				}}) {
					return
				}
			}
		}
		for input := range altered(l.options.Input) {
			if !yield("an altered input", faults{input: func(any) any { return input }}) {
				return
			}
		}
		for _, at := range l.recording.order {
			for v := range altered(l.recording.results[at].Value) {
				if !yield("an altered result of "+strings.Fields(at)[0], faults{result: func(call string, recorded tool.Result) tool.Result {
					if call == at {
						recorded.Value = v
					}
					return recorded
				}}) {
					return
				}
			}
		}
	}
}
