package research_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
)

const comparison = "Compare the cost of the tidal barrage and the wind farm"

// aroundSearch runs before each search, and its error is the search's.
func aroundSearch(before func(pawl.Call) error) func(*pawl.Func) {
	return func(f *pawl.Func) {
		if run := f.Run; f.Name == "research.search" {
			f.Run = func(ctx context.Context, call pawl.Call) (any, error) {
				if err := before(call); err != nil {
					return nil, err
				}
				return run(ctx, call)
			}
		}
	}
}

func TestTheSampleServesOnlyUntilSomethingIsIndexed(t *testing.T) {
	f := newFixture(t)
	if r := f.ask("When is glass collected?"); !r.Sample || !strings.Contains(r.Answer, "Tuesdays") {
		t.Errorf("with no index: %+v", r)
	}
	f.index.Required = true
	if run := f.run("glass"); run.Cause != "failed" || !strings.Contains(run.Error, "run `pawl index`") {
		t.Errorf("with a named index that is missing: %+v", run)
	}
	f.index.Required = false
	f.add(`{"id": 123456789012345678901234567890, "title": "Otters hold paws", "text": ""}`)
	if r := f.ask("When is glass collected?"); r.Sample || r.Status != "nothing" || r.Confidence != 0 {
		t.Errorf("with an index: %+v", r)
	}
	r := f.ask("Do otters hold paws?")
	if p := r.Provenance[0]; string(p.Doc) != "123456789012345678901234567890" || string(r.Retrieved[0]) != string(p.Doc) || p.Quote != "Otters hold paws" {
		t.Errorf("a title with a long numeric id: %+v", r)
	}
}

func TestATitleThatLooksLikeTwoQuestionsIsFound(t *testing.T) {
	f := newFixture(t)
	f.add(`{"id": "a", "title": "Who pays? Who gains?", "text": "A study of tolls."}
		{"id": "b", "title": "Pay", "text": "Everyone pays and pays, and nobody gains."}`)
	if r := f.ask("Who pays? Who gains?"); string(r.Retrieved[0]) != `"a"` || r.Provenance[0].Quote != "A study of tolls." {
		t.Errorf("%+v", r)
	}
}

func TestASentenceCountsHoweverLongItsDocument(t *testing.T) {
	line := func(id any, text string) string { return fmt.Sprintf(`{"id": "%v", "text": %q}`+"\n", id, text) }
	for _, agreeing := range []int{1, 8} {
		lines := line("policy", "The hotel allowance is 150 euros per night. "+strings.Repeat("This rule covers luggage, visas and insurance. ", 40))
		for i := range agreeing {
			lines += line(fmt.Sprint("old", i), "The hotel allowance is 120 euros per night.")
		}
		for i := range 8 {
			lines += line(i, "This note is on parking.")
		}
		f := newFixture(t)
		f.add(lines)
		if r := f.ask("What is the hotel allowance?"); r.Status != "conflict" || !strings.Contains(r.Answer, "150 euros per night") || len(r.Provenance) > 6 {
			t.Errorf("against %d: %+v", agreeing, r)
		}
	}
}

func TestSidesAreSearchedTogetherAndBeforeTheComparison(t *testing.T) {
	var started sync.WaitGroup
	started.Add(2)
	f := newFixture(t, aroundSearch(func(call pawl.Call) error {
		if args := string(call.Args); !strings.Contains(args, `"task":"t3"`) {
			started.Done()
			started.Wait() // for ever, unless both are in flight
		} else if !strings.Contains(args, "210 million") || !strings.Contains(args, "95 million") {
			return fmt.Errorf("the comparison lacks what its sides found: %s", args)
		}
		return nil
	}))
	f.ask(comparison)
}

func TestASearchHasThreeAttemptsWithGrowingPauses(t *testing.T) {
	for failures, want := range map[int]pawl.Status{2: pawl.Succeeded, 3: pawl.Failed} {
		var f *fixture
		var at []time.Time
		f = newFixture(t, aroundSearch(func(pawl.Call) error {
			if at = append(at, f.Now()); len(at) <= failures {
				return errors.New("busy")
			}
			return nil
		}))
		if run := f.run("glass collection"); run.Status != want || len(at) != 3 || at[2].Sub(at[1]) != 2*at[1].Sub(at[0]) || at[1].Equal(at[0]) {
			t.Errorf("after %d failures the run has %s, with attempts at %v", failures, run.Status, at)
		}
	}
}

func TestTheSameQueryGivesTheSameResult(t *testing.T) {
	f := newFixture(t)
	for _, query := range []string{comparison, "water", "How did the barrage affect the seals? Are dogs allowed on the ferry?"} {
		first := f.ask(query)
		for range 3 {
			again := f.ask(query)
			if again.TraceID == first.TraceID {
				t.Error("two runs have one trace_id")
			}
			if again.TraceID = first.TraceID; !reflect.DeepEqual(first, again) {
				t.Errorf("%+v\n%+v", first, again)
			}
		}
	}
}

func TestAModelsDraftIsHeldToTheEvidence(t *testing.T) {
	draft := func(answer, doc, quote string) string {
		return fmt.Sprintf(`{"output": {"answer": %q, "provenance": [{"doc": "corpus/%s.md", "quote": %q}]}}`, answer, doc, quote)
	}
	const says, quote = "The wind farm cost 95 million crowns.", "the wind farm cost 95 million crowns"
	sound, wrong := draft(says, "wind-farm", quote), draft("The wind farm cost 5 million crowns.", "wind-farm", quote)
	const swapped = `{"output": {"answer": "The barrage cost 95 million crowns, and the wind farm cost 210 million crowns.", "provenance": [%s]}}`
	const trueQuotes = `{"doc": "corpus/tidal-barrage.md", "quote": "barrage cost 210 million crowns"}, {"doc": "corpus/wind-farm.md", "quote": "` + quote + `"}`
	thrice := func(line string) []string { return []string{line, line, line} }
	for name, c := range map[string]struct {
		query  string
		script []string
		path   string
	}{
		"an altered quote":                 {comparison, thrice(draft(says, "wind-farm", "the wind farm cost 59 million crowns")), "synthesize write rejected"},
		"another document's quote":         {comparison, thrice(draft(says, "tidal-barrage", quote)), "synthesize write rejected"},
		"a quote never retrieved":          {comparison, thrice(draft(says, "library", "The library charges no fines")), "synthesize write rejected"},
		"a second attempt":                 {comparison, []string{draft(says, "wind-farm", "no"), sound}, "synthesize write reflect done"},
		"a quote of one letter":            {comparison, thrice(draft(says, "wind-farm", "e")), "reflect write reflect rejected"},
		"swapped figures":                  {comparison, thrice(fmt.Sprintf(swapped, trueQuotes)), "reflect write reflect rejected"},
		"a false answer":                   {comparison, thrice(wrong), "write reflect write reflect rejected"},
		"a false answer that is put right": {comparison, []string{wrong, sound}, "write reflect write reflect done"},
		"nothing to write from":            {"xqzzy", []string{sound}, "retrieve synthesize nothing"},
	} {
		run := newFixture(t).Start(example("machine-model.yaml"), map[string]any{"query": c.query}, c.script...)
		if !strings.HasSuffix(strings.Join(run.Path, " "), c.path) {
			t.Errorf("%s: %v %s %s", name, run.Path, run.Error, run.Result)
		}
	}
}
