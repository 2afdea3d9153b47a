package web

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// holding is a machine whose input.n calls all wait for a person, each with the argument input.a.
const holding = `{pawl: 1, name: holding, input: {type: object}, tools: {pay: {func: ledger.pay}}, rules: {always: {tools: [pay], else: approve}},
start: pay, states: {pay: {call: pay, each: lists.range(input.n), args: {a: input.a}, next: paid}, paid: {end: success}}}`

func TestTheLargestForm(t *testing.T) {
	f := newFixture(t)
	id, request := f.waiting(500)
	session, before, approve := f.session("judge", token.Approver), f.records(id), runPath(string(id))+"/approve"
	// A line's end is one character, though a browser sends two.
	note := "😀\r\n" + strings.Repeat("😀", 9998)
	form := func(note string, size int) url.Values {
		form := url.Values{"id": {request}, "note": {note}, "pad": {""}}
		form.Set("pad", strings.Repeat("x", size-len(form.Encode())))
		return form
	}
	f.expect(f.send(session, approve, form(note, 1<<20+1)), http.StatusRequestEntityTooLarge, "1024 KiB")
	f.expect(f.send(session, approve, form(note+"x", 1<<20)), http.StatusUnprocessableEntity, "at most 10000 characters")
	if f.records(id) != before {
		t.Error("one was recorded")
	}
	f.expect(f.send(session, approve, form(note, 1<<20)), http.StatusSeeOther)
	if evidence := f.send(session, runPath(string(id))+"/evidence", nil); !strings.Contains(evidence.html, strings.Replace(note, "\r\n", `\n`, 1)) {
		t.Error("the evidence lacks part of the comment")
	}
}

func TestTheMostRunsInTheInbox(t *testing.T) {
	f := newFixture(t)
	session := f.session("judge", token.Approver)
	for range 20 {
		f.foreign(holding, `{"n": 1, "a": 1}`, "")
	}
	f.wantCards(f.send(session, "/inbox", nil), 20, "!Next page")
	f.foreign(holding, `{"n": 1, "a": 1}`, "")
	first := f.send(session, "/inbox", nil)
	f.wantCards(first, 20, "Next page")
	if t.Failed() {
		return
	}
	f.wantCards(f.send(session, first.link("Next page"), nil), 1, "!Next page")
}

func (f *fixture) wantCards(page reply, n int, phrases ...string) {
	f.t.Helper()
	if got := strings.Count(page.html, `id="approve-`); got != n {
		f.t.Errorf("%d calls can be approved, want %d", got, n)
	}
	f.expect(page, http.StatusOK, phrases...)
}

func TestTheMostCallsOfARun(t *testing.T) {
	f := newFixture(t)
	session := f.session("judge", token.Approver)
	for _, most := range []int{5, 50} {
		run := f.foreign(holding, fmt.Sprintf(`{"n": %d, "a": 1}`, most+1), "")
		path, page := runPath(string(run.ID())), "/inbox"
		if most == 50 {
			page = path
		}
		f.wantCards(f.send(session, page, nil), most, "1 more call waiting")
		f.expect(f.send(session, path+"/approve", url.Values{"id": {run.View().Waiting[0].ID}}), http.StatusSeeOther)
		f.wantCards(f.send(session, page, nil), most, "!more call")
	}
}

func TestTheLargestCallInTheInbox(t *testing.T) {
	for name, items := range map[string]string{"text": "", "numbers": strings.Repeat("1000000000000000000,", 1000), "keys": strings.Repeat(`{"k":null},`, 1000)} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			session, fill := f.session("judge", token.Approver), strings.Repeat("x", 256<<10-len(`{"a":[""]}`+items))
			past := f.foreign(holding, `{"n": 1, "a": [`+items+`"y`+fill+`"]}`, "")
			if inbox := f.send(session, "/inbox", nil).html; !strings.Contains(inbox, "too large for the inbox") || strings.Contains(inbox, "xxxx") {
				t.Fatalf("with a byte too many, the inbox has %d bytes", len(inbox))
			}
			f.wantCards(f.send(session, runPath(string(past.ID())), nil), 1, "y"+fill)
			f.foreign(holding, `{"n": 1, "a": [`+items+`"`+fill+`"]}`, "")
			f.wantCards(f.send(session, "/inbox", nil), 1, fill)
		})
	}
}

