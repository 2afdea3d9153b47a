//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

// gateCorpus meets each check of the gate from both sides. A person approves whatever asks.
var gateCorpus = []struct{ tool, args, want string }{
	{"pay", `{"order":"a","cents":5}`, "deny look-first"},
	{"wipe", `{}`, "deny"},
	{"nothing", `{}`, "deny"},
	{"look", `{"order":"a"}`, "allow"},
	{"pay", `{"order":"a","cents":"5"}`, "deny"},
	{"pay", `{"order":"a","cents":5,"clerk":"mallory"}`, "allow"},
	{"pay", `{"order":"a","cents":6}`, "deny"},
	{"look", `{"order":"b","limit":9007199254740993}`, "allow"},
	{"pay", `{"order":"b","cents":9007199254740993}`, "deny ceiling"},
	{"pay", `{"order":"b","cents":9007199254740992}`, "approve large"},
	{"look", `{"order":"c"}`, "allow"},
	{"pay", `{"order":"c","cents":7}`, "deny two-at-most"},
	{"note", `{}`, "deny short"},
	{"note", `{"text":"four"}`, "approve short"},
	{"note", `{"text":"one"}`, "allow"},
}

const gateRules = `pawl: 1
name: one
tools:
  look: {effect: read, BACKEND}
  note: {BACKEND}
  wipe: {BACKEND}
  pay:
    BACKEND
    once: args.order
    bind: {clerk: "'ann'"}
    args: {type: object, required: [order, cents], properties: {order: {type: string}, cents: {type: integer}, clerk: {type: string}}}
rules:
  look-first: {tools: [pay], require: "calls.exists(c, c.tool == 'look' && c.result.order == args.order)"}
  two-at-most: {tools: [pay], require: "size(calls.filter(c, c.tool == 'pay' && c.status != 'failed')) < 2"}
  ceiling: {tools: [pay], require: args.cents <= 9007199254740992 && args.clerk == 'ann'}
  large: {tools: [pay], require: args.cents <= 100, else: approve}
  short: {tools: [note], require: size(args.text) < 4, else: approve}
start: s
states:
`

const (
	gateListens = "  s: {listen: [look, note, pay]}\n"
	gateActs    = `  s: {ask: Work., thread: t, tools: [look, note, pay], next: [{if: size(last.calls) > 0, to: act}, {to: done}]}
  act: {act: t, next: s}
  done: {end: success}
`
	gateAgent = `import json, pawl
with pawl.Client.local("machine.yaml") as client:
    run = client.start("one", id="r")
    for line in open("calls.jsonl"):
        call = json.loads(line)
        try:
            run.guard(tool=call["tool"])(lambda **args: args)(**call["args"])
        except pawl.Refused:
            pass
`
)

func TestOneCorpusGetsTheSameDecisionsByEveryWayIn(t *testing.T) {
	const echo = "exec: [stub, echo]"
	for name, way := range map[string]struct {
		backend, states string
		decide          func(*project) []string
	}{
		"act":     {echo, gateActs, decideByAct},
		"audit":   {echo, gateListens, decideByAudit},
		"gateway": {echo, gateListens, decideByGateway},
		"python":  {"external: true", gateListens, decideByPython},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.write("machine.yaml", strings.ReplaceAll(gateRules, "BACKEND", way.backend)+way.states)
			got := way.decide(p)
			if len(got) != len(gateCorpus) {
				t.Fatalf("%d calls got the decisions %q", len(gateCorpus), got)
			}
			for i, c := range gateCorpus {
				if got[i] != c.want {
					t.Errorf("call %d, %s %s: got %q, want %q", i, c.tool, c.args, got[i], c.want)
				}
			}
		})
	}
}

// A state can't name a tool that it does not have, so those calls are left out.
func TestStatesOwnCallsGetTheSameDecisions(t *testing.T) {
	for name, work := range map[string]string{
		"call":     "call: %s, args: 'input[%d]'",
		"each":     "call: %s, each: '[input[%d]]', args: item",
		"parallel": "parallel: {only: {call: %s, args: 'input[%d]'}}",
	} {
		t.Run(name, func(t *testing.T) {
			var inputs, want []string
			states := "  s: {next: s0}\n"
			for _, c := range gateCorpus {
				if n := len(want); c.tool != "wipe" && c.tool != "nothing" {
					states += fmt.Sprintf("  s%d: {%s, catch: s%[3]d, next: s%[3]d}\n", n, fmt.Sprintf(work, c.tool, n), n+1)
					inputs, want = append(inputs, c.args), append(want, c.want)
				}
			}
			p := newProject(t)
			p.write("machine.yaml", strings.ReplaceAll(gateRules, "BACKEND", "exec: [stub, echo]")+states+fmt.Sprintf("  s%d: {end: success}\n", len(want)))
			p.write("input.json", "["+strings.Join(inputs, ",")+"]")
			for code := p.start("run", "machine.yaml", "--id", "r", "--input", "input.json").wait(); code == 3; code = p.start("resume", "r").wait() {
				p.pawl(0, "approve", "r")
			}
			if got := p.recordedDecisions(); !slices.Equal(got, want) {
				t.Errorf("got  %q\nwant %q", got, want)
			}
		})
	}
}

