package web

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
)

func (f *fixture) timeline(run *runner.Run) *timelinePage {
	s := newTimelinePage(0)
	must.Value(f.Runner.Load(f.t.Context(), run.ID(), func(run *runner.Run, entry *core.Entry) { s.add(run.Run, entry) }))
	s.finish()
	return s
}

func names(fields []field) (all []string) {
	for _, f := range fields {
		all = append(all, f.Name)
	}
	return all
}

func TestWhatAModelWasKeptFrom(t *testing.T) {
	f := newFixture(t)
	run := f.judged(`{"text": "no JSON"}` + "\n" + `{"output": {"cents": 1}}`)
	calls := f.timeline(run).Calls
	if len(calls) != 2 || calls[0].Again || !calls[1].Again || calls[0].Reply.Text != "no JSON" {
		t.Fatalf("the calls are %+v", calls)
	}
	for _, c := range calls {
		// data.reply was saved after both calls, so it was kept from neither.
		got := [][]string{names(c.Kept), names(c.Derived), names(c.Echoed)}
		if want := [][]string{{"input.id_number"}, {"input.name"}, {"input.town"}}; !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("call %d: kept, derived and echoed are %q, not %q", c.Number, got, want)
		}
	}
	f.expect(f.send(f.session("reader", token.Viewer), runPath(string(run.ID())), nil), http.StatusOK,
		"Say what to pay.", `input.id_number"ZZ4471902X"`, "scripted model", "held pay #1 for approval", "!Cancel the run")
}

func TestAValueInAThreadIsNotCalledKept(t *testing.T) {
	f := newFixture(t)
	run := f.foreign(`{pawl: 1, name: talk, input: {type: object}, start: one, states: {
one: {ask: First., thread: t, see: {note: "'the code is ' + input.code"}, next: two},
two: {ask: Second., thread: t, next: done}, done: {end: success}}}`, `{"code": "swordfish", "pin": "marlin"}`, `{"text": "a"}`+"\n"+`{"text": "b"}`)
	second := f.timeline(run).Calls[1]
	if kept, echoed := names(second.Kept), names(second.Echoed); !slices.Equal(kept, []string{"input.pin"}) || !slices.Equal(echoed, []string{"input.code"}) {
		t.Errorf("kept are %q, and echoed %q", kept, echoed)
	} else if second.Earlier != 1 || len(second.Messages()) != 1 {
		t.Errorf("it saw %d earlier messages, and then %+v", second.Earlier, second.Messages())
	}
}

func TestATruthThatWasCopiedIsNotCalledKept(t *testing.T) {
	f := newFixture(t)
	run := f.foreign(`{pawl: 1, name: copy, data: {c: {default: null}}, start: one, states: {one: {set: {c: input.ill}, next: two},
two: {ask: Say., see: {positive: data.c}, next: done}, done: {end: success}}}`, `{"ill": true, "old": false}`, `{"text": "a"}`)
	if kept := names(f.timeline(run).Calls[0].Kept); !slices.Equal(kept, []string{"input.old"}) {
		t.Errorf("kept are %q", kept)
	}
}

func TestAFilterThatIsRefusedComesBackInItsForm(t *testing.T) {
	f := newFixture(t)
	session := f.session("reader", token.Viewer)
	for path, want := range map[string]string{"/runs?since=yesterday": "yesterday", "/runs?search=%25": "%", "/inbox?search=%25": "%"} {
		if page := f.send(session, path, nil); !strings.Contains(page.html, `value="`+want+`"`) || !strings.Contains(page.html, `role="alert"`) {
			t.Errorf("%s gives %s", path, page.html)
		}
	}
}

func TestEveryLineOfALongRunIsOnSomePage(t *testing.T) {
	f := newFixture(t)
	run := f.foreign(`{pawl: 1, name: long, start: spin, states: {spin: {next: [{if: visits.spin < 800, to: spin}, {to: done}]}, done: {end: success}}}`, "", "")
	session, seen, total := f.session("reader", token.Viewer), map[string]bool{}, f.timeline(run).Total
	for path := runPath(string(run.ID())); path != ""; {
		page := f.send(session, path, nil)
		lines := regexp.MustCompile(`id="line-\d+"`).FindAllString(page.html, -1)
		if len(lines) > timelineLines || (len(seen) == 0) != (page.link("Later") == "") {
			t.Fatalf("%s has %d lines, and leads on to %q", path, len(lines), page.link("Later"))
		}
		for _, line := range lines {
			seen[line] = true
		}
		path = page.link("← Earlier")
	}
	if len(seen) != total || total < 800 {
		t.Errorf("%d of %d lines were shown", len(seen), total)
	}
}