func TestTheLongestPageOfATimeline(t *testing.T) {
	f := newFixture(t)
	run := f.foreign(`{pawl: 1, name: long, start: spin, states: {spin: {next: [{if: visits.spin < 301, to: spin}, {to: done}]}, done: {end: success}}}`, "", "")
	session, path := f.session("reader", token.Viewer), runPath(string(run.ID()))
	f.expect(f.send(session, path+"?until=300", nil), http.StatusOK, "lines 1 to 300 of", "!← Earlier")
	f.expect(f.send(session, path+"?until=301", nil), http.StatusOK, "lines 2 to 301 of", "← Earlier")
}

func TestTheLongestValueThatIsShown(t *testing.T) {
	f := newFixture(t)
	session := f.session("reader", token.Viewer)
	// The timeline gives a value as JSON, so its quotes count.
	for size, phrases := range map[int][]string{
		600 - 2: {`with "` + strings.Repeat("é", 598) + `"`, "!é…"},
		601 - 2: {`with "` + strings.Repeat("é", 599) + "…"},
		20_000:  {strings.Repeat("é", 20_000), "!evidence file has the rest"},
		20_001:  {strings.Repeat("é", 20_000) + "…", "!" + strings.Repeat("é", 20_001), "evidence file has the rest"},
	} {
		input := `"` + strings.Repeat("é", size) + `"`
		path := runPath(string(f.foreign(`{pawl: 1, name: m, start: s, states: {s: {end: success, result: input}}}`, input, "").ID()))
		f.expect(f.send(session, path, nil), http.StatusOK, phrases...)
		if !strings.Contains(f.send(session, path+"/evidence", nil).html, input) {
			t.Errorf("the evidence lacks some of %d characters", size)
		}
	}
}

// pad writes a report with spaces after it, up to a size.
func (f *fixture) pad(name string, report []byte, size int) {
	data := bytes.Repeat([]byte(" "), size)
	copy(data, report)
	f.write(filepath.Join(f.reports, name), data)
}

func TestTheLargestLabReport(t *testing.T) {
	f := newFixture(t)
	session := f.session("reader", token.Viewer)
	for size, want := range map[int]string{16 << 20: "1 of 1 control", 16<<20 + 1: "pay.lab.json can't be read: it is larger than the limit of 16 MiB"} {
		f.pad("pay"+LabSuffix, []byte(`[{"attack": "one", "held": true}]`), size)
		f.expect(f.send(session, "/machines/pay", nil), http.StatusOK, want)
	}
}

func TestTheLargestEvaluationReport(t *testing.T) {
	testenv.Costly(t)
	f := newFixture(t)
	session, report := f.session("reader", token.Viewer), f.saveEvaluation("nightly", 1)
	for size, want := range map[int]string{256 << 20: "1 of 2 passed", 256<<20 + 1: "larger than the limit of 256 MiB"} {
		f.pad("nightly.json", report, size)
		f.expect(f.send(session, "/evaluations", nil), http.StatusOK, want)
	}
}

func TestHowOftenAPageAsks(t *testing.T) {
	f := newFixture(t)
	id, _ := f.waiting(500)
	session := f.session("reader", token.Viewer)
	for path, want := range map[string]string{runPath(string(id)): "1000", "/inbox": "3000", "/runs": "5000"} {
		if !strings.Contains(f.send(session, path, nil).html, `data-refresh="`+want+`"`) {
			t.Errorf("%s does not ask every %s ms", path, want)
		}
	}
}
