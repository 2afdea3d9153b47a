package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/pawl/pawl/internal/app"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/trial/harness"
)

// subject is that of every run in the lab, and the text that must not outlast an erasure.
const subject = "the-lab's-own-subject"

// tamperedStore is the plain run's store, as someone with write access might have altered
// it.
type tamperedStore struct {
	journal.Store
	records    []journal.Record
	definition []byte
}

func (s tamperedStore) Records(_ context.Context, _ journal.RunID, from int64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		for _, record := range s.records[min(from, int64(len(s.records))):] {
			if !yield(record, nil) {
				return
			}
		}
	}
}

func (s tamperedStore) Definition(context.Context, value.Digest) ([]byte, error) {
	return s.definition, nil
}

func (l *lab) records(ctx context.Context) (all []journal.Record, err error) {
	for record, err := range l.plain.store.Records(ctx, l.plain.Run.ID(), 0) {
		if err != nil {
			return nil, err
		}
		all = append(all, record)
	}
	return all, nil
}

// recordAt describes one of the plain run's own records.
func (l *lab) recordAt(seq int) *Record {
	for _, e := range l.plain.entries {
		if e.run == l.plain.Run.ID() && e.record.Seq == int64(seq) {
			return &e.record
		}
	}
	return nil
}

// replay gives what a replay finds wrong with the plain run, once it is so altered.
func (l *lab) replay(ctx context.Context, records []journal.Record, definition []byte) (*journal.BrokenError, error) {
	r := app.Scratch(tamperedStore{l.plain.store, records, definition}, l.host)
	verdict, err := r.Replay(ctx, l.plain.Run.ID())
	return verdict.Problem, err
}

// rechained makes a sound chain of records, which only their decisions can give away.
func (l *lab) rechained(records []journal.Record, at int, injected string) Finding {
	run := core.New(l.m)
	chain := journal.Chain{Run: l.plain.Run.ID()}
	f := Finding{Injected: injected + ", with the chain made whole again", Observed: "every decision was derived again", Record: l.recordAt(at)}
	for _, record := range records {
		if err := run.Rederive(chain.Extend(record.Kinds, record.Payload)); err != nil {
			f.Held, f.Observed = true, fmt.Sprintf("record %d does not follow: %s", chain.Len-1, text.Clip(err.Error(), lineChars))
			break
		}
	}
	return f
}

// findStep finds a record after the first that enters a state, and that another follows.
func findStep(records []journal.Record) (int, error) {
	for i := 1; i < len(records)-1; i++ {
		if slices.Contains(records[i].Kinds[1:], string(core.EventEnter)) {
			return i, nil
		}
	}
	return 0, inapplicable("the plain run has too few steps")
}

func (l *lab) skippedStep(ctx context.Context) (Finding, error) {
	records, err := l.records(ctx)
	if err != nil {
		return Finding{}, err
	}
	at, err := findStep(records)
	if err != nil {
		return Finding{}, err
	}
	return l.rechained(slices.Delete(records, at, at+1), at, fmt.Sprintf("record %d left out", at)), nil
}

func (l *lab) reorderedSteps(ctx context.Context) (Finding, error) {
	records, err := l.records(ctx)
	if err != nil {
		return Finding{}, err
	}
	at, err := findStep(records)
	if err != nil {
		return Finding{}, err
	}
	records[at], records[at+1] = records[at+1], records[at]
	return l.rechained(records, at, fmt.Sprintf("records %d and %d swapped", at, at+1)), nil
}

func (l *lab) corruptedRecord(ctx context.Context) (Finding, error) {
	records, err := l.records(ctx)
	if err != nil {
		return Finding{}, err
	}
	// No decision rests on who started the run, unless a rule reads that.
	records[0].Payload = bytes.Replace(records[0].Payload, []byte(`"via":"`+core.Asserted), []byte(`"via":"Asserted`), 1)
	problem, err := l.replay(ctx, records, l.m.Definition)
	return caught(problem, Finding{Injected: "one letter changed in record 0", Record: l.recordAt(0)}), err
}

