package core_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/semantics"
	"github.com/pawl/pawl/internal/testing/must"
)

const (
	mostInputChars, mostResultChars = 20_000, 5000
	dropped                         = "[This result was dropped, to keep the conversation short.]"
)

// reader is a tool loop, whose every record is also applied to a second run.
type reader struct {
	t             *testing.T
	run, restored *core.Run
	latest        *core.Decision
	results       []string
}

func newReader(t *testing.T, version semantics.Version) *reader {
	m, err := machine.Load("m.yaml", fmt.Appendf(nil, `{pawl: 1, name: m, tools: {t: {exec: [t], effect: read}}, start: think,
		rules: {whole: {tools: [t], require: "!calls.exists(c, c.status == 'succeeded' && c.result.contains('[This result'))"}},
		states: {think: {ask: Read., thread: c, tools: [t], max_input_chars: %d, max_result_chars: %d, next: work}, work: {act: c, next: think, catch: done}, done: {end: success}}}`,
		mostInputChars, mostResultChars), nil)
	must.NoError(t, err)
	r := &reader{t: t, run: core.New(m), restored: core.New(m)}
	in := start(m, nil)
	in.Origin.Semantics = version
	r.give(in)
	return r
}

func (r *reader) give(in core.Input) {
	var err error
	r.latest, err = r.run.Step(in, core.RecordedFacts(&in))
	must.NoError(r.t, err)
	must.NoError(r.t, r.restored.Restore(&r.latest.Entry))
}

// turn makes a call for each size of result, and gives the next request, or nil.
func (r *reader) turn(sizes ...int) *model.Request {
	r.give(core.Input{Kind: core.InputReply, Reply: &model.Reply{Stop: model.Done, Calls: slices.Repeat([]model.Call{{Name: "t"}}, len(sizes))}})
	for _, size := range sizes {
		result := "<" + strings.Repeat("語", size-2) + ">"
		r.results = append(r.results, result)
		r.give(core.Input{Kind: core.InputResult, ID: r.latest.Effects[0].ID, Attempt: 1, Result: &tool.Result{End: tool.Answered, Value: result}})
	}
	if len(r.latest.Effects) == 0 {
		return nil
	}
	return r.latest.Effects[0].Request
}

// sentResults gives the results in a request, and the request's size.
func sentResults(q *model.Request) (results []string, chars int) {
	chars = len(q.Instructions + q.Tools[0].Name + string(q.Tools[0].Args))
	for _, m := range q.Thread {
		chars += utf8.RuneCountInString(m.Text) + len(m.Calls)
		if m.Role == model.Observer {
			results = append(results, m.Text)
		}
	}
	return results, chars
}

func TestAThreadKeepsToItsLimitsByItsRule(t *testing.T) {
	for seed := range uint64(20) {
		random, r := rand.New(rand.NewPCG(seed, 0)), newReader(t, semantics.Present)
		var earlier, earlierCopy []model.Message
		for range 30 {
			sizes := make([]int, 1+random.IntN(6))
			for i := range sizes {
				sizes[i] = []int{2, 300, 1000, mostResultChars, mostResultChars + 1, 30_000}[random.IntN(6)]
			}
			q := r.turn(sizes...)
			sent, chars := sentResults(q)
			cuts := r.latest.Events[len(r.latest.Events)-1].Cuts
			if chars > mostInputChars || !reflect.DeepEqual(q.Thread, r.restored.Thread("c")) || !reflect.DeepEqual(earlier, earlierCopy) {
				t.Fatalf("seed %d: a request of %d characters is too long, is not what its record gives, or changed an earlier one", seed, chars)
			}
			if len(earlier) > 0 && (len(cuts) == 0 || cuts[0].Chars > 0) && !reflect.DeepEqual(earlier, q.Thread[:len(earlier)]) {
				t.Fatalf("seed %d: the thread's start changed, and nothing was dropped", seed)
			}
			earlier, earlierCopy = q.Thread, slices.Clone(q.Thread)
			checkResults(t, sent, r.results, len(sizes))
		}
	}
}

// checkResults requires that only the oldest results are dropped, and that the rest keep their start and end.
func checkResults(t *testing.T, sent, whole []string, latest int) {
	t.Helper()
	keptOne := false
	for i, text := range sent {
		start, rest, cut := strings.Cut(text, fmt.Sprintf("\n[This result has %d characters. Its middle is left out.]\n", utf8.RuneCountInString(whole[i])))
		switch {
		case text == dropped && !keptOne && i < len(sent)-latest:
		case utf8.RuneCountInString(text) > mostResultChars || !utf8.ValidString(text):
			t.Fatalf("result %d is too long, or is not Unicode", i)
		case text == whole[i], cut && start != "" && rest != "" && strings.HasPrefix(whole[i], start) && strings.HasSuffix(whole[i], rest):
			keptOne = keptOne || len(text) > len(dropped)
		default:
			t.Fatalf("result %d of %d is sent as %.100q", i, len(sent), text)
		}
	}
}

func TestAThreadDropsHalfAtOnce(t *testing.T) {
	r := newReader(t, semantics.Present)
	for range 19 {
		r.turn(1000)
	}
	sent, _ := sentResults(r.turn(1000))
	if want := slices.Concat(slices.Repeat([]string{dropped}, 11), r.results[11:]); !slices.Equal(sent, want) {
		t.Errorf("the results are sent as %.20q", sent)
	}
}

func TestTheLatestResultsShareTheRoom(t *testing.T) {
	sent, chars := sentResults(newReader(t, semantics.Present).turn(300, 9000, 5000, 4990, 9000))
	var lengths []int
	for _, text := range sent {
		lengths = append(lengths, utf8.RuneCountInString(text))
	}
	if want := []int{300, 4918, 4918, 4918, 4918}; !slices.Equal(lengths, want) || chars != mostInputChars {
		t.Errorf("a request of %d characters has results of %d, want %d", chars, lengths, want)
	}
}

func TestAThreadThatCannotBeShortenedIsOverBudget(t *testing.T) {
	for version, sizes := range map[semantics.Version][]int{semantics.Present: slices.Repeat([]int{300}, 100), semantics.First: {mostInputChars}} {
		if r := newReader(t, version); r.turn(sizes...) != nil || r.run.View().Cause != machine.OverBudget {
			t.Errorf("under semantics %d, the run stands as %+v", version, r.run.View())
		}
	}
}
