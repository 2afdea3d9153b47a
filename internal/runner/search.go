package runner

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

const (
	// maxInputWords is how many words of its input find a run. Short values come first.
	maxInputWords = 128
	// maxSearchWords is how many words of a search count.
	maxSearchWords = 16
	// fewRuns is the most that a list sorts, in place of walking an index.
	fewRuns = 100
	// unindexedTopic has a note while the runs of an earlier release lack their terms.
	unindexedTopic = "unindexed"
)

// terms makes a store's terms from words. A word has no space, so one that has can mark a run.
type terms struct {
	mac  hash.Hash
	list []journal.Term
}

func (r *Runner) newTerms() *terms { return &terms{mac: hmac.New(sha256.New, r.Store.OnceSecret())} }

func (t *terms) add(word string) {
	t.mac.Reset()
	t.mac.Write([]byte("pawl/term/1" + word))
	if term := journal.Term(binary.BigEndian.Uint64(t.mac.Sum(nil)) >> 17); !slices.Contains(t.list, term) {
		t.list = append(t.list, term)
	}
}

// addText adds the words of a text, until there are most terms.
func (t *terms) addText(s string, most int) {
	for word := range text.IndexWords(s) {
		if len(t.list) >= most {
			return
		}
		t.add(word)
	}
}

func starterMark(name string) string { return "by " + strings.ToLower(name) }

func keyMark(key core.OnceKey) string { return "key " + key.Tool + " " + key.Key }

// termsOf gives those of a run's id, starter and input, and then of its labels and marks.
func (r *Runner) termsOf(origin *core.Origin, labels map[string]string, marks []string) []journal.Term {
	t := r.newTerms()
	t.addText(origin.Run, math.MaxInt)
	t.add(starterMark(origin.Principal.ID))
	values := appendScalars(nil, origin.Input)
	slices.SortStableFunc(values, func(a, b string) int { return len(a) - len(b) })
	for i, most := 0, len(t.list)+maxInputWords; i < len(values); i++ {
		t.addText(values[i], most)
	}
	for _, label := range labels {
		t.addText(label, math.MaxInt)
	}
	for _, mark := range marks {
		t.add(mark)
	}
	return t.list
}

// appendScalars adds the first texts and numbers of a value.
func appendScalars(to []string, v any) []string {
	if len(to) > 4*maxInputWords {
		return to
	}
	switch v := v.(type) {
	case nil, bool:
	case string:
		to = append(to, v)
	case []any:
		for _, item := range v {
			to = appendScalars(to, item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			to = appendScalars(to, v[key])
		}
	default:
		to = append(to, value.Text(v))
	}
	return to
}

// findable is the part of what finds a run that changes as it goes.
type findable struct{ labels, marks string }

// index has a commit keep the run's labels and terms up to date, and gives what they then are.
func (run *Run) index(c *journal.Commit, at int64) (now findable) {
	labels := run.Labels()
	if len(labels) > 0 {
		now.labels = string(value.Canonical(labels))
	}
	var marks []string
	for _, k := range run.KeyedCalls() {
		marks = append(marks, keyMark(k.Key))
	}
	now.marks = strings.Join(marks, "\n")
	// A run that was loaded does not know what is stored, which matters only if it has labels.
	known := run.indexed != nil || run.Machine().Labels == nil
	if c.Record.Seq == 0 || !known || now != *cmp.Or(run.indexed, &findable{}) {
		c.Terms = run.runner.termsOf(run.Origin(), labels, marks)
		if c.Summary == nil {
			c.Summary = run.summary(at)
		}
	}
	if c.Summary != nil {
		c.Summary.Labels = now.labels
	}
	return now
}

// Search picks runs. A zero field picks all.
type Search struct {
	journal.Filter
	// Text picks runs that have each of its words in their id, their labels or their input.
	Text string
	// StartedBy names a person, however they started the run.
	StartedBy string
}

// Narrow gives the store's filter for a search.
func (r *Runner) Narrow(ctx context.Context, s Search) (journal.Filter, error) {
	t := r.newTerms()
	words := text.SearchWords(s.Text)
	if len(words) == 0 && strings.TrimSpace(s.Text) != "" {
		return s.Filter, badInput("a search needs a letter or a digit")
	} else if len(words) > maxSearchWords {
		words = words[:maxSearchWords]
	}
	for _, word := range words {
		t.add(word)
	}
	if s.StartedBy != "" {
		t.add(starterMark(s.StartedBy))
	}
	f, least := s.Filter, fewRuns
	f.Terms = t.list
	for i := 0; i < len(f.Terms) && least > 1; i++ {
		count, err := r.Store.Count(ctx, journal.Filter{Terms: f.Terms[i : i+1], Limit: least})
		if err != nil {
			return f, err
		} else if count < least {
			f.Terms[0], f.Terms[i], f.Few, least = f.Terms[i], f.Terms[0], true, count
		}
	}
	return f, nil
}

// SameKey is a call that wanted the `once` key which another now does.
type SameKey struct {
	Run  journal.RunID `json:"run"`
	Fate string        `json:"fate" doc:"What became of the call."`
}

// CallsWithKey says what became of the latest other calls in a scope that were asked about, or undone, with a key.
func (r *Runner) CallsWithKey(ctx context.Context, scope string, key core.OnceKey) (calls []SameKey, err error) {
	const mostRuns = 5
	t := r.newTerms()
	t.add(keyMark(key))
	runs, err := r.Store.Runs(ctx, journal.Filter{Terms: t.list, Limit: mostRuns})
	for _, info := range runs {
		run, err := r.load(ctx, info.ID, nil)
		if err != nil || info.Trial || run.Machine().Scope != scope { // One that can't be read has nothing to tell.
			continue
		}
		for _, k := range run.KeyedCalls() {
			if k.Key == key && k.Fate != "" {
				calls = append(calls, SameKey{info.ID, k.Fate})
			}
		}
	}
	return calls, err
}

// IndexOlderRuns gives terms to the runs of an earlier release. It is safe to interrupt and to repeat.
func (r *Runner) IndexOlderRuns(ctx context.Context) error {
	if due, err := journal.ReadNote(ctx, r.Store, unindexedTopic, ""); due == nil || errors.Is(r.Store.Check(ctx), journal.ErrMoved) {
		return err
	}
	for runs, err := range journal.Pages(ctx, r.Store, journal.Filter{}) {
		if err != nil {
			return err
		}
		found := map[journal.RunID][]journal.Term{}
		for _, run := range runs {
			for record, err := range r.Store.Records(ctx, run.ID, 0) {
				if err != nil {
					return err
				} else if entry, err := core.Decode(record); err == nil && entry.Input.Origin != nil { // It may be erased or damaged.
					found[run.ID] = r.termsOf(entry.Input.Origin, nil, nil)
				}
				break
			}
		}
		if err := r.Store.AddTerms(ctx, found); err != nil {
			return err
		}
	}
	return r.Store.ChangeNote(ctx, unindexedTopic, "", func([]byte) []byte { return nil })
}
