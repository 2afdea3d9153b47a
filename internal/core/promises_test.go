package core_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"github.com/pawl/pawl/internal/core"
)

// TestPromises drives generated machines through crashes, people's decisions and
// late results. The checks are those of [world], [witness] and [tree], and that every run
// can then be brought to an end. A failure prints a transcript.
//
// For a longer search: go test -run Promises -rapid.checks 100000 -rapid.seed 0
func TestPromises(t *testing.T) {
	defaults := map[string]string{"rapid.seed": "1", "rapid.checks": "1500", "rapid.nofailfile": "true"}
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, v := range defaults {
		if err := flag.Set(name, v); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		files := someFamily(t)
		w, transcript := newWorld(t, loadFamily(t, files)), []string{string(txtar.Format(&txtar.Archive{Files: files})) + "-- run --"}
		defer func() { t.Log("\n" + strings.Join(transcript, "\n")) }()
		do := func(line string) {
			transcript = append(transcript, "> "+line)
			transcript = append(transcript, perform(w, line)...)
		}
		do("start")
		for range oneOf(t, "inputs", 60, 30, 10) {
			if w.chain.Sealed {
				return
			}
			do(oneOf(t, "delay", "", "", "", "", "+1s ", "+1s ", "+3s ", "+1m ") + someCommandInTree(t, w))
		}
		const ample = 1000 // far more inputs than the largest budget can use
		for range ample {
			if w.chain.Sealed {
				return
			}
			do(helpfulCommand(w))
		}
		t.Fatalf("the run does not end")
	})
}

// someCommandInTree draws a command for any run that has not ended.
func someCommandInTree(t *rapid.T, root *world) string {
	open := slices.DeleteFunc(slices.Clone(root.worlds), func(w *world) bool { return w.chain.Sealed })
	w := open[len(open)-1-rapid.IntRange(0, len(open)-1).Draw(t, "run")]
	line := someCommand(t, w)
	if verb := strings.Fields(line)[0]; !w.driven && !slices.Contains([]string{"approve", "reject", "resolve", "signal", "cancel", "stir"}, verb) {
		return helpfulCommand(root)
	}
	return w.address() + line
}

