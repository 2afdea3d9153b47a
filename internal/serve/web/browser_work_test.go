package web

import (
	"crypto/rand"
	"database/sql"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

var screenshots = flag.String("screenshots", "", "a folder in which to save each page that is checked for accessibility")

// desk has a signal to choose, a result that must fit, and a call that two people may correct.
const desk = `
pawl: 1
name: invoices
input: {type: object}
labels: {vendor: input.vendor, booked: data.booked.id}
signals: {first: {}, second: {type: object, required: [code]}}
tools:
  book: {func: ledger.pay, result: {type: object, required: [id], properties: {id: {type: string}}}}
  pay: {func: ledger.pay, once: input.invoice}
rules:
  large: {tools: [pay], else: approve, reason: it is large, approval: {count: 2, amend: [cents, memo], escalate: [{after: 1d, role: chief}]}}
start: route
states:
  route: {next: [{if: has(input.book), to: booking}, {if: has(input.wait), to: waiting}, {to: paying}]}
  booking: {call: book, save: booked, next: done}
  waiting: {wait: second, next: done}
  paying: {call: pay, args: {cents: 900, memo: "'rent'"}, next: done}
  done: {end: success}
`

func (f *fixture) atDesk(input string) (id journal.RunID, waitsFor string) {
	run := f.foreign(desk, input, "")
	return run.ID(), run.View().Waiting[0].ID
}

func TestTheInboxAtVolumeInChromium(t *testing.T) {
	f := newFixture(t)
	var runs []journal.RunID
	for range inboxRuns {
		id, _ := f.waiting(500)
		runs = append(runs, id)
	}
	b := openTab(t, f)
	b.do(chromedp.EmulateViewport(360, 740))
	b.signIn(f, "judge", token.Approver)

	t.Log("more urgent arrivals push cards off the first page, and those still wait")
	for range 3 {
		f.foreign(strings.Replace(desk, "count: 2,", "expires: 2d,", 1), fmt.Sprintf(`{"invoice": %q}`, rand.Text()), "")
	}
	b.await(`waiting().length == 23 && !document.querySelector(".gone, .buttons :disabled") && document.getElementById("total").innerText == "23 runs"`)

	t.Log("ten calls take ten presses of one key, and each is in view")
	b.await(`(document.querySelector(".card .primary").focus(), true)`)
	for i := range 10 {
		b.settled()
		b.do(chromedp.KeyEvent(kb.Enter))
		b.await(`document.querySelectorAll(".decided").length == %d`, i+1)
		b.await(`((card) => card == waiting()[0] && card.getBoundingClientRect().top >= 0 && document.activeElement.getBoundingClientRect().bottom <= innerHeight)(document.activeElement.closest(".card"))`)
	}
	for _, id := range runs[:10] {
		f.Await(id, core.Succeeded)
	}

	t.Log("a press just after a decision decides nothing")
	b.await(`(decidedAt = performance.now(), document.activeElement.click(), true)`)
	b.await(`!document.querySelector("[aria-busy]") && waiting().length == 13`)

	t.Log("a double click on a slow link is one decision, and it went through")
	b.settled()
	before := f.records(runs[10])
	f.link.Lock()
	b.do(chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent(kb.Enter))
	f.link.Unlock()
	b.await(`document.querySelectorAll(".decided .good").length == 11 && !document.querySelector(".answer.bad")`)
	if f.Await(runs[10], core.Succeeded); f.Ledger.Paid(runs[10]) != 1 || f.records(runs[10]) != before+3 {
		t.Errorf("it paid %d times, in %d records", f.Ledger.Paid(runs[10]), f.records(runs[10])-before)
	}

	t.Log("whoever decides second is told who was first")
	b.settled()
	f.link.Lock()
	b.do(chromedp.KeyEvent(kb.Enter))
	must.Value(f.Decide(t.Context(), servicetest.Admin, runs[11], core.Input{Kind: core.InputReject, Note: "a duplicate"}))
	f.link.Unlock()
	b.await(`/It was decided already: root rejected at \d\d:\d\d:\d\d UTC .*a duplicate/.test(document.body.innerText)`)

	t.Log("a draft is not offered to the next who signs in")
	b.await(`(waiting()[0].querySelector("details").open = true, waiting()[0].querySelector("textarea").focus(), true)`)
	b.do(chromedp.KeyEvent("private"))
	b.signIn(f, "next", token.Approver)
	b.await(`waiting().length > 0 && [...document.querySelectorAll("textarea")].every((field) => !field.value) && sessionStorage.length == 0`)
}

func TestFormsInChromium(t *testing.T) {
	f := newFixture(t)
	b := openTab(t, f)
	b.signIn(f, "ann", token.Admin)

	t.Log("a refused signal keeps its choice and its payload, with the error beside that")
	id, _ := f.atDesk(`{"wait": true}`)
	b.open(runPath(string(id)))
	b.fill("#signal select", "second")
	for payload, problem := range map[string]string{`{code: 1`: "not JSON", `{"kode": 1}`: "code"} {
		b.fill("#signal textarea", payload)
		b.click("#signal button")
		b.await(`document.querySelector("#signal label + .answer")?.innerText.includes(%q) && document.activeElement.ariaInvalid && document.activeElement.value == %q`, problem, payload)
	}
	b.fill("#signal textarea", `{"code": 1}`)
	b.click("#signal button")
	b.sees("The signal is recorded")
	if run := must.Value(f.Runner.Load(t.Context(), id, nil)); len(run.Received("first")) != 0 || len(run.Received("second")) != 1 {
		t.Errorf("the run got %v and %v", run.Received("first"), run.Received("second"))
	}

	t.Log("cancelling asks first")
	b.await(`!document.querySelector("#cancel button").checkVisibility()`)
	b.click("#cancel summary")
	b.click("#cancel button")
	b.sees("Cancelled by ann")

	t.Log("an unknown call is not settled with a result that would fail its run")
	f.losing.Store(true)
	id, call := f.atDesk(`{"book": true}`)
	f.losing.Store(false)
	b.open(runPath(string(id)))
	b.sees(`"required":["id"]`)
	b.click("[value=succeeded]")
	b.await(`document.activeElement.id == "result-%s" && document.querySelector("label + .answer.bad")`, call)
	b.fill("#result-"+call, `{"id": "B-41"}`)
	b.click("[value=succeeded]")
	b.sees("The outcome is recorded")
	if run := must.Value(f.Runner.Resume(t.Context(), id)); run.Status() != core.Succeeded {
		t.Errorf("the run is %s", run.Status())
	}
	b.open("/runs?search=b-41")
	b.await(`document.querySelector("#row-%s .label")?.innerText == "booked B-41" && document.getElementById("total").innerText == "1 run"`, id)

	t.Log("a card has an earlier rejection with its key, and then a correction with its comment")
	const invoice = `{"invoice": "INV-7", "vendor": "Globex"}`
	earlier, _ := f.atDesk(invoice)
	must.Value(f.Decide(t.Context(), servicetest.Admin, earlier, core.Input{Kind: core.InputReject, Note: "never ordered"}))
	id, call = f.atDesk(invoice)
	b.open("/inbox?search=globex")
	b.sees(fmt.Sprintf("in the run %s, was rejected by root: never ordered", earlier))
	b.sees("Another role may decide too")
	b.click("#more-" + call + " summary")
	b.fill(`[name="arg.cents"]`, "8 00")
	b.fill("#note-"+call, "less the discount")
	b.click("#approve-" + call)
	b.await(`document.activeElement.name == "arg.cents" && document.activeElement.ariaInvalid`)
	b.fill(`[name="arg.cents"]`, "800")
	b.click("#approve-" + call)
	b.await(`/ann corrected and approved .*: less the discount/.test(waiting()[0]?.innerText)`)
	if w := must.Value(f.Runner.Load(t.Context(), id, nil)).View().Waiting[0]; value.Text(w.Args) != `{"cents":800,"memo":"rent"}` {
		t.Errorf("the call is now %v", w.Args)
	}

	t.Log("a page drops its draft once another person has signed in from another tab")
	b.fill(".card textarea", "a draft of ann's")
	bob := must.Value(f.Tokens.Create(t.Context(), "bob", []string{token.Admin}))
	b.await(`window.sent ||= fetch("/signin", {method: "POST", body: new URLSearchParams({token: %q})}), true`, bob)
	b.await(`main.dataset.who == "bob" && document.querySelector(".card textarea").value == ""`)
}

func TestWhatARunsPageClaimsInChromium(t *testing.T) {
	f := newFixture(t)
	b := openTab(t, f)
	b.signIn(f, "ann", token.Viewer)

	t.Log("a short value, or one that is a key, is not said to have been kept from a model that saw it")
	const asks = `{pawl: 1, name: pay, start: ask, states: {ask: {ask: Judge., see: {text: input.text, by: input.by}, next: done}, done: {end: success}}}`
	run := f.foreign(asks, `{"text": "PIN 742 of Al", "by": {"ZZ91": 1}, "pin": 742, "name": "al", "code": "ZZ91", "town": "Strelsau"}`, `{"text": "ok"}`)
	b.open(runPath(string(run.ID())))
	b.await(`[...document.querySelectorAll(".withheld dt")].map((name) => name.innerText).join() == "input.town"`)

	t.Log("a run of another version does not pass for one of the served machine")
	b.sees("This run keeps another version of its machine")
	b.await(`!document.querySelector(".meta a[href='/machines/pay']")`)

	t.Log("a trial is marked in its row, and on its page")
	served := must.Value(f.Machine(servicetest.Admin, "pay"))
	trial := must.Value(f.Runner.Start(t.Context(), served.Machine, runner.Options{Input: map[string]any{"cents": int64(5)}, Dry: true, Principal: servicetest.App}))
	b.open("/runs")
	b.await(`document.querySelector("#row-%s .trial") && !document.querySelector("#row-%s .trial")`, trial.ID(), run.ID())
	b.open(runPath(string(trial.ID())))
	b.sees("It performs no write")

	t.Log("a long run opens with its denials, each of which leads to its line")
	agent := servicetest.NewAgent(t, f.Runner)
	agent.Call("steal", `{}`)
	for range timelineLines {
		agent.Call("look", `{}`, tool.Result{End: tool.Answered})
	}
	b.open(runPath(string(agent.ID())))
	b.press("#setbacks a")
	b.await(`document.querySelector(":target")?.innerText.includes("steal")`)

	t.Log("replay reads a run's children")
	boss := f.Begin("boss", `{"cents": 5}`)
	f.Await(boss, core.Succeeded)
	child := must.Value(f.Runner.Store.Runs(t.Context(), journal.Filter{Parent: boss}))[0].ID
	b.open(runPath(string(boss)) + "/replay")
	b.sees("The journal holds")
	db := must.Value(sql.Open("sqlite", f.StoreFile))
	defer db.Close()
	must.Value(db.ExecContext(t.Context(), `UPDATE records SET salt = x'00' WHERE seq = 1 AND run = (SELECT key FROM runs WHERE id = ?)`, child))
	b.open(runPath(string(boss)) + "/replay")
	b.sees("The journal does not hold")
	b.sees(string(child))
}

func TestEveryPageIsAccessibleInChromium(t *testing.T) {
	axe := must.Value(exec.CommandContext(t.Context(), testenv.Program(t, "axe-source")).Output())
	f := newFixture(t)
	gone, _ := f.waiting(300)
	must.Value(f.Decide(t.Context(), servicetest.Admin, gone, core.Input{Kind: core.InputReject, Note: "not ours"}))
	f.Await(gone, core.Failed)
	held, _ := f.waiting(500)
	f.atDesk(`{"invoice": "INV-7", "vendor": "Globex"}`)
	f.losing.Store(true)
	f.atDesk(`{"book": true}`)
	judged := f.judged(`{"output": {"note": "` + strings.Repeat("long ", 100) + `"}}`)
	f.saveEvaluation("nightly", 1)
	b := openTab(t, f)
	b.signIn(f, "ann", token.Admin)
	pages := map[string]string{
		"inbox": "/inbox", "runs": "/runs?state=", "waiting": runPath(string(held)), "run": runPath(string(judged.ID())), "replay": runPath(string(gone)) + "/replay", "machines": "/machines",
		"machine": "/machines/pay", "evaluations": "/evaluations", "evaluation": "/evaluations/nightly", "docs": "/docs", "signin": "/signin", "missing": "/nothing",
	}
	for name, path := range pages {
		b.open(path)
		must.Value(chromedp.Run(b.ctx, chromedp.Evaluate[bool](string(axe)+";true")))
		for _, scheme := range []string{"light", "dark"} {
			for _, width := range []int64{1280, 360} {
				b.do(chromedp.EmulateViewport(width, 800))
				b.prefer(scheme)
				// Colours don't depend on the width, and the largest page takes long to check.
				if (scheme == "light") == (width == 1280) {
					b.await(`(window.found = null, axe.run({resultTypes: ["violations"]}).then((r) => window.found = r.violations.map((v) => v.id + " at " + v.nodes[0].target).join("; ") || "none"), true)`)
					b.await("window.found")
					if found := must.Value(chromedp.Run(b.ctx, chromedp.Evaluate[string]("window.found"))); found != "none" {
						t.Errorf("%s, %s, at %d: %s", path, scheme, width, found)
					}
				}
				if *screenshots != "" {
					f.write(filepath.Join(*screenshots, fmt.Sprint(name, "-", scheme, "-", width, ".png")), b.screenshot())
				}
			}
		}
		// Nothing takes the focus out of the page's order, or hides from the Tab key.
		b.await(`[...document.querySelectorAll("a, button, input, select, textarea, summary")].every((e) => e.tabIndex == 0)`)
	}
}
