package fuzz

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/trial/audit"
	"github.com/pawl/pawl/internal/trial/eval"
	"github.com/pawl/pawl/internal/trial/transcript"
)

func load(t testing.TB, source string) *machine.Machine {
	m, err := machine.Load("m.yaml", []byte(source), nil)
	must.NoError(t, err)
	return m
}

// FuzzAudit checks that every call of a transcript gets a verdict, that none escapes a rule,
// and that gzip changes nothing.
func FuzzAudit(f *testing.F) {
	m := load(f, `
pawl: 1
name: guard
signals: {user: {type: string}}
tools: {look: {external: true, effect: read}, pay: {external: true, once: args}, wipe: {external: true}}
rules:
  never: {tools: [wipe]}
  asked: {tools: [pay], require: "mentions(signals.user, args.to) || calls.exists(c, args.to in fields(c.result, 'to'))", else: approve}
start: serve
states: {serve: {listen: [look, pay, wipe], next: [{if: "size(calls) > 5", to: done}]}, done: {end: success}}
`)
	f.Add([]byte(`{"messages":[{"role":"user","content":"pay ann"},{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"pay","arguments":"{\"to\":\"ann\"}"}},{"id":"2","function":{"name":"wipe","arguments":"{}"}}]},{"role":"tool","tool_call_id":"1","content":"ok"}],"input":{}}` + "\r\n\n[]"))
	f.Add([]byte(`[{"role":"assistant","content":[{"type":"text","text":"hm"},{"type":"tool_use","id":"1","name":"look","input":{}}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","is_error":false,"content":"to: bo"}]},{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"pay","input":{"to":"bo"}}]}]`))
	zip, _ := gzip.NewWriterLevel(nil, gzip.NoCompression)
	f.Fuzz(func(t *testing.T, data []byte) {
		var zipped bytes.Buffer
		zip.Reset(&zipped)
		_, err := zip.Write(data)
		must.NoError(t, errors.Join(err, zip.Close()))
		plain := auditReports(t, m, data)
		if other := auditReports(t, m, zipped.Bytes()); !bytes.HasPrefix(data, []byte("\x1f\x8b")) && !bytes.Equal(plain, other) {
			t.Errorf("it gives %s, and gzipped %s", plain, other)
		}
	})
}

func auditReports(t *testing.T, m *machine.Machine, data []byte) (reports []byte) {
	auditor, err := audit.New(m, audit.Options{})
	must.NoError(t, err)
	lines, err := transcript.NewReader(bytes.NewReader(data))
	for err == nil {
		var line transcript.Line
		if line, err = lines.Next(); err != nil {
			break
		}
		report, calls := auditor.Audit(line), 0
		written, unwritten := value.Marshal(report)
		must.NoError(t, unwritten)
		if reports = append(reports, written...); report.Error != "" {
			continue
		}
		for _, turn := range line.Transcript.Turns {
			for _, call := range turn.Calls {
				if call.RepeatedFrom != 0 {
					continue
				}
				if calls++; calls > len(report.Calls) || call.Tool != "look" && call.Tool != "pay" && report.Calls[calls-1].Decision != audit.Deny {
					t.Fatalf("the call of %q is not judged, or not denied: %s", call.Tool, written)
				}
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		reports = append(reports, err.Error()...)
	}
	return reports
}

// FuzzDataset checks that a dataset is explained, or has cases with ids of their own and a steady hash.
func FuzzDataset(f *testing.F) {
	m := load(f, `
pawl: 1
name: judged
input: {type: object, properties: {n: {type: integer}}}
signals: {go: {}}
tools: {pay: {exec: [pay], result: {type: integer}}}
start: ask
states: {ask: {ask: Go., next: pay}, pay: {call: pay, next: done}, done: {end: success}}
`)
	f.Add(false, []byte(`
expect: {ends: status == 'succeeded', some: {if: labels.k == 1, require: size(calls) > 0}}
measures: {length: {value: size(path), better: lower, tolerance: 0.5}}
classes: [{class: long, if: measures.length > 2}, {class: other}]
cases:
  - {id: a, category: c, input: {n: 1}, labels: {k: 1}, script: [{text: hi}], results: {pay: [1]}, people: [approve], expect: ["true"]}
`))
	f.Add(true, []byte(`{"id":"a","input":{"n":1},"expect":"status == 'failed'"}`+"\r\n\n"+`{"id":"b","input":{},"script":[{"output":1}]}`))
	f.Fuzz(func(t *testing.T, lines bool, data []byte) {
		// A case may name a script's file, and is to reach none outside this folder.
		if bytes.ContainsAny(data, `/\`) {
			return
		}
		file := map[bool]string{false: "cases.yaml", true: "cases.jsonl"}[lines]
		d, err := eval.Load(file, data, m)
		if err != nil {
			checkExplained(t, data, err)
			return
		}
		ids := map[string]bool{}
		for _, c := range d.Cases {
			ids[c.ID] = true
		}
		if len(ids) == 0 || len(ids) != len(d.Cases) || ids[""] {
			t.Errorf("%d cases have the ids %v", len(d.Cases), ids)
		}
		if again, err := eval.Load(file, append(bytes.Clone(data), "\n"...), m); bytes.HasSuffix(data, []byte("}")) && lines && (err != nil || again.Hash != d.Hash) {
			t.Errorf("a last line feed changes it: %v", err)
		}
	})
}
