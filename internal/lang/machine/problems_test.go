package machine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
)

func problems(t *testing.T, source string) document.Problems {
	t.Helper()
	m, err := Load("m.yaml", []byte(source), funcs)
	found, ok := errors.AsType[document.Problems](err)
	if !ok || m != nil {
		t.Fatalf("got %v, want problems", err)
	}
	return found
}

// mistake replaces old with new in a fixture, which must bring a problem that
// has a place and holds message.
type mistake struct{ old, new, message string }

func expectMistakes(t *testing.T, name string, mistakes []mistake) {
	for _, c := range mistakes {
		t.Run(c.new, func(t *testing.T) {
			found := problems(t, edited(t, name, c.old, c.new))
			if !slices.ContainsFunc(found, func(p document.Problem) bool { return p.Column > 0 && strings.Contains(p.Message, c.message) }) {
				t.Errorf("got\n%v\nwant %s", found, c.message)
			}
		})
	}
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	expect(t, problems(t, edited(t, "refund",
		"budget:", "budgte:",
		"effect: write", "effect: wirte",
		"data.order.cents", "data.order.cent",
		"    else: approve", "    else: approve\n    else: deny",
		"to: pay}", "to: pya}",
		"  declined: {end: failure}", "  declined: {end: failure}\n  spin: {next: spin}",
	)), strings.TrimSpace(`
m.yaml:8:1: unknown key "budgte" in the machine; did you mean "budget"?
m.yaml:17:13: effect can't be "wirte"; did you mean "write"?
m.yaml:28:14: data.order has no field "cent"; did you mean "cents"?
m.yaml:34:5: the key "else" is repeated (first on line 33); keep one
m.yaml:52:37: no state "pya"; did you mean "pay"?
m.yaml:54:3: the state pay is unreachable from the start; route to it, or remove it
m.yaml:59:3: the state paid is unreachable from the start; route to it, or remove it
m.yaml:61:3: the state spin is unreachable from the start; route to it, or remove it
m.yaml:61:3: the state spin can't reach an end; give it a route towards an `+"`end` state"))
}

func TestMistakesInTheMachine(t *testing.T) {
	expectMistakes(t, "everything", []mistake{
		{"pawl: 1", "pawl: 2", "write `pawl: 1`"},
		{"name: restock", "# no name", `lacks "name"`},
		{"name: restock", `name: "a\0"`, "can't be a name"},
		{"name: restock", "name: 1.10", "put it in quotes"},
		{"start: count", "start: cuont", `did you mean "count"?`},
		{"ollama/small", "olama/small", `did you mean "ollama"?`},
		{"steps: 50", "steps: 0", "a whole number from 1"},
		{"tokens: 9000", "tokens: 9999999999999999999", "a whole number from 0"},
		{"1d12h", "90", "a length of time"},
		{"1d12h", "3650d1s", "a length of time"},
		{"1d12h", "1d5", "a length of time"},
		{", default: 0}", "}", `lacks "default"`},
		{"default: 0", "default: none", "does not fit its schema"},
		{"small: args", "input: args", "can't name a let"},
		{"args.crates <= 10", "small", "defined by itself"},
		{"tools: [order]", "tools: [odrer]", `did you mean "order"?`},
		{"tools: [order]", "tools: order", "must be a list"},
		{"require: small", "require: args.crates", "must be of type boolean"},
		{"else: approve", "else: deny", "add `else: approve`"},
		{"count: 2", "count: 0", "a whole number from 1 to 100"},
	})
}

func TestMistakesInTools(t *testing.T) {
	expectMistakes(t, "everything", []mistake{
		{"{func: find_order}", "{effect: read}", "exactly one of exec, http, mcp, func, machine"},
		{"func: find_order", "func: find_ordre", `did you mean "find_order"?`},
		{"func: find_order", "func: wipe, effect: read", "can't lower"},
		{"func: find_order", "func: broken", "has a bad schema"},
		{"func: find_order", "func: wipe", "reconcile must name a read"},
		{"max_output_bytes: 1000", "reconcile: find", "needs no reconcile"},
		{"max_output_bytes: 1000", "env: [A]", "has no environment"},
		{"[./order, {arg: crates}, {args: skus}]", "./order now", "must be a list"},
		{"./order,", `"./order\0",`, "can't hold NUL"},
		{"./order,", `"",`, "name the program"},
		{"{arg: crates}", "{arg: crate}", `did you mean "crates"?`},
		{"ORDER_TOKEN", "OPENAI_API_KEY", "a model's key"},
		{"ORDER_TOKEN", "PAWL_CALL_ID", "pawl sets"},
		{"ORDER_TOKEN", "A=b", "{name: NAME, value: TEXT}"},
		{"value: bulk", "value: bulk, secret: true", "can't be secret"},
		{"value: bulk", `value: "\0"`, "can't hold NUL"},
		{"secret: false", "secret: no", "must be true or false"},
		{"stock.example", "{sku}.example", "a fixed host"},
		{"stock.example", "me:pw@stock.example", "a fixed host"},
		{"items/{sku}", "items/{skew}", `no argument "skew"`},
		{"application/json", `"a\nb"`, "can't be sent as a header"},
		{"STOCK_TOKEN", "ANTHROPIC_API_KEY", "a model's key"},
	})
}

