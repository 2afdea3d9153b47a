package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Funcs names the functions that machines may call, each by the tool of that name.
var Funcs = []string{"t0", "t1", "t2", Probe, Revoke}

const argsSchema = "{type: object, required: [key, n, by], properties: {key: {type: string}, n: {type: integer, maximum: 9}, by: {type: string}, pin: {type: string}}}"

// File is the name of the machine's file.
func (m *Machine) File() string { return m.Name + ".yaml" }

// Load gives the family's first machine, as pawl reads it from their files.
func (f Family) Load() (*machine.Machine, error) {
	funcs := map[string]tool.Func{}
	for _, name := range Funcs {
		funcs[name] = tool.Func{Name: name}
	}
	return machine.Open(f[0].File(), func(name string) ([]byte, error) {
		return []byte(f.Source(slices.IndexFunc(f, func(m Machine) bool { return m.File() == name }))), nil
	}, funcs)
}

// Source gives the file of the family's i-th machine.
func (f Family) Source(i int) string {
	m, b := &f[i], &strings.Builder{}
	fmt.Fprintf(b, "pawl: 1\nname: %s\nmodel: ollama/scripted\n", m.Name)
	fmt.Fprintf(b, "input: &args %s\n", argsSchema)
	fmt.Fprintf(b, "budget: {steps: %d, model_calls: %d, tool_calls: %d, tokens: %d, delegations: %d, time: %dms%s}\n",
		m.Budget.Steps, m.Budget.ModelCalls, m.Budget.ToolCalls, m.Budget.Tokens, m.Budget.Delegations, m.Budget.TimeMS, m.Budget.dollarsSource())
	b.WriteString(m.Price.source())
	fmt.Fprintf(b, "data: {a: {default: %q}, b: {default: %q}, pin: {default: %q}}\n", Canary+"a", Canary+"b", Pin)
	fmt.Fprintf(b, "signals: {%s: {}, %s: {}}\ntools:\n  %s: {func: %s, effect: read}\n", Go, Halt, Probe, Probe)
	for _, t := range m.Tools {
		switch t.Name {
		case Child:
			fmt.Fprintf(b, "  %s: {machine: %s%s}\n", t.Name, f[i+1].File(), t.onceSource())
		case Revoke:
			fmt.Fprintf(b, "  %s: {func: %[1]s}\n", t.Name)
		default:
			fmt.Fprintf(b, "  %s: {%s}\n", t.Name, t.source())
		}
	}
	b.WriteString(when(len(m.Rules) > 0 || m.Observes, "rules:\n"))
	b.WriteString(when(m.Observes, fmt.Sprintf("  %s: {tools: '*', require: has(args.call_id) || args.n <= %d, observe: true}\n", Trial, ObservedN)))
	for _, r := range m.Rules {
		fmt.Fprintf(b, "  %s: {%s}\n", r.Name, r.source())
	}
	b.WriteString(m.limitsSource())
	fmt.Fprintf(b, "start: %s\nstates:\n", m.Steps[0].Name)
	for i, s := range m.Steps {
		next := "done"
		if i+1 < len(m.Steps) {
			next = m.Steps[i+1].Name
		}
		s.write(b, m.Steps[0].Name, next)
	}
	return b.String() + "  done: {end: " + when(m.Fails, "failure") + when(!m.Fails, "success") + ", result: 1}\n"
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func (t *Tool) source() string {
	return when(t.External, "external: true") + when(!t.External, "func: "+t.Name) + ", effect: " + t.Effect + ", args: *args" +
		t.onceSource() + when(t.Reconcile, fmt.Sprintf(", settle: %dms, reconcile: %s", t.SettleMS, Probe)) +
		when(t.Bind, ", bind: {pin: data.pin}") + when(t.Breaker, ", breaker: {failures: 1, cooldown: 300ms}") + t.undoSource()
}

func (t *Tool) onceSource() string {
	if t.Respelt {
		return when(t.Once, `, once: "[args.key, int(args.key)][args.n % 2]"`)
	}
	return when(t.Once, ", once: args.key")
}

func (r *Rule) source() string {
	succeeded := fmt.Sprintf("calls.exists(c, c.tool == '%s' && c.status == 'succeeded')", r.Other)
	require := map[Test]string{
		AtMost:        fmt.Sprintf("args.n <= %d", r.Limit),
		Errs:          fmt.Sprintf("args.n > %d || 1 / (args.n - args.n) == 1", r.Limit),
		NotHalted:     "size(signals." + Halt + ") == 0",
		Quota:         fmt.Sprintf("size(calls.filter(c, c.tool == tool)) < %d", r.Limit),
		Before:        fmt.Sprintf("!calls.exists(c, c.tool == '%s')", r.Other),
		BeforeSuccess: "!" + succeeded,
		AfterSuccess:  succeeded,
	}[r.Test]
	approval := fmt.Sprintf("count: %d", r.Count) + when(r.Role != "", ", role: "+r.Role) + when(r.ExpiresMS > 0, fmt.Sprintf(", expires: %dms", r.ExpiresMS))
	return fmt.Sprintf("tools: [%s], reason: %q", r.Tool, Canary+"reason") + when(require != "", fmt.Sprintf(", require: %q", require)) +
		when(r.Count > 0, ", else: approve, approval: {"+approval+r.decidersSource()+"}")
}

func (a Args) source() string {
	return fmt.Sprintf(`{key: %s, n: %d, by: "'%s'"}`, when(a.Key == "", "input.key")+when(a.Key != "", `"'`+a.Key+`'"`), a.N, a.By)
}

func (s *Step) write(b *strings.Builder, first, following string) {
	state := func(suffix, work, next string) {
		fmt.Fprintf(b, "  %s%s: {%s%s%s}\n", s.Name, suffix, work, when(s.Catch, ", catch: "+following), when(next != "", ", next: "+next))
	}
	next := following
	if s.LoopsBack {
		next = fmt.Sprintf("[{if: visits.%s < 2, to: %s}, {to: %s}]", s.Name, first, following)
	}
	timeout := fmt.Sprintf(", timeout: %dms", s.TimeoutMS)
	tries := timeout + when(s.Attempts > 1, fmt.Sprintf(", retry: {attempts: %d, backoff: 50ms}", s.Attempts))
	together, tools := fmt.Sprintf(", concurrency: %d", s.Concurrency), "["+strings.Join(s.Tools, ", ")+"]"
	ask := "ask: " + s.Instructions() + ", see: {key: input.key"
	for _, name := range s.See {
		ask += ", " + name + ": data." + name
	}
	ask += "}" + tries
	var calls, items, named []string
	for i, a := range s.Args {
		calls, items = append(calls, s.Tools[i]+", args: "+a.source()), append(items, a.source())
		named = append(named, fmt.Sprintf("p%d: {call: %s}", i, calls[i]))
	}
	switch s.Kind {
	case Ask:
		state("", ask+", output: {type: integer}, save: "+s.Name, next)
	case Loop:
		state("", ask+", thread: "+s.Thread+", tools: "+tools, fmt.Sprintf("[{if: size(last.calls) > 0, to: %s_act}, {to: %s}]", s.Name, following))
		state("_act", "act: "+s.Thread+together+tries, s.Name)
	case Call:
		state("", "call: "+calls[0]+tries+", save: "+s.Name, next)
	case Each:
		state("", "call: "+s.Tools[0]+", args: item, each: ["+strings.Join(items, ", ")+"]"+together+tries, next)
	case Parallel:
		state("", "parallel: {"+strings.Join(named, ", ")+"}"+together+tries, next)
	case Approve:
		state("", "approve: "+calls[0]+timeout, s.Name+"_do")
		state("_do", "call: "+calls[0]+tries, s.Name+"_again")
		state("_again", "call: "+calls[0]+tries, next)
	case Signal:
		state("", "wait: "+Go+when(s.Attempts > 1, timeout), next)
	case Timer:
		state("", fmt.Sprintf(when(s.Attempts != 4, "wait: %dms")+when(s.Attempts == 4, `wait: {until: "now + duration('%dms')"}`), s.TimeoutMS), next)
	case Handoff:
		state("", "handoff: "+calls[0], "")
	case Listen:
		state("", "listen: "+tools+together+timeout+when(s.Attempts == 1, ", idle: 1s"), fmt.Sprintf("[{if: size(signals.%s) > 0, to: %s}]", Go, following))
	}
}