func TestErasedAndForeignRuns(t *testing.T) {
	f := newFixture(t)
	path, session := runPath(string(f.judged(`{"output": {}}`).ID())), f.session("root", token.Admin)
	f.expect(f.send(session, path, nil), http.StatusOK, "does not drive this run", "ZZ4471902X", "Cancel the run")
	f.expect(f.send(session, path+"/replay", nil), http.StatusOK, "The journal holds", "came out the same", "not sealed")
	must.Value(f.Erase(t.Context(), servicetest.Admin, "customer-1"))
	f.expect(f.send(session, path, nil), http.StatusOK, "has been erased", "root erased it", "!ZZ4471902X", "!customer-1", "!Cancel the run")
	f.expect(f.send(session, "/runs", nil), http.StatusOK, "erased", "!customer-1")
	f.expect(f.send(session, "/runs/absent", nil), http.StatusNotFound, `no run "absent"`)
}

func TestAParentShowsItsChildsCall(t *testing.T) {
	f := newFixture(t)
	id, session := f.Begin("boss", `{"cents": 500}`), f.session("judge", token.Approver)
	call := f.Await(id, core.Waiting).Waiting[0]
	f.expect(f.send(session, runPath(string(id)), nil), http.StatusOK, "Approve pay?", "Children", call.Run, "!does not drive")
	f.expect(f.send(session, runPath(call.Run)+"/approve", url.Values{"id": {call.ID}}), http.StatusSeeOther)
	f.Await(id, core.Succeeded)

	var want strings.Builder
	if err := f.Export(t.Context(), servicetest.Admin, id, &want); err != nil {
		t.Fatal(err)
	}
	if got := f.send(session, runPath(string(id))+"/evidence", nil); got.html != want.String() || !strings.HasPrefix(got.Header.Get("Content-Disposition"), "attachment") {
		t.Errorf("the download is %v: %s", got.Header, got.html)
	}
}

func TestListsAreFiltered(t *testing.T) {
	f := newFixture(t)
	session := f.session("reader", token.Viewer)
	f.expect(f.send(session, "/runs", nil), http.StatusOK, "No runs yet")
	paid, idle := f.Begin("pay", `{"cents": 1}`), f.Begin("idle", "{}")
	f.Await(paid, core.Succeeded)
	f.Await(idle, core.Waiting)
	f.expect(f.send(session, "/runs?status=waiting", nil), http.StatusOK, string(idle), "!"+string(paid))
	f.expect(f.send(session, "/runs?machine=pay&starter=APP", nil), http.StatusOK, string(paid), "!"+string(idle))
	f.expect(f.send(session, "/runs?before="+string(idle), nil), http.StatusOK, string(paid), "!"+string(idle), "First page")
	f.expect(f.send(session, "/runs?subject=nobody", nil), http.StatusOK, "No run matches")
	f.expect(f.send(session, "/runs?status=happy", nil), http.StatusUnprocessableEntity, "one of running")
	f.expect(f.send(f.session("other", token.Starter), "/runs", nil), http.StatusOK, "No runs yet")
	f.expect(f.send(session, runPath(string(idle)), nil), http.StatusOK, "waits for the signal go")
}

func TestTheReferenceHasEveryOperation(t *testing.T) {
	f := newFixture(t)
	page := f.send("", "/docs", nil)
	for path, item := range f.site.spec.Paths {
		if item.Get != nil {
			f.expect(page, http.StatusOK, "GET"+path)
		}
		if item.Post != nil {
			f.expect(page, http.StatusOK, "POST"+path)
		}
	}
	f.expect(page, http.StatusOK, "signature", "One of succeeded, failed.")
	for _, link := range regexp.MustCompile(`href="#([^"]+)"`).FindAllStringSubmatch(page.html, -1) {
		if !strings.Contains(page.html, `id="`+link[1]+`"`) {
			t.Errorf("the link to %s leads nowhere", link[1])
		}
	}
}