func TestMistakesInStates(t *testing.T) {
	expectMistakes(t, "everything", []mistake{
		{"next: plan", "nxet: plan", `did you mean "next"?`},
		{"next: plan", "# no next", "leads nowhere"},
		{"next: plan", "next: count", "count can't reach an end"},
		{"choose: [clear, done]", "choose: [done]", "clear is unreachable"},
		{"save: counts", "ask: Why?", "a state does one thing"},
		{"save: counts", "see: {}", "it goes with ask"},
		{"{end: failure}", "{end: failure, next: done}", "does nothing in the state failed"},
		{"end: failure", "end: fail", "success"},
		{"each: input.skus", "each: data.rounds", "each is of type array"},
		{"each: input.skus", "# no each", `"item" can't be read here`},
		{"each: input.skus", "each:", "each is empty"},
		{"args: {sku: item}", "args:", "args is empty"},
		{"{sku: item}", "{}", `requires the argument "sku"`},
		{"{sku: item}", "{sku: 1}", "is of type string"},
		{"{sku: item}", "{sku: blue widgets}", "literal text needs quotes"},
		{"attempts: 3, ", "", `lacks "attempts"`},
		{"Decide how many crates to order.", `" "`, "ask is empty"},
		{"catch: failed", "next: done", "choose replaces next"},
		{"[clear, done]", "[clear, done, done]", "twice"},
		{"{why: {type: string},", "{next_state: {},", "choose adds next_state"},
		{"{required: [why],", "{type: string,", "must be `type: object`"},
		{"denied: failed", "unknown: failed", `unknown key "unknown" in catch`},
		{"{signal: delivered}", "deliverd", `did you mean "delivered"?`},
		{"{timer: 1h}", "{timer: 1h, signal: delivered}", "one of signal, timer and until"},
		{"{timer: 1h}", "1h, timeout: 2h", "needs no timeout"},
		{"{timer: 1h}", "1h, save: x", "no result to save"},
		{"save: counts", "save: rounds", "is of type integer"},
		{"set: {rounds:", "set: {round:", `did you mean "rounds"?`},
		{"data.rounds + 1", "data.notes", "is of type integer"},
		{"append: {notes:", "append: {rounds:", "what append adds to"},
		{"merge: {totals:", "merge: {notes:", "what merge changes"},
		{"- done", "- {if: true, to: done}", "add one without"},
		{"if: visits.count < 3, ", "", "never tried"},
		{"visits.count", "visits.cont", `did you mean "count"?`},
		{"sum(data", "summ(data", `did you mean "sum"?`},
	})
}

func TestMistakesAboutOutsideAgents(t *testing.T) {
	expectMistakes(t, "refund", []mistake{
		{"exec: [./orders, get]", "external: true", "get_order is external, so only an outside agent can call it"},
		{"exec: [./orders, get]", "external: false", "external can only be true"},
		{"end: failure", "listen: [refnud]", `did you mean "refund"`},
		{"end: failure", "listen: [refund], retry: {attempts: 2}", `"retry" does nothing in the state declined`},
		{"end: failure", "listen: refund", "listen must be a list"},
	})
}

func TestFilesThatAreNoMachine(t *testing.T) {
	var unknown strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&unknown, "key%d: 1\n", i)
	}
	for _, c := range []struct{ source, message string }{
		{"", "m.yaml: the file is empty"},
		{"- a", "m.yaml:1:1: the machine must be a map"},
		{minimal + "#" + strings.Repeat("x", document.MaxBytes), "limited to 4 MiB"},
		{minimal + "input: " + strings.Repeat("{not: ", 1000) + "{}" + strings.Repeat("}", 1000), "flatten it"},
		{minimal + "let: {a: '" + strings.Repeat("(", 5000) + "'}", "is not an expression"},
		{minimal + unknown.String(), "stopped after 200 problems"},
	} {
		if got := problems(t, c.source).Error(); !strings.Contains(got, c.message) {
			t.Errorf("got %.200s, want %s", got, c.message)
		}
	}
}
