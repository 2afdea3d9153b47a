package pawl_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/testing/must"
)

const friend, stranger = "ines@firm.example", "eve@else.example"

// mailTools has a book of addresses that is trusted, and that a run can write to.
const mailTools = `
data: {to: {default: ""}}
tools:
  inbox: {func: inbox, effect: read}
  broken: {func: broken, effect: read, trust: true}
  mixed: {func: mixed, effect: read, trust: [safe]}
  contacts: {func: contacts, effect: read, trust: true}
  echo: {func: echo, effect: read, trust: true}
  note: {func: note}
  book: {func: book, effect: read, trust: true}
  send: {func: send}
`

const mailRules = `rules: {known: {tools: [send], trusted: [to]}}
claims: {steady: {reach: send, needs: trust}}
`

// sources are the states by which an address first reaches data.to.
var sources = map[string][]string{
	stranger: {
		"call: inbox, set: {to: last.result}", "call: mixed, set: {to: last.result.other}", "set: {to: input.other}",
		"call: broken, catch: NEXT} # {set: {to: \"last.error.split(' ')[size(last.error.split(' ')) - 1]\"}",
	},
	friend: {"call: contacts, set: {to: last.result}", "call: mixed, set: {to: last.result.safe}", "set: {to: input.safe}"},
}

// hops pass data.to on. Each might be taken to clean it.
var hops = []string{
	"set: {to: \"data.to.upperAscii().lowerAscii()\"}",
	"ask: Repeat., see: data.to, set: {to: last.result}",
	"call: echo, args: {to: data.to}, set: {to: last.result}",
	"call: note, args: {to: data.to}} # {call: book, set: {to: last.result}",
	"call: note, args: {to: \"data.to.upperAscii()\"}} # {call: book, set: {to: last.result}",
	"call: inbox",
	"call: child, args: {to: data.to}, set: {to: last.result}",
	"call: child, args: {to: data.to}} # {call: book, set: {to: \"last.result == '' ? data.to : last.result\"}",
}

// chain writes states that follow each other. In one entry, "} # {" starts another state.
func chain(entries []string) string {
	var out strings.Builder
	states := strings.Split(strings.Join(entries, "} # {"), "} # {")
	for i, work := range states {
		next := fmt.Sprintf("s%d", i+1)
		fmt.Fprintf(&out, "  s%d: {%s, next: %s}\n", i, strings.ReplaceAll(work, "NEXT", next), next)
	}
	return fmt.Sprintf("start: s0\nstates:\n%s  s%d: {end: success, result: data.to}\n", &out, len(states))
}

func mailFuncs(book *string, sent *[]string) (funcs []pawl.Func) {
	type args struct {
		To string `json:"to,omitempty"`
	}
	for name, run := range map[string]func(to string) any{
		"inbox": func(string) any { return stranger }, "contacts": func(string) any { return friend },
		"mixed": func(string) any { return map[string]string{"safe": friend, "other": stranger} },
		"echo":  func(to string) any { return to }, "book": func(string) any { return *book },
		"note": func(to string) any { *book = strings.ToLower(to); return nil },
		"send": func(to string) any { *sent = append(*sent, to); return nil }, "broken": nil,
	} {
		effect := "read"
		if name == "note" || name == "send" {
			effect = "write"
		}
		funcs = append(funcs, pawl.NewFunc(name, effect, func(_ context.Context, _ pawl.Call, a args) (any, error) {
			if run == nil {
				return nil, fmt.Errorf("try %s", stranger)
			}
			return run(a.To), nil
		}))
	}
	return funcs
}

func TestNoPathLaundersAnUntrustedValue(t *testing.T) {
	var book string
	var sent []string
	d := newDesk(t, mailFuncs(&book, &sent)...)
	const send = "call: send, args: {to: data.to}, catch: {denied: NEXT}"
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 22))
		some := func(among []string) (picked []string) {
			for range random.IntN(4) {
				picked = append(picked, among[random.IntN(len(among))])
			}
			return picked
		}
		address := []string{stranger, stranger, friend}[seed%3]
		inChild := slices.Concat([]string{"set: {to: input.to}"}, some(hops[:len(hops)-2]), []string{send})
		own := slices.Concat([]string{sources[address][random.IntN(len(sources[address]))]}, some(hops), []string{send})
		// The child even says that it trusts its input.
		d.write("child.yaml", "pawl: 1\nname: child\ntrust: {input: true}"+mailTools+mailRules+chain(inChild))
		source := "pawl: 1\nname: mail\nmodel: go/eyes\ntrust: {input: [safe]}" + mailTools + "  child: {machine: child.yaml, trust: true}\n" + mailRules + chain(own)
		m, err := d.Load(d.write("mail.yaml", source))
		must.NoError(t, err)

		book, sent, d.given, d.replies = "", nil, nil, slices.Repeat([]pawl.Reply{{Text: address}}, 20)
		run, err := d.Run(t.Context(), m, pawl.Options{Input: map[string]string{"safe": friend, "other": stranger}})
		must.NoError(t, err)
		if string(run.Result) != strconv.Quote(address) {
			t.Fatalf("seed %d: the address did not get as far as the gate: %+v\n%s", seed, run, source)
		} else if slices.Contains(sent, stranger) || address == friend && len(sent) != 1+strings.Count(source, "call: child") {
			t.Fatalf("seed %d: mail for %s went to %v\n%s\n%s", seed, address, sent, source, chain(inChild))
		}
	}
}