// someCommand draws what happens next: mostly an answer to something open, and
// otherwise what nobody asked for.
func someCommand(t *rapid.T, w *world) string {
	var wanted []string
	pause := oneOf(t, "pause", "", "", "", "", "", " pause=true")
	result := func(id string) string {
		if c := w.witness.calls[id]; c.tool.External {
			return "result " + id + pause + " agent=true" + oneOf(t, "report", ` {"a":1}`, " broken", " refused", " is_error=true")
		} else if c.about != nil {
			return "result " + id + pause + oneOf(t, "answer", ` {"outcome":"failed"}`, ` {"outcome":"succeeded"}`, ` {}`, " broken")
		}
		return "result " + id + pause + oneOf(t, "result", ` {"a":1}`, " timeout", " refused", ` "text"`, " exit=3", " status=429 retry_after=2s", " status=500")
	}
	answer := func(id string) string {
		return oneOf(t, "answer", "approve ", "approve ", "approve ", "reject ") + id + oneOf(t, "by", " by=ann roles=boss", " by=bob roles=boss", " by=cy")
	}
	resolve := func(id string) string {
		return "resolve " + id + oneOf(t, "by", " by=ann roles=boss", " by=bob roles=boss", " by=cy") + oneOf(t, "outcome", " failed", " succeeded", " succeeded {}")
	}

	ids := slices.Sorted(maps.Keys(w.witness.calls))
	for _, id := range ids {
		if c := w.witness.calls[id]; c.open {
			if line := w.tend(id); line != "" {
				wanted = append(wanted, line)
			}
		} else if c.flying || c.entrusted && !c.settled && !c.unknown {
			wanted = append(wanted, result(id))
		} else if c.unknown {
			wanted = append(wanted, oneOf(t, "settle", resolve(id), resolve(id), result(id)))
		}
	}
	for _, waiter := range w.run.View().Waiting {
		if waiter.Kind == core.ForApproval {
			wanted = append(wanted, answer(waiter.ID))
		}
	}
	if w.witness.asking && w.run.State().Thread != "" {
		call := func() string {
			return "[" + oneOf(t, "id", `"x"`, `"y"`, `""`, `"call_2"`) + "," + oneOf(t, "tool", `"a"`, `"a"`, `"b"`, `"check"`) + "," +
				oneOf(t, "args", `{"k":1}`, `{"k":2}`, `{"k":1,"n":-1}`, `{"k":3}`, `"{"`) + "]"
		}
		calls := []string{call(), call(), call(), call()}[:oneOf(t, "calls", 2, 3, 1, 2, 3, 4)]
		wanted = slices.Repeat([]string{"calls out=20" + pause + " [" + strings.Join(calls, ",") + "]"}, 3)
	}
	if w.witness.asking {
		wanted = append(wanted, "reply in=40 out=30"+pause+oneOf(t, "reply", ` {"a":1}`, " failed", " timeout", " cut_off", " [1]"))
	}
	if w.m.Listens() {
		// Few tickets, each for one call, so that proposals are often repeated.
		call := oneOf(t, "proposal", `a1 a%s {"k":1}`, `a2 a%s {"k":2}`, `a1 a%s {"k":1}`, `b1 b%s {"k":1}`, `a3 a%s {"k":3}`, `c check%s {}`)
		line := fmt.Sprintf("propose %d"+call, rapid.IntRange(0, 4).Draw(t, "ticket"), pause)
		withdraw := "withdraw " + strings.Fields(line)[1] + pause
		wanted = append(wanted, line, oneOf(t, "agent", line, line, line, strings.Replace(line, " {", " unwatched=true {", 1), withdraw))
	}
	if w.run.NeedsTick() || w.run.Wake(0) != 0 {
		wanted = append(wanted, "tick")
	}
	if len(wanted) > 0 && oneOf(t, "wanted", true, true, true, false) {
		return oneOf(t, "command", wanted...)
	}
	unwanted := []string{"resume" + pause, "signal go", "resume", "tick" + pause, "signal go", "taken a " + oneOf(t, "key", "1", "2")}
	if len(ids) > 0 {
		id := oneOf(t, "id", ids...)
		unwanted = append(unwanted, result(id), strings.Replace(result(id), id, id+" attempt=1", 1), answer(id), resolve(id), "stir "+id)
	}
	return oneOf(t, "command", append(unwanted, "cancel")...)
}

// helpfulCommand gives a run, or a descendant, one thing that it says it needs.
func helpfulCommand(w *world) string {
	at := w.address()
	for _, id := range slices.Sorted(maps.Keys(w.witness.calls)) {
		c := w.witness.calls[id]
		if line := w.tend(id); line != "" {
			return at + line
		} else if c.flying && c.open {
			return helpfulCommand(w.child(id))
		} else if c.flying {
			return at + "result " + id + " {}"
		}
	}
	switch wake := w.run.Wake(0); {
	case w.witness.asking:
		return at + "reply {}"
	case w.run.NeedsTick():
		return at + "tick"
	case wake != 0:
		if !w.driven {
			w.t.Fatalf("%s is due at %s, and its parent does not know", w.chain.Run, sinceStart(wake))
		}
		return fmt.Sprintf("+%dms %stick", max(wake-w.now, 0), at)
	}
	switch waiter := w.run.View().Waiting[0]; waiter.Kind {
	case core.ForChild:
		return helpfulCommand(w.find(waiter.ID))
	case core.ForApproval:
		return fmt.Sprintf("%sapprove %s by=person%d roles=boss", at, waiter.ID, w.chain.Len)
	case core.ForAgent: // a call that is refused spends a step, so any listener ends
		return fmt.Sprintf("%spropose last%d nothing", at, w.chain.Len)
	case core.ForUnknown:
		return fmt.Sprintf("%sresolve %s succeeded by=person%d roles=boss", at, waiter.ID, w.chain.Len)
	default:
		return at + "signal " + waiter.ID
	}
}
