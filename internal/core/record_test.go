package core_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

const guarded = `
pawl: 1
name: test
tools: {pay: {exec: [pay]}}
rules: {large: {tools: [pay], require: args.cents <= 100, else: approve}}
start: pay
states:
  pay: {call: pay, args: {cents: input}, next: done}
  done: {end: success}
`

// begun gives a world whose run has had its first input.
func begun(t *testing.T, source string, input any) (*world, *core.Decision) {
	t.Helper()
	w := newWorld(t, load(t, source))
	d, err := w.step(start(w.m, input))
	if err != nil {
		t.Fatal(err)
	}
	return w, d
}

func TestAKeyThatIsTakenInMidStepIsDerivedAgain(t *testing.T) {
	m := load(t, `{pawl: 1, name: test, tools: {pay: {exec: [pay], once: 1}}, start: ahead,
states: {ahead: {approve: pay, next: pay}, pay: {call: pay, next: done}, done: {end: success}}}`)
	asked, in := 0, start(m, nil)
	d, err := core.New(m).Step(in, core.Facts{KeyTaken: func(core.OnceKey) bool { asked++; return asked > 1 }})
	if err != nil {
		t.Fatal(err)
	}
	payload, _ := d.Payload()
	if err := core.New(m).Rederive(journal.Record{Run: journal.RunID(in.Origin.Run), Kinds: d.Kinds(), Payload: payload}); err != nil {
		t.Error(err)
	}
}

func TestRederiveRefusesAlteredRecords(t *testing.T) {
	w, _ := begun(t, guarded, int64(100))
	replace := func(old, with string) func(*journal.Record) {
		return func(r *journal.Record) { r.Payload = bytes.Replace(r.Payload, []byte(old), []byte(with), 1) }
	}
	for name, test := range map[string]struct {
		alter func(*journal.Record)
		want  string
	}{
		"other arguments":  {replace(`"cents":100`, `"cents":999`), `"cents":999`},
		"another input":    {replace(`"input":100`, `"input":101`), "where the machine gives"},
		"an event removed": {replace(`,{"id":"c-1","kind":"dispatch"}`, ""), "it has nothing more"},
		"another spelling": {replace(`{"events":`, `{ "events":`), "its bytes"},
		"an unknown field": {replace(`{"events":`, `{"extra":1,"events":`), "can't be read"},
		"and a new field":  {replace(`"semantics":2`, `"semantics":99,"shiny":1`), "a newer release of pawl wrote it"},
		"newer semantics":  {replace(`"semantics":2`, `"semantics":99`), "upgrade pawl"},
		"another machine":  {replace(w.m.Hash.String(), value.Sum("other").String()), "out of place"},
		"another run":      {func(r *journal.Record) { r.Run = "other" }, "starts another run"},
		"other kinds":      {func(r *journal.Record) { r.Kinds = r.Kinds[:1] }, "its bytes"},
	} {
		record := w.records[0]
		test.alter(&record)
		if err := core.New(w.m).Rederive(record); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, test.want)
		}
	}
}

