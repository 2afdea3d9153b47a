package prove_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pawl/pawl/internal/analysis/prove"
)

// pipeline writes a machine of n states, in stages of five: a look-up by a hidden id, a
// loop of drafts, a payment, and a note that is skipped if it fails. It has 20 claims, and
// those with "not-" are broken, most of them at its far end. If circular is set, the last
// stage may lead back to the first.
func pipeline(n int, circular bool) []byte {
	var b strings.Builder
	stages := n / 5
	fmt.Fprintf(&b, `pawl: 1
name: pipeline
input: {type: object, required: [id, name, text], properties: {id: {type: string}, name: {type: string}, pin: {type: string}, text: {type: string}}}
budget: {steps: %d, model_calls: %[1]d, tool_calls: %[1]d}
tools:
  look: {effect: read, exec: [t]}
  pay: {exec: [t], args: {properties: {cents: {type: integer, minimum: 0, maximum: 500}}}}
  note: {exec: [t]}
rules:
  ask: {tools: [pay], else: approve}
  short: {tools: [note], require: size(args.text) < 100}
start: look0
states:
`, 10*n)
	for i := range stages {
		fmt.Fprintf(&b, `  look%d: {call: look, args: {id: input.id}, save: order%[1]d, catch: failed, next: draft%[1]d}
  draft%[1]d: {ask: Draft., see: {text: input.text}, save: draft%[1]d, catch: failed, next: judge%[1]d}
  judge%[1]d: {next: [{if: size(data.draft%[1]d) > 99 && visits.draft%[1]d < 3, to: draft%[1]d}, {to: pay%[1]d}]}
  pay%[1]d: {call: pay, args: {cents: data.order%[1]d.cents}, max_visits: 2, catch: {denied: draft%[1]d}, next: note%[1]d}
  note%[1]d: {call: note, args: {text: data.draft%[1]d}, catch: look%[2]d, next: look%[2]d}
`, i, i+1)
	}
	again := map[bool]string{true: "look0, "}[circular]
	fmt.Fprintf(&b, `  look%d: {ask: Sum up., see: [input.name, data.?order0], choose: [%sdone]}
  done: {end: success}
  failed: {end: failure}
claims:
  approved: {reach: pay, needs: approval}
  not-approved: {reach: note, needs: approval}
  pin: {hide: input.pin}
  not-id: {hide: input.id}
  not-name: {hide: input.name}
`, stages, again)
	for i := range 3 {
		fmt.Fprintf(&b, `  after%d: {reach: done, only_after: pay%d}
  not-after%[1]d: {reach: pay%[2]d, only_after: done}
  final%[1]d: {reach: pay%[2]d, never_after: done}
  not-final%[1]d: {reach: done, never_after: pay%[2]d}
  twice%[1]d: {reach: pay%[2]d, at_most: 2}
`, i, stages-1-i)
	}
	return []byte(b.String())
}

// checkPipeline does all that `pawl check` does, from the file's bytes on.
func checkPipeline(t testing.TB, source []byte, n int) {
	t.Helper()
	prover := prove.New(load(t, []txtar.File{{Name: "pipeline.yaml", Data: source}}))
	verdicts, exposure, warnings := prover.Claims(), prover.Exposure(), prover.Warnings()
	for _, v := range verdicts {
		if v.Holds == strings.Contains(v.Name, "not-") {
			t.Fatalf("the verdict on %s is wrong: %s", v.Name, v.Why)
		}
	}
	if len(verdicts) != 20 || exposure.Calls["pay"] < int64(n/5) || len(warnings) > 0 {
		t.Fatalf("got %d verdicts, %v and %v", len(verdicts), exposure.Calls, warnings)
	}
}

func TestTheBenchmarksMachines(t *testing.T) {
	for _, circular := range []bool{false, true} {
		checkPipeline(t, pipeline(50, circular), 50)
	}
}

func BenchmarkCheck(b *testing.B) {
	for _, shape := range []string{"line", "circle"} {
		for _, n := range []int{1000, 10_000} {
			source := pipeline(n, shape == "circle")
			b.Run(fmt.Sprint(shape, "/", n), func(b *testing.B) {
				for b.Loop() {
					checkPipeline(b, source, n)
				}
			})
		}
	}
}
