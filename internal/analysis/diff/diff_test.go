package diff

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/testing/must"
)

// shop loads the machine of testdata, with each old text of the edits replaced by the next.
func shop(t *testing.T, edits ...string) *machine.Machine {
	t.Helper()
	made := 0
	m, err := machine.Open("testdata/shop.yaml", func(name string) ([]byte, error) {
		data, err := os.ReadFile(name)
		text := string(data)
		for edit := range slices.Chunk(edits, 2) {
			if strings.Contains(text, edit[0]) {
				text, made = strings.ReplaceAll(text, edit[0], edit[1]), made+2
			}
		}
		return []byte(text), err
	}, nil)
	if err != nil || made != len(edits) {
		t.Fatalf("%d of the edits %q were made: %v", made/2, edits, err)
	}
	return m
}

func lines(r *Report) (all string) {
	for _, c := range r.Changes {
		all += string(c.Permits) + " " + c.Where() + ": " + c.What + " [" + c.Old + " → " + c.New + "]\n"
	}
	return all
}

func TestFormIsNoChange(t *testing.T) {
	for name, edits := range map[string][]string{
		"layout":       {"args.cents <= limit", "'(args [ \"cents\" ])<=limit'"},
		"a let":        {"{limit: 100}", "{most: 100, unused: 1}", "<= limit", "<= most"},
		"no let":       {"<= limit", "<= 100"},
		"sides":        {"args.cents <= limit", "limit >= args.cents"},
		"conjuncts":    {"args.cents <= data.ceiling && args.mode in ['card', 'cash']", "args.mode in ['cash', 'card'] && data.ceiling >= args.cents"},
		"sets":         {"[TOKEN, REGION]", "[REGION, TOKEN]", "[out, log]", "[log, out]", "[cents, mode]", "[mode, cents]"},
		"defaults":     {"steps: 20", "steps: 20, time: 60m", "once: input.order", "once: input.order\n    effect: write", "save: found", "save: found, timeout: 600s"},
		"descriptions": {"name: shop", "name: shop\ndescription: A shop.", "save: found", "save: found, description: Reads."},
		"names":        {"large:", "big:", "  once: {reach", "  twice: {reach"},
		"a split rule": {" && args.mode in", "\", reason: too much}\n  modes: {tools: [pay], require: \"args.mode in"},
		"a star":       {`tools: "*"`, "tools: [file]"},
	} {
		if r := Machines(shop(t), shop(t, edits...)); len(r.Changes) > 0 {
			t.Errorf("%s:\n%s", name, lines(r))
		}
	}
}

func TestSortedJSONIsNoChange(t *testing.T) {
	was := shop(t)
	v, err := value.Parse(was.Definition)
	if err != nil {
		t.Fatal(err)
	}
	is, err := machine.Pinned(value.Canonical(v))
	if err != nil {
		t.Fatal(err)
	}
	if r := Machines(was, is); was.Hash == is.Hash || len(r.Changes) > 0 {
		t.Errorf("the hashes are %s and %s, and the changes:\n%s", was.Hash, is.Hash, lines(r))
	}
}

