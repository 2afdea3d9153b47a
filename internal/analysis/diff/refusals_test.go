package diff

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/lang/machine"
)

var edited = regexp.MustCompile(`«(.*?)→(.*?)»`)

// compare takes a machine and its child, with each edit written as «old→new».
func compare(t *testing.T, parent, child string) *Report {
	t.Helper()
	const head = `pawl: 1
model: ollama/x
start: pick
`
	const ends = `
  pick: {ask: Pick., choose: [a, p, z, f]}
  p: {call: pay, next: z}
  z: {end: success}
  f: {end: failure}`
	load := func(side string) *machine.Machine {
		m, err := machine.Open("top", func(name string) ([]byte, error) {
			text := map[string]string{"top": parent, "kid": child}[name]
			if !strings.Contains(text, "tools: {") {
				text = "tools: {TOOLS}\n" + text
			}
			text = strings.NewReplacer("TOOLS", "pay: {exec: [t]}, look: {effect: read, exec: [t]}", "SHUT", "«→rules: {r: {tools: [look]}}»").Replace(text)
			return []byte(head + "name: " + name + "\n" + edited.ReplaceAllString(text, side) + ends), nil
		}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return m
	}
	return Machines(load("$1"), load("$2"))
}

// Each tightening permits more where TO is the payment, and less where it is an end.
func TestRefusalsAreFollowed(t *testing.T) {
	const delegating = "tools: {TOOLS, kid: {machine: kid}}\n"
	const loop = "states:\n  a: {ask: Go., thread: t, tools: [look], next: b}\n  b: {act: t, next: c}\n"
	const counted = "  c: {next: [{if: size(calls) == 0, to: TO}, {to: z}]}"
	for name, c := range map[string]struct{ parent, child, route string }{
		"max_visits": {"states:\n  a: {«→max_visits: 1, »next: [{if: visits.a < 2, to: a}, {to: z}], catch: {budget: TO}}", "", "a → p"},
		"a rule":     {"SHUT\nstates:\n  a: {call: look, next: p, catch: {denied: TO, failed: p}}", "", "a → p"},
		"calls":      {"SHUT\nstates:\n  a: {call: look, next: c, catch: c}\n" + counted, "", "a → c → p"},
		"approval":   {"«→rules: {r: {tools: [look], else: approve}}»\nstates:\n  a: {call: look, next: p, catch: {timeout: TO}}", "", "a → p"},
		"timeout":    {"states:\n  a: {call: look, timeout: «5s→1s», next: p, catch: {timeout: TO, denied: p}}", "", "a → p"},
		"retry":      {"states:\n  a: {call: look, retry: {attempts: «3→2»}, next: p, catch: {failed: TO}}", "", "a → p"},
		"time":       {"budget: {time: «1m→1s»}\nstates:\n  a: {call: look, retry: {attempts: 2}, next: p, catch: {failed: TO, budget: p}}", "", "a → p"},
		"require":    {"states:\n  a: {ask: Go., «→require: last.result != '', »next: p, catch: {invalid: TO}}", "", "a → p"},
		"once":       {"tools: {TOOLS, w: {exec: [t]«→, once: input.id»}}\nstates:\n  a: {call: w, next: p, catch: {denied: TO}}", "", "a → p"},
		"breaker":    {"tools: {TOOLS, w: {exec: [t]«→, breaker: {}»}}\nstates:\n  a: {call: w, next: p, catch: {failed: TO}}", "", "a → p"},
		"a variable": {"data: {n: {default: 0, maximum: «9→5»}}\nstates:\n  a: {set: {n: input.n}, next: p, catch: {invalid: TO}}", "", "a → p"},
		"a signal":   {"signals: {stop: {maximum: «9→5»}}\nstates:\n  a: {wait: stop, timeout: 1h, next: f, catch: {timeout: TO}}", "", "a → p"},
		"a loop":     {"SHUT\n" + loop + counted, "", "b → c → p"},
		"children":   {delegating + "budget: {delegations: «2→1»}\nstates:\n  a: {call: kid, next: p, catch: {budget: TO}}", "states:\n  a: {next: z}", "a → p"},
		"a child's failure": {
			delegating + "states:\n  a: {call: kid, next: p, catch: {failed: TO}}", "SHUT\nstates:\n  a: {call: look, next: z}", "kid.a → a → p",
		},
		"a child's success": {
			delegating + "states:\n  a: {call: kid, next: TO}", "SHUT\nstates:\n  a: {call: look, next: f, catch: z}", "kid.a → kid.z → a → p",
		},
		"a child's share": {delegating + "budget: {steps: «20→3»}\nstates:\n  a: {call: kid, next: p, catch: {failed: TO}}", "states:\n  a: {next: z}", "a → p"},
	} {
		t.Run(name, func(t *testing.T) {
			to := regexp.MustCompile(`\bTO\b`)
			if r := compare(t, to.ReplaceAllString(c.parent, "p"), c.child); !r.PermitsMore || !strings.Contains(lines(r), "lead to the write pay, by "+c.route+" [") {
				t.Errorf("want the route %s:\n%s", c.route, lines(r))
			}
			if r := compare(t, to.ReplaceAllString(c.parent, "f"), c.child); r.PermitsMore || len(r.Changes) == 0 {
				t.Errorf("a refusal that leads to an end should permit less:\n%s", lines(r))
			}
		})
	}
}

func TestRefusalThatLeadsToAnApprovalPermitsMore(t *testing.T) {
	r := compare(t, "rules: {ask: {tools: [pay], else: approve}«→, r: {tools: [look]}»}\nstates:\n  a: {call: look, next: z, catch: b}\n  b: {approve: pay, next: z}", "")
	if !r.PermitsMore || !strings.Contains(lines(r), "lead to an approval, by a → b") {
		t.Error(lines(r))
	}
}

func TestRefusalThatOnlyAModelHearsPermitsLess(t *testing.T) {
	r := compare(t, `rules: {few: {tools: [pay], require: size(calls) < 3}«→, r: {tools: [look]}»}
states:
  a: {ask: Go., thread: t, tools: [look, pay], next: [{if: size(last.calls) > 0, to: b}, {to: z}]}
  b: {act: t, next: a}`, "")
	if r.PermitsMore || len(r.Changes) == 0 {
		t.Error(lines(r))
	}
}

func TestApprovalOfWhatErredPermitsMore(t *testing.T) {
	const typed = "{required: [n, s], properties: {n: {type: integer}}}"
	for _, c := range []struct {
		args, require string
		more          bool
	}{
		{"{}", "«require: args.n <= 100, →»", true},
		{"{properties: {n: {type: integer}}}", "«require: args.n <= 100, →»", true},
		{typed, "«require: args.s <= 100, →»", true},
		{typed, "«require: 100 / args.n > 1, →»", true},
		{"{}", "require: args.n <= 100«→ && args.s == 1», ", true},
		{"{}", "require: args.n <= 100« || args.s == 1→», ", true},
		{"{}", "require: args.n <= «100→50», ", false},
		{"{}", "«require: has(args.n), →»", false},
		{typed, "«require: args.n <= 100, →»", false},
		{typed, "«require: args.n <= 100 && args.s != 'x', →»", false},
		{typed, "require: args.n <= 100«→ && args.s.startsWith('a')», ", false},
	} {
		r := compare(t, "tools: {TOOLS, w: {exec: [t], args: "+strings.Replace(c.args, "{", "{type: object, ", 1)+"}}\nrules: {r: {tools: [w], "+c.require+"else: approve}}\nstates:\n  a: {call: w, args: input, next: z}", "")
		if r.PermitsMore != c.more || len(r.Changes) == 0 || c.more != strings.Contains(lines(r), "could not be evaluated") {
			t.Errorf("%v:\n%s", c, lines(r))
		}
	}
}

func TestATighteningThatLiftsAnotherCheckMayPermitMore(t *testing.T) {
	const account, spliced = "account: {type: string}}", "[./look, {args: tags}]"
	asksAhead := []string{"to: send}", "to: ask}", "  send:", "  ask: {approve: look, save: ok, next: [{if: size(data.ok.approvers) > 0, to: send}, {to: refuse}]}\n  send:"}
	for want, c := range map[string]struct{ both, edit []string }{
		"whoever is asked may correct the arguments of look": {nil, []string{"  within:", "  new: {tools: [look], else: approve, approval: {amend: [n]}}\n  within:"}},
		"can lead to the write pay, by ask → send":           {asksAhead, []string{"  within:", "  new: {tools: [look], else: approve}\n  within:"}},
		"no longer refuses account in other letter case":     {nil, []string{account, "account: {type: string}, ACCOUNT: {type: string}}"}},
		"no longer refuses bcc in other letter case":         {[]string{account, "bcc: {}, " + account}, []string{"bcc: {}, ", ""}},
		"may then go without [ → tags]": {
			[]string{"[./look], effect: read", spliced, "call: look,", "call: look, args: {tags: []},"}, []string{"tags}]", "tags}], args: {properties: {tags: {type: array}}}"},
		},
	} {
		if r := Machines(shop(t, c.both...), shop(t, slices.Concat(c.both, c.edit)...)); !r.PermitsMore || !strings.Contains(lines(r), want) {
			t.Errorf("want %q in:\n%s", want, lines(r))
		}
	}
}
