package fuzz

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/testing/frozen"
	"github.com/pawl/pawl/internal/testing/must"
)

func verify(t *testing.T, file []byte) evidence.Verdict {
	v, err := evidence.Verify(t.Context(), bytes.NewReader(file))
	must.NoError(t, err)
	if !v.Valid && (v.Problem == nil || v.Line < 1 || v.Complete) {
		t.Fatalf("the verdict is at odds with itself, or has no line: %+v", v)
	}
	return v
}

// normalLines gives a file's lines without what an editor may add when it saves the file.
func normalLines(file []byte) (lines []string) {
	file, _ = text.ReadAll(bytes.NewReader(file), 2*len(file))
	for line := range strings.Lines(string(file)) {
		if line = strings.Trim(line, " \t\r\n"); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// FuzzEvidence checks that a file with a part replaced, by new bytes and a copy of its
// own, is valid and complete only if it means the same as a sound one.
func FuzzEvidence(f *testing.F) {
	vectors := files(f, frozen.Path("vectors/*.jsonl"))
	for i := range vectors {
		f.Add(uint8(i), uint16(0), uint16(0), []byte("\ufeff\r\n"), uint16(0), uint16(0))
		f.Add(uint8(i), uint16(900), uint16(1), []byte(`"`), uint16(40), uint16(9))
	}
	f.Fuzz(func(t *testing.T, seed uint8, at, cut uint16, added []byte, from, copied uint16) {
		file := vectors[int(seed)%len(vectors)]
		stretch := func(at, n uint16) (int, int) { return int(at) % len(file), min(int(at)%len(file)+int(n), len(file)) }
		i, j := stretch(at, cut)
		k, l := stretch(from, copied)
		changed := slices.Concat(file[:i], added, file[k:l], file[j:])
		same := func(sound []byte) bool { return slices.Equal(normalLines(sound), normalLines(changed)) }
		if v := verify(t, changed); v.Valid && v.Complete && !slices.ContainsFunc(vectors, same) {
			t.Errorf("this verifies:\n%s", changed)
		}
	})
}

// unusualRecords has records with the inputs and events that a smooth run lacks, and values at the ends of their ranges.
var unusualRecords = document.YAML([]byte(strings.ReplaceAll(`
- input: {kind: resume, at: 9223372036854775807, pause: true, open: [put, pay]}
  events: [{kind: lost}, {kind: lost, id: c-1}, {kind: unknown, id: c-1, outcome: budget, limit: steps}, {kind: wake}, {kind: pause}]
- input: {kind: tick, at: -9223372036854775808, taken: [{tool: pay, key: "1"}]}
  events: [{kind: bar, state: x, limit: x}, {kind: fault}, {kind: retry, id: c-1, until: 5}, {kind: skip}, {kind: late}]
- input: {kind: cancel, at: 2, by: {id: a, via: x}}
  events: [{kind: stop}, {kind: end, status: cancelled}, {kind: refusal}]
- input: {kind: fork, at: 2, by: {id: a, via: x}, name: m}
  events: [{kind: detach}, {kind: merge, name: x, last: true}, {kind: append, name: x}]
- input: {kind: reject, at: 2, id: c-1, by: {id: a, via: x}, signature: x}
  events: [{kind: veto, request: c-1}, {kind: use, id: c-1, request: x}, {kind: shelve, id: c-1}, {kind: join, id: c-1}]
- input: {kind: resolve, at: 2, id: c-1, outcome: failed, value: 1, by: {id: a, via: x}}
  events: [{kind: reconcile, id: c-1, name: c-2, tool: find}, {kind: unsolved, id: c-1}, {kind: decline}, {kind: hear, outcome: succeeded}]
- input: {kind: result, at: 2, id: c-1, attempt: 1, result: {end: refused, retry_after_ms: 9223372036854775807}}
  events: [{kind: park, id: c-1}, {kind: stir, id: c-1}, {kind: attach, id: c-1}]
- input: {kind: result, at: 2, id: c-1, attempt: 1, result: {end: x, exit: 1, status: 500}}
  events: []
- input: {kind: result, at: 2, id: c-1, attempt: 1, result: {end: answered}, child: {status: waiting, wake: 3, head: HEAD}}
  events: []
- input: {kind: result, at: 2, id: c-2, attempt: 1, result: {end: answered}, child: {status: failed, cause: budget, limit: time, head: HEAD, spent: {steps: -1, tokens: 9223372036854775807}}}
  events: []
- input: {kind: report, at: 2, id: c-1, result: {end: answered, value: {outcome: succeeded}}}
  events: []
- {input: {kind: stir, at: 2, id: c-1}, events: []}
- {input: {kind: observe, at: 2, ticket: t, name: x, args: "{"}, events: []}
- {input: {kind: reply, at: 2, reply: {stop: x, text: "", usage: {input: -1, output: 9223372036854775807}}}, events: []}
- origin: {audit: true, dry: true, fork: {run: x, head: HEAD}, allowance: {steps: 9223372036854775807, time_ms: -1, children: -1}}
- origin: {audit: true, catalog: {put: {}}, approvers: [{}], allowance: {steps: 9, tool_calls: 9, model_calls: 9, tokens: 9, time_ms: 9223372036854775807, children: 9223372036854775807, delegations: 9, depth: 9}}
`, "HEAD", strings.Repeat("a", 64))), &document.Report{})

// FuzzRecords changes a run's records and mends their hashes, as one who crafts a file or
// a store would. They must be restored or refused, and verify only if the machine gives them.
func FuzzRecords(f *testing.F) {
	stock := parts("", unusualRecords)
	var ms []*machine.Machine
	var runs [][]byte
	for i, seed := range machines(f) {
		if m := open(f, "m.yaml", seed); m != nil {
			ms, runs = append(ms, m), append(runs, fmt.Appendf(nil, "[%s]", bytes.Join(run(f, m, m), []byte(","))))
			stock = append(stock, parts("", document.JSON(runs[len(runs)-1], &document.Report{}))...)
			f.Add(uint8(len(ms)-1), []byte{0, 0, 0, byte(i % len(unusualRecords.Items)), 9})
		}
	}
	f.Fuzz(func(t *testing.T, seed uint8, plan []byte) {
		m, root := ms[int(seed)%len(ms)], document.JSON(runs[int(seed)%len(ms)], &document.Report{})
		graft(root, stock, plan)
		var crafted, honest []*core.Entry
		for _, item := range root.Items {
			payload := value.Canonical(item.Value())
			if entry, err := core.Decode(journal.Record{Payload: payload}); err == nil {
				if in := core.InputOf(payload); in != nil && !reflect.DeepEqual(*in, entry.Input) {
					t.Fatalf("the input of %s is cut as %+v", payload, in)
				}
				crafted = append(crafted, entry)
			}
		}
		restored, decided := core.New(m), core.New(m)
		for _, e := range crafted {
			if restored.Restore(e) != nil {
				break
			}
			restored.Report(value.Digest{})
			_, _, _, _ = restored.View(), restored.NeedsPerson(), restored.Approving(), restored.Children()
		}
		for _, e := range crafted {
			if d, err := decided.Step(e.Input, core.RecordedFacts(&e.Input)); err == nil && len(d.Events) > 0 {
				honest = append(honest, &d.Entry)
			}
		}
		verify(t, evidenceFile(t, m, honest))
		if v := verify(t, evidenceFile(t, m, crafted)); v.Valid && !bytes.Equal(value.Canonical(crafted), value.Canonical(honest)) {
			t.Errorf("these verify, though the machine gives others: %s", value.Canonical(crafted))
		}
	})
}

// evidenceFile writes an evidence file as docs/reference/evidence.md specifies it.
func evidenceFile(t *testing.T, m *machine.Machine, entries []*core.Entry) []byte {
	chain := journal.Chain{Run: "run"}
	file := fmt.Appendf(nil, `{"evidence":1,"run":"run","definition":%s}`+"\n", m.Definition)
	for _, e := range entries {
		r := chain.Extend(e.Kinds(), value.Canonical(e))
		file = fmt.Appendf(file, `{"run":"run","seq":%d,"kinds":%s,"hash":"%s","digest":"%s","salt":"%x","payload":%s}`+"\n",
			r.Seq, value.Canonical(r.Kinds), r.Hash, r.Digest, r.Salt, r.Payload)
	}
	if chain.Sealed {
		seal, err := json.Marshal(chain.Seal(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
		must.NoError(t, err)
		file = fmt.Appendf(file, `{"run":"run","seal":%s}`+"\n", seal)
	}
	return file
}

// The fuzzer gets past the chain only if what it writes, unchanged, is sound.
func TestUnchangedRecordsVerify(t *testing.T) {
	m := load(t, child)
	entry, err := core.Decode(journal.Record{Payload: run(t, m, m)[0]})
	must.NoError(t, err)
	if v := verify(t, evidenceFile(t, m, []*core.Entry{entry})); !v.Complete {
		t.Fatalf("%+v: %v", v, v.Problem)
	}
	for _, item := range unusualRecords.Items {
		if origin := item.Get("origin"); origin != nil {
			must.NoError(t, value.Unmarshal(origin.JSON(), new(core.Origin), json.RejectUnknownMembers(true)))
		} else if _, err := core.Decode(journal.Record{Payload: item.JSON()}); err != nil {
			t.Error(err)
		}
	}
}
