package audit

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/trial/transcript"
)

// shop's result is its history.
const shop = `pawl: 1
name: shop
model: openai/unused
signals: {user: {type: string}, end: {}}
tools:
  look: {external: true, effect: read}
  pay: {exec: [no-such-program], once: args.id}
rules:
  look-first:
    tools: [pay]
    require: calls.exists(c, c.tool == 'look' && c.status == 'succeeded')
  small: {tools: [pay], require: args.id < 100, else: approve}
start: serve
states:
  serve:
    listen: [look, pay]
    next:
      - {if: size(signals.end) > 0, to: done}
  done: {end: success, result: "calls.map(c, c.tool + ' ' + c.status)"}
`

const child = "pawl: 1\nname: child\nstart: done\nstates: {done: {end: success}}\n"

// load gives shop, with each old text replaced by a new one.
func load(t testing.TB, edits ...string) *machine.Machine {
	t.Helper()
	source := shop
	for ; len(edits) > 0; edits = edits[2:] {
		if !strings.Contains(source, edits[0]) {
			t.Fatalf("the machine lacks %q", edits[0])
		}
		source = strings.Replace(source, edits[0], edits[1], 1)
	}
	m, err := machine.Open("shop.yaml", func(name string) ([]byte, error) {
		return []byte(map[string]string{"shop.yaml": source, "child.yaml": child}[name]), nil
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func auditor(t testing.TB, edits ...string) *Auditor {
	t.Helper()
	a, err := New(load(t, edits...), Options{Now: time.Date(2030, 1, 31, 9, 0, 0, 0, time.UTC), Principal: core.Person{ID: "ann"}})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// talk makes a line of turns. One is "user: TEXT", "assistant: TEXT", or calls joined
// by " & ", each a tool, its arguments and its result, which is missing if it is "-".
func talk(turns ...string) transcript.Line {
	t := &transcript.Transcript{}
	for i, s := range turns {
		turn := transcript.Turn{Message: i, Speaker: transcript.Assistant}
		if who, said, _ := strings.Cut(s, ": "); who == "user" || who == "assistant" {
			turn.Speaker, turn.Text = transcript.Speaker(who), said
		} else {
			for call := range strings.SplitSeq(s, " & ") {
				words := append(strings.Fields(call), "", "")
				c := &transcript.Call{Tool: words[0], Args: words[1]}
				if words[2] != "-" {
					c.Result = &transcript.Result{Text: words[2], Failed: words[2] == "Error"}
				}
				turn.Calls = append(turn.Calls, c)
			}
		}
		t.Turns = append(t.Turns, turn)
	}
	return transcript.Line{Number: 1, Transcript: t}
}

func verdicts(r *Report) string {
	var all []string
	for _, c := range r.Calls {
		s := string(c.Decision)
		if c.Decision != Allow {
			s += ":" + cmp.Or(strings.Join(c.Rules, "+"), checkOf(c.Reason))
		}
		all = append(all, s)
	}
	return cmp.Or(r.Error, strings.Join(all, ", "))
}

const (
	lookFirst = "calls.exists(c, c.tool == 'look' && c.status == 'succeeded')"
	history   = `"calls.map(c, c.tool + ' ' + c.status)"`
	atEnd     = "      - {if: size(signals.end) > 0, to: done}\n"
	pay1      = `pay {"id":1}`
	pay2      = `pay {"id":2}`
)

func TestVerdicts(t *testing.T) {
	afterLook := func(state string) []string {
		return []string{atEnd, atEnd + "      - {if: size(calls) == 1, to: other}\n  other: " + state + "\n"}
	}
	for _, c := range []struct {
		name         string
		edits, turns []string
		want, result string
	}{
		{name: "each decision", turns: []string{pay1, "look", pay2, `pay {"id":100}`},
			want: "deny:look-first, allow, allow, approve:small", result: `["pay succeeded","look succeeded","pay succeeded","pay succeeded"]`},
		{name: "failed and missing results", turns: []string{"look {} Error", "look {} -", pay1 + " -", "look", pay2 + " Error", pay2, pay1},
			want:   "allow, allow, deny:look-first, allow, allow, allow, deny:once",
			result: `["look failed","look failed","pay unknown","look succeeded","pay failed","pay succeeded","pay succeeded"]`},
		{name: "mistakes", turns: []string{"wipe", "look {", "look []", `look {"a":1,"a":2}`, strings.Repeat("x", 300), pay1},
			want: "deny:the tool is not offered, deny:bad arguments, deny:bad arguments, deny:bad arguments, deny:past a limit, allow"},
		{name: "every rule that denies", turns: []string{"pay {}"}, want: "deny:look-first+small"},
		{name: "a call can't rely on one made beside it", turns: []string{"look & " + pay1, pay2}, want: "allow, deny:look-first, allow"},
		{name: "a queued call is gated again", edits: []string{lookFirst, "calls.all(c, c.status != 'succeeded')"},
			turns: []string{pay1 + " & " + pay2}, want: "allow, deny:look-first"},
		{name: "a call does not run beside one that it depends on", edits: []string{lookFirst, "calls.all(c, c.status != 'succeeded')", "    next:", "    concurrency: 2\n    next:"},
			turns: []string{pay1 + " & " + pay2}, want: "allow, deny:look-first"},
		{name: "a later call may go ahead of it", edits: []string{lookFirst, "calls.all(c, c.status != 'succeeded')", "    next:", "    concurrency: 3\n    next:"},
			turns: []string{pay1 + " & " + pay2 + " & look"}, want: "allow, deny:look-first, allow"},
		{name: "one key twice at once", turns: []string{"look", pay1 + " & " + pay1 + " & " + pay2}, want: "allow, allow, deny:once, allow"},
		{name: "exact numbers", edits: []string{"args.id < 100", `"args.id == calls[0].result.id"`},
			turns: []string{`look {} {"id":9007199254740993}`, `pay {"id":9007199254740992}`, `pay {"id":9007199254740993}`}, want: "allow, approve:small, allow"},
		{name: "results", edits: []string{history, `"calls.map(c, c.result)"`}, turns: []string{"look {} [1]", "look {} 007", "look {} 12"}, want: "allow, allow, allow", result: `[[1],"007",12]`},
		{name: "a result that is declared text", edits: []string{history, `"calls.map(c, c.result)"`, "effect: read", "effect: read, result: {type: string}"},
			turns: []string{"look {} 12"}, want: "allow", result: `["12"]`},
		{name: "only earlier messages count", edits: []string{lookFirst, `"'yes' in signals.user"`}, turns: []string{"user: no", pay1, "user: yes", pay2}, want: "deny:look-first, allow"},
		{name: "time and principal", edits: []string{lookFirst, "now == timestamp('2030-01-31T09:00:00Z') && principal.id == 'ann'"}, turns: []string{pay1}, want: "allow"},
		{name: "after the end", edits: afterLook("{end: failure}"), turns: []string{"look & look", "user: hi", "look"}, want: "allow, deny:the run has ended, deny:the run has ended"},
		{name: "the budget", edits: []string{"start:", "budget: {tool_calls: 1}\nstart:"}, turns: []string{"look", "look"}, want: "allow, deny:the budget is spent"},
		{name: "stopped calls spend the budget", edits: []string{"start:", "budget: {tool_calls: 1}\nstart:"}, turns: []string{pay1, pay2, pay2},
			want: "deny:look-first, deny:look-first, deny:the run has ended"},
		{name: "a wait for the user", edits: afterLook("{wait: {signal: user}, next: serve}"), turns: []string{"look", "look", "user: go", "look"}, want: "allow, deny:the tool is not offered, allow"},
		{name: "the machine's own call fails", edits: afterLook("{call: pay, args: {id: 5}, retry: {attempts: 3}, catch: serve, next: done}"),
			turns: []string{"look", `pay {"id":5}`}, want: "allow, allow", result: `["look succeeded","pay failed","pay succeeded"]`},
		{name: "a model is not asked", edits: afterLook("{ask: Judge., retry: {attempts: 3}, catch: serve, next: done}"), turns: []string{"look", "look"}, want: "allow, allow"},
		{name: "a child is not started", edits: append(afterLook("{call: sub, catch: serve, next: done}"), "rules:", "  sub: {machine: child.yaml}\nrules:"),
			turns: []string{"look", "look"}, want: "allow, allow", result: `["look succeeded","sub failed","look succeeded"]`},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := auditor(t, c.edits...).Audit(talk(c.turns...))
			if got := verdicts(r); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if got := value.Text(r.Result); c.result != "" && got != c.result {
				t.Errorf("got  %s\nwant %s", got, c.result)
			}
		})
	}
}

func TestOnceKeysSpanOneAudit(t *testing.T) {
	a := auditor(t, "{type: string}", "{type: string, maxLength: 3}")
	for i, c := range []struct {
		turns []string
		want  string
	}{
		{[]string{"look", pay1, "user: too long"}, "messages[2] does not fit the schema of the signal user"},
		{[]string{"look", pay1 + " Error"}, "allow, allow"},
		{[]string{"look", pay1}, "allow, allow"},
		{[]string{"look", pay1 + " Error", pay2}, "allow, deny:once, allow"},
		{[]string{"look", pay1}, "allow, deny:once"},
	} {
		if got := verdicts(a.Audit(talk(c.turns...))); !strings.HasPrefix(got, c.want) {
			t.Errorf("transcript %d: got %s, want %s", i, got, c.want)
		}
	}
	if got := verdicts(auditor(t).Audit(talk("look", pay1))); got != "allow, allow" {
		t.Errorf("another audit: %s", got)
	}
}

func TestSignalsFitTheirSchemas(t *testing.T) {
	const wrapped = "{type: object, required: [text], properties: {text: {type: string, maxLength: 3}}}"
	for declared, want := range map[string]string{
		"{end: {}}":                                                  `{"end":[{}]}`,
		"{user: {}, end: {type: string}}":                            `{"end":[""],"user":["hi"]}`,
		"{user: {enum: [hi]}, end: {const: bye}}":                    `{"end":["bye"],"user":["hi"]}`,
		"{assistant: " + wrapped + ", end: {type: 'null'}}":          `{"assistant":[{"text":"ho"}],"end":[null]}`,
		"{user: {type: integer}, end: {}}":                           "the signal user has a schema that fits neither",
		"{assistant: {type: object, required: [text, at]}, end: {}}": "the signal assistant has a schema that fits neither",

		"{user: {type: object, properties: {content: {type: string}, n: {type: integer}}}, end: {}}": `{"end":[{}],"user":[{"content":"hi"}]}`,
		"{user: {properties: {content: {type: string}}}, end: {}}":                                   `{"end":[{}],"user":[{"content":"hi"}]}`,
		"{user: {type: [object, 'null'], properties: {content: {}}}, end: {}}":                       `{"end":[{}],"user":[{"content":"hi"}]}`,
		"{user: {type: object, properties: {from: {type: string}, text: {type: string}}}, end: {}}":  `{"end":[{}],"user":[{"text":"hi"}]}`,
		"{user: {type: object}, end: {}}":                                                            `{"end":[{}],"user":[{"text":"hi"}]}`,
		"{user: {type: object, properties: {from: {type: string}, body: {type: string}}}, end: {}}":  "the signal user has a schema that fits neither",
		"{user: {type: object, properties: {n: {type: integer}}}, end: {}}":                          "the signal user has a schema that fits neither",

		"{end: {type: object, required: [score]}}": "the signal end has a schema",
	} {
		a, err := New(load(t, "{user: {type: string}, end: {}}", declared, history, "signals"), Options{})
		got := fmt.Sprint(err)
		if err == nil {
			got = value.Text(a.Audit(talk("user: hi", "assistant: ho", "look")).Result)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", declared, got, want)
		}
	}
}

// Whatever the gate says, and however calls are grouped, the history is the transcript's.
func TestHistoryIsWhatHappened(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for concurrency := 1; concurrency <= 3; concurrency++ {
		a := auditor(t, "    next:", fmt.Sprintf("    concurrency: %d\n    next:", concurrency))
		for range 300 {
			turns, want := []string{}, []any{}
			for range random.IntN(6) {
				var calls []string
				for range 1 + random.IntN(5) {
					tool, result := pick("look", "pay", "pay", "wipe"), pick("ok", "ok", "Error", "-")
					status := map[string]string{"ok": "succeeded", "Error": "failed", "-": "unknown"}[result]
					if tool == "look" && result == "-" {
						status = "failed"
					}
					calls = append(calls, tool+" "+pick("{", fmt.Sprintf(`{"id":%d}`, 200-random.IntN(2000)), `{"id":100}`)+" "+result)
					want = append(want, tool+" "+status)
				}
				turns = append(turns, strings.Join(calls, " & "), pick("user: hi", "assistant: ho"))
			}
			if r := a.Audit(talk(turns...)); len(r.Calls) != len(want) || !value.Equal(r.Result, want) {
				t.Fatalf("concurrency %d, %q:\n%s\n got %v\nwant %v", concurrency, turns, verdicts(r), r.Result, want)
			}
		}
	}
}

func TestResultsThatStayTextSayWhy(t *testing.T) {
	for result, want := range map[string]string{
		`{"x":1e9999}`:  "limit of 1000 digits",
		`[1,NaN]`:       "NaN or Infinity",
		`["\ud83d"]`:    "surrogate",
		`{"a":1,"a":2}`: "is repeated",
		`[{"a":`:        "ends early",
		`{"a":"NaN"}`:   "",
		`[INFO]done`:    "",
		`007`:           "",
		``:              "",
	} {
		got := auditor(t).Audit(talk("look {} " + result)).Calls[0].Undecoded
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", result, got, want)
		}
	}
	if got := auditor(t, "effect: read", "effect: read, result: {type: string}").Audit(talk("look {} [NaN]")).Calls[0].Undecoded; got != "" {
		t.Errorf("a result that is declared text: %s", got)
	}
}

func TestTextThatATranscriptLeavesOutTaintsTheRun(t *testing.T) {
	for unread, want := range map[bool]string{false: "allow", true: "deny:look-first"} {
		line := talk(pay1)
		line.Transcript.Turns[0].Calls[0].AfterUnread = unread
		if got := verdicts(auditor(t, lookFirst, `"!tainted"`).Audit(line)); got != want {
			t.Errorf("with unread text %t, the verdict is %s", unread, got)
		}
	}
}