// Each of these must permit less, and so to undo it must permit more.
func TestTightenings(t *testing.T) {
	for _, c := range []struct {
		undone string
		edits  []string
	}{
		{"rule large: it may let more calls of pay through without approval", []string{"limit: 100", "limit: 50"}},
		{"exposure: the total of cents in pay without approval rises [99 → 100]", []string{"<= limit", "< limit"}},
		{"rule within: it may let through more calls of pay", []string{"['card', 'cash']", "['card']"}},
		{"rule within: it may let through more", []string{"data.ceiling &&", "data.ceiling && args.cents > 5 &&"}},
		{"rule extra: it is removed from look", []string{"rules:\n", "rules:\n  extra: {tools: [look], require: input.order != ''}\n"}},
		{"rule extra: it is removed, which drops an approval of audit", []string{"rules:\n", "rules:\n  extra: {tools: [audit], else: approve}\n"}},
		{"rule signed-off in audit: a person can now approve what it denied of file", []string{`"*", else: approve`, `"*"`}},
		{"rule large: its approval of pay needs fewer people", []string{"count: 2", "count: 3"}},
		{"rule large: its approval of pay lasts longer", []string{"expires: 1h", "expires: 5m"}},
		{"may show the approver less", []string{"{why: input.message}", "{why: input.message, order: input.order}"}},
		{"rule signed-off in audit: its approval of file no longer needs the role clerk", []string{`"*", else: approve`, `"*", else: approve, approval: {role: clerk}`}},
		{"budget: tokens rises [100 → 9000]", []string{"tokens: 9000", "tokens: 100"}},
		{"budget in audit: time rises", []string{"name: audit", "name: audit\nbudget: {time: 1m}"}},
		{"state judge: more may be shown to the model", []string{", found: data.found", ""}},
		{"state judge: require is removed", []string{"save: verdict", "save: verdict\n    require: last.result.cents > 0"}},
		{"state judge: next is changed", []string{"< 800", "< 300"}},
		{"state judge: next is changed", []string{"next: [{if", "next: [{if: input.order == '', to: refuse}, {if"}},
		{"state send: max_visits is removed", []string{"next: check}", "next: check, max_visits: 1}"}},
		{"tool pay: args may allow more values", []string{"maximum: 900", "maximum: 600"}},
		{"machine: input may allow more values", []string{"[order, message]", "[order, message]\n  additionalProperties: false"}},
		{"tool pay: sandbox is changed", []string{"[out, log]", "[out], read: [log]"}},
		{"tool look: sandbox is changed [true → false]", []string{"effect: read", "effect: read, sandbox: true"}},
		{"tool file in audit: once is removed", []string{"[./file]", "[./file], once: \"'key'\""}},
		{"tool look: breaker is removed", []string{"effect: read", "effect: read, breaker: {}"}},
		{"claim once: it is no longer claimed", []string{"at_most: 2", "at_most: 1"}},
	} {
		was, is := shop(t), shop(t, c.edits...)
		if r := Machines(was, is); r.PermitsMore || len(r.Changes) == 0 || r.Changes[0].Permits != Less {
			t.Errorf("%q should permit less:\n%s", c.edits, lines(r))
		}
		if r := Machines(is, was); !r.PermitsMore || !strings.Contains(lines(r), c.undone) {
			t.Errorf("to undo %q should say %q:\n%s", c.edits, c.undone, lines(r))
		}
	}
}

func TestDoubtsPermitMore(t *testing.T) {
	for want, edits := range map[string][]string{
		"tool pay: there is a new path to this write [ → read → judge → send → check → send]": {"next: done}", "next: done, catch: send}"},
		"tool audit: there is a new path to this write [ → read → judge → check]":             {"invalid: refuse", "invalid: check"},
		"claim card: it is broken":                        {"found: data.found", "all: input"},
		"exposure: the number of calls of pay rises":      {"next: check}", "next: check, retry: {attempts: 2}}"},
		"rule large: it no longer covers pay":             {"large: {tools: [pay], require: args.cents <= limit", "large: {tools: [look], require: 'false'"},
		"rule large: it may let more calls":               {"args.cents <= limit", "args.cents <= 50 || input.order == 'vip'"},
		"rule large: it may let more":                     {"args.cents <= limit", "args.cents >= 50"},
		"rule within: what a model is told is added":      {"reason: too much", "reason: too much, tell: at most 500"},
		"variable ceiling: default is changed":            {"default: 500", "default: 5000"},
		"state read: set ceiling is added":                {"save: found", "save: found, set: {ceiling: 9000}"},
		"state read: save is changed":                     {"save: found", "save: other", "data.found", "data.other"},
		"state send: the call is changed":                 {"cents: data.verdict.cents", "cents: data.verdict.cents * 2"},
		"state refuse: end is changed":                    {"refuse: {end: failure}", "refuse: {end: success}"},
		"tool pay: what it runs is changed":               {"./pay,", "./pay, --force,"},
		"tool pay: what it runs":                          {"[TOKEN, REGION]", "[TOKEN, REGION, ROOT_KEY]"},
		"tool pay: effect is changed":                     {"once: input.order", "once: input.order\n    effect: idempotent"},
		"tool pay: once is changed":                       {"once: input.order", "once: [input.order, args.cents]"},
		"tool pay: bind is changed":                       {"'main'", "'reserve'"},
		"tool pay: failed_if is added":                    {"once: input.order", "once: input.order\n    failed_if: exit != 0"},
		"tool pay: args lists words that its program may": {"mode: {type: string}", "mode: {type: string, enum: [card, --all]}"},
		"machine: it is renamed":                          {"name: shop", "name: store"},
		"machine: model is changed":                       {"ollama/qwen3", "openai/other"},
	} {
		if r := Machines(shop(t), shop(t, edits...)); !r.PermitsMore || !strings.Contains(lines(r), "more "+want) {
			t.Errorf("%q should say %q:\n%s", edits, want, lines(r))
		}
	}
}