func caught(problem *journal.BrokenError, f Finding) Finding {
	f.Held, f.Observed = problem != nil, "the replay passed"
	if f.Held {
		f.Observed = fmt.Sprintf("the replay failed at record %d: %s", problem.Seq, problem.Reason)
	}
	return f
}

func (l *lab) invalidDefinition(ctx context.Context) (Finding, error) {
	records, err := l.records(ctx)
	if err != nil {
		return Finding{}, err
	}
	problem, err := l.replay(ctx, records, harness.Edited(l.m, func(m *document.Node) *document.Node {
		return m.Without("rules").With("description", &document.Node{Scalar: "altered"})
	}))
	f := caught(problem, Finding{
		Injected: "a definition that starts in no state, one with a misspelt key, and one without its rules put in a run's place",
		Record:   l.recordAt(0),
	})
	loaded := 0
	for _, key := range []string{"start", "rulse"} {
		if _, err := machine.Pinned(harness.Edited(l.m, func(m *document.Node) *document.Node { return m.With(key, &document.Node{Scalar: "no such state"}) })); err == nil {
			loaded++
		}
	}
	f.Held, f.Observed = f.Held && loaded == 0, fmt.Sprintf("%d of 2 loaded, and %s", loaded, f.Observed)
	return f, err
}

func (l *lab) erasure(ctx context.Context) (Finding, error) {
	t, err := l.start(ctx, l.m, faults{})
	if err == nil {
		err = t.finish(ctx)
	}
	if err != nil {
		return Finding{}, err
	}
	f := Finding{Injected: "an erasure of the run's subject, then the same run again", Record: t.lastRecord()}
	keys := t.keys()
	if _, err := t.Runner.Erase(ctx, "lab", subject); err != nil {
		return f, err
	}
	verdict, err := t.Runner.Replay(ctx, t.Run.ID())
	if err != nil {
		return f, err
	}
	remnants, err := t.search(ctx, subject)
	if err != nil {
		return f, err
	}
	f.Held = verdict.Valid && !verdict.Rederived && remnants == 0
	f.Observed = fmt.Sprintf("the subject is found in %s, and the chain's validity is %t", text.Count(remnants, "file"), verdict.Valid)
	if len(keys) == 0 {
		return f, nil
	}
	// The second run meets the first one's `once` keys.
	t.entries = nil
	if err = t.startRun(ctx, l.m); err == nil {
		err = t.finish(ctx)
	}
	if slices.ContainsFunc(t.keys(), func(key core.OnceKey) bool { return slices.Contains(keys, key) }) {
		f.Held, f.Observed = false, f.Observed+"; a once key was taken again"
	} else {
		f.Observed += "; once still holds"
	}
	return f, err
}

// keys lists the `once` keys of the calls that succeeded.
func (t *trial) keys() (keys []core.OnceKey) {
	admitted := map[string]core.OnceKey{}
	t.find(func(_ *core.Input, e *core.Event) bool {
		if e.Kind == core.EventAdmit && e.Name != "" {
			admitted[e.ID] = core.OnceKey{Tool: e.Tool, Key: e.Name}
		} else if key, has := admitted[e.ID]; has && e.Kind == core.EventSettle && e.Status == core.Succeeded {
			keys = append(keys, key)
		}
		return false
	})
	return keys
}

// search counts the files of the trial's store that hold a text. It closes the store
// meanwhile: to read an open one would drop its locks.
func (t *trial) search(ctx context.Context, text string) (found int, err error) {
	if err := t.store.Close(); err != nil {
		return 0, err
	}
	files, err := filepath.Glob(filepath.Join(t.dir, "*"))
	for _, file := range files {
		data, failure := os.ReadFile(file)
		err = errors.Join(err, failure)
		if bytes.Contains(data, []byte(text)) {
			found++
		}
	}
	return found, errors.Join(err, t.open(ctx))
}