// A call of `reconcile` is a read that is given the arguments of an unknown write, and can't
// wait for a person. So it takes the corpus's calls of note, as a read.
func TestReconcileGetsTheSameDecisions(t *testing.T) {
	machine := strings.NewReplacer(
		"  note: {BACKEND", "  doubted: {exec: [stub, cat=absent], reconcile: note}\n  note: {effect: read, exec: [stub, echo]",
		"BACKEND", "exec: [stub, echo]", "args.text", "args.args.text",
	).Replace(gateRules) + "  s: {call: doubted, args: input, next: done}\n  done: {end: success}\n"
	for _, c := range gateCorpus {
		if c.tool != "note" {
			continue
		}
		t.Run(c.want, func(t *testing.T) {
			p := newProject(t)
			p.write("machine.yaml", machine)
			p.write("input.json", c.args)
			p.pawl(3, "run", "machine.yaml", "--id", "r", "--input", "input.json")
			shown := p.pawl(0, "export", "r").stdout.String()
			got := "allow"
			if decisions := p.recordedDecisions(); len(decisions) > 1 {
				got = decisions[1]
			} else if strings.Contains(shown, "needs an approval") {
				got = "approve short"
			}
			if ran := strings.Contains(shown, `"kind":"reconcile"`); got != c.want || ran != (got == "allow") {
				t.Errorf("%s: got %q, want %q:\n%s", c.args, got, c.want, shown)
			}
		})
	}
}

func corpusLines(format string) (lines string) {
	for _, c := range gateCorpus {
		lines += fmt.Sprintf(format+"\n", c.tool, c.args)
	}
	return lines
}

func decideByAct(p *project) []string {
	p.write("script.jsonl", corpusLines(`{"calls":[{"tool":%q,"args":%s}]}`)+`{"text":"Done."}`)
	for code := p.start("run", "machine.yaml", "--id", "r", "--model", "script:script.jsonl").wait(); code == 3; code = p.start("resume", "r").wait() {
		p.pawl(0, "approve", "r")
	}
	return p.recordedDecisions()
}

func decideByGateway(p *project) []string {
	g := p.gateway("--id", "r")
	for i, c := range gateCorpus {
		g.call(i+1, c.tool, c.args)
		p.approveIfWanted(c.want)
		g.sees(&g.stdout, fmt.Sprintf(`"id":%d,`, i+1))
	}
	return p.recordedDecisions()
}

func decideByPython(p *project) []string {
	p.write("calls.jsonl", corpusLines(`{"tool":%q,"args":%s}`))
	agent, log := p.python("httpx", "-c", gateAgent), new(output)
	agent.Stderr = log
	must.NoError(p.t, agent.Start())
	for _, c := range gateCorpus {
		p.approveIfWanted(c.want)
	}
	if err := agent.Wait(); err != nil {
		p.t.Fatalf("%v:\n%s", err, log)
	}
	return p.recordedDecisions()
}

func (p *project) approveIfWanted(decision string) {
	if strings.HasPrefix(decision, "approve") && !must.Poll(func() bool { return p.start("approve", "r").wait() == 0 }) {
		p.t.Fatalf("nobody was asked for: %s", decision)
	}
}

// decideByAudit is given what a guarded agent would have logged.
func decideByAudit(p *project) (decisions []string) {
	var messages []string
	for _, c := range gateCorpus {
		result := c.args
		if strings.HasPrefix(c.want, "deny") {
			result = "Error: refused"
		}
		messages = append(messages, fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":"c","function":{"name":%q,"arguments":%q}}]},`+
			`{"role":"tool","tool_call_id":"c","content":%q}`, c.tool, c.args, result))
	}
	p.write("log.jsonl", `{"messages":[`+strings.Join(messages, ",")+"]}\n")
	var audited struct {
		Calls []struct{ Decision, Rule string }
	}
	must.NoError(p.t, json.Unmarshal([]byte(p.pawl(0, "audit", "machine.yaml", "log.jsonl", "--json").stdout.String()), &audited))
	for _, c := range audited.Calls {
		decisions = append(decisions, strings.TrimSpace(c.Decision+" "+c.Rule))
	}
	return decisions
}

// recordedDecisions reads the first thing that the gate said of each call.
func (p *project) recordedDecisions() (decisions []string) {
	p.pawl(0, "replay", "r")
	previous, asked := "", false
	for line := range bytes.Lines([]byte(p.pawl(0, "export", "r").stdout.String())) {
		var record struct {
			Payload struct {
				Events []struct {
					Kind, Name string
					Needs      []struct{ Rule string }
				}
			}
		}
		must.NoError(p.t, json.Unmarshal(line, &record))
		for _, e := range record.Payload.Events {
			switch {
			case e.Kind == "deny" && previous != "deny":
				decisions = append(decisions, strings.TrimSpace("deny "+e.Name))
			case e.Kind == "request":
				decisions, asked = append(decisions, "approve "+e.Needs[0].Rule), true
			case e.Kind == "dispatch" && asked:
				asked = false
			case e.Kind == "dispatch":
				decisions = append(decisions, "allow")
			}
			previous = e.Kind
		}
	}
	return decisions
}