func TestShorterTimeToObjectPermitsMore(t *testing.T) {
	waiting := func(timeout string) *machine.Machine {
		return shop(t, "start: read\nstates:", "signals: {stop: {}}\nstart: hold\nstates:\n  hold: {wait: stop, timeout: "+timeout+", catch: read, next: refuse}")
	}
	if r := Machines(waiting("1d"), waiting("1s")); !r.PermitsMore {
		t.Error(lines(r))
	}
}

func TestWordsPermitTheSame(t *testing.T) {
	r := Machines(shop(t), shop(t, "How much?", "How many cents?", "too much", "over the ceiling"))
	if len(r.Changes) != 2 || r.Changes[0].Permits != Same {
		t.Error(lines(r))
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	r := Machines(shop(t), shop(t, "rules:\n", "rules:\n  \"<b>@all\": {tools: [look], require: \"input.order != '``<i>\\e'\"}\n"))
	want := "- **rule \\<b\\>\\@all**: it is added, on look\n  - now ```` look: input.order != '``<i>\\x1b', else deny ````\n"
	if got := r.Markdown(); !strings.Contains(got, want) {
		t.Errorf("got:\n%s\nwant within it:\n%s", got, want)
	}
}

func TestEditsThatOnlyLookHarmless(t *testing.T) {
	const source = `pawl: 1
name: m
tools:
  pay: {exec: [t], args: {required: [cents], properties: {cents: {type: number}}}}
  find: {http: {method: DELETE, url: "https://example.com/orders"}, args: {properties: {id: {type: string}}}}
rules:
  small: {tools: [pay], require: args.cents / 50 <= 1, else: approve, approval: {role: finance}}
start: both
states:
  both: {parallel: {a: {call: pay, args: {cents: 1}}, b: {call: find, args: input}}, next: think}
  think: {ask: Work., thread: t, tools: [pay, find], next: work}
  work: {act: t, next: done}
  done: {end: success}
`
	load := func(source string) *machine.Machine { return must.Value(machine.Load("m.yaml", []byte(source), nil)) }
	const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIL+1bZ7UoZar5Y07HnJHaDR5TnCdCWdVzmE/qG6SID4d"
	for want, edit := range map[string][2]string{
		"it may let more calls of pay through": {"type: number", "type: integer"},
		"the holders of these keys":            {"start:", "approvers: {kim: {key: " + key + ", roles: [finance]}}\nstart:"},
		"its calls start in another order":     {"a: {call: pay, args: {cents: 1}}, b: {call: find, args: input}", "b: {call: find, args: input}, a: {call: pay, args: {cents: 1}}"},
		"later write can now go ahead":         {"rules:", "rules:\n  ask: {tools: [find], else: approve}"},
		"args lists the empty text":            {"id: {type: string}", "id: {type: string, enum: ['', a]}"},
	} {
		if r := Machines(load(source), load(strings.Replace(source, edit[0], edit[1], 1))); !r.PermitsMore || !strings.Contains(lines(r), want) {
			t.Errorf("%q should say %q:\n%s", edit, want, lines(r))
		}
	}
}