func TestRestoreRefusesImpossibleEvents(t *testing.T) {
	for want, event := range map[string]core.Event{
		`no state "gone"`:    {Kind: core.EventEnter, State: "gone"},
		`no tool "gone"`:     {Kind: core.EventAdmit, ID: "c-2", Tool: "gone"},
		`no open call "c-2"`: {Kind: core.EventDispatch, ID: "c-2"},
		`no request "c-1"`:   {Kind: core.EventVote, Request: "c-1"},
		"in no phase":        {Kind: core.EventTakeKey, ID: "c-1"},
		"is not known":       {Kind: "new", ID: "c-1"},
		"waits for nothing":  {Kind: core.EventWait},
		`no part "coins"`:    {Kind: core.EventBar, Limit: "coins"},
		`no part "hours"`:    {Kind: core.EventBar, Short: "hours"},
	} {
		w, _ := begun(t, guarded, int64(100))
		err := w.run.Restore(&core.Entry{Input: core.Input{Kind: core.InputTick}, Events: []core.Event{event}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", event.Kind, err, want)
		}
	}
}

func TestRestoreRefusesToRunACallThatIsSetAside(t *testing.T) {
	w := newWorld(t, load(t, `
pawl: 1
name: test
tools: {pay: {external: true}}
rules: {large: {tools: [pay], require: args.k < 10, else: approve}}
start: serve
states:
  serve: {listen: [pay], next: [{if: size(calls) > 0, to: done}]}
  done: {end: success}`))
	play(w, "> start\n> propose a pay {\"k\":11}")
	err := w.run.Restore(&core.Entry{Input: core.Input{Kind: core.InputTick}, Events: []core.Event{{Kind: core.EventDispatch, ID: "c-1"}}})
	if err == nil || !strings.Contains(err.Error(), "in no phase") {
		t.Errorf("got %v", err)
	}
}

func TestIncompleteInputsChangeNothing(t *testing.T) {
	w, _ := begun(t, guarded, int64(101))
	for _, in := range []core.Input{
		start(w.m, nil),
		{Kind: "new"},
		{Kind: core.InputReply},
		{Kind: core.InputResult, ID: "c-1"},
		{Kind: core.InputApprove, ID: "c-1"},
		{Kind: core.InputApprove, ID: "c-1", By: &core.Person{}},
		{Kind: core.InputResolve, ID: "c-1", By: &core.Person{ID: "ann"}, Outcome: "maybe"},
		{Kind: core.InputCancel},
	} {
		if _, err := w.step(in); !errors.As(err, new(*core.BadInput)) {
			t.Errorf("%+v: got %v, want a BadInput", in, err)
		}
	}
}

func TestApprovalDigestBindsRunMachineAndArguments(t *testing.T) {
	digest := func(source, run string, cents int64) value.Digest {
		m := load(t, source)
		r, in := core.New(m), start(m, cents)
		in.Origin.Run = run
		if _, err := r.Step(in, core.Facts{}); err != nil {
			t.Fatal(err)
		}
		return r.View().Waiting[0].Digest
	}
	base := digest(guarded, "a", 101)
	if again := digest(guarded, "a", 101); again != base {
		t.Errorf("the same request has the digests %s and %s", base, again)
	}
	for name, other := range map[string]value.Digest{
		"run":       digest(guarded, "b", 101),
		"arguments": digest(guarded, "a", 102),
		"machine":   digest(strings.Replace(guarded, "<= 100", "<= 99", 1), "a", 101),
	} {
		if other == base {
			t.Errorf("the digest does not depend on the %s", name)
		}
	}
}

// FuzzReply requires that whatever a model says can be recorded and read back.
func FuzzReply(f *testing.F) {
	for _, text := range []string{`{"a":1}`, `{"a":"\ud800日本語"}`, `"\u日本語"`, `日本語`, "```", "```json```", "{\"\x00\":1}", `{"a":"x","b":"y","c":"z"}`, strings.Repeat("[", 200)} {
		f.Add(text)
	}
	const source = `
pawl: 1
name: test
start: ask
states:
  ask: {ask: Speak., output: {type: object, additionalProperties: {type: integer}}, next: done}
  done: {end: success, result: last.result}
`
	f.Fuzz(func(t *testing.T, text string) {
		w, _ := begun(t, source, nil)
		reply := &model.Reply{Stop: model.Done, Text: strings.ToValidUTF8(text, "?")}
		if _, err := w.step(core.Input{Kind: core.InputReply, Reply: reply}); err != nil {
			t.Fatal(err)
		}
		if view := w.run.View(); view.Status != core.Succeeded && view.Cause != machine.Invalid {
			t.Errorf("got %+v, want success or an invalid reply", view)
		}
	})
}
