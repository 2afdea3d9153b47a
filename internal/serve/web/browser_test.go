package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// tab is real Chromium, on a fixture's site.
type tab struct {
	t    *testing.T
	ctx  context.Context
	base string
	// complaints has what the browser logs as an error, such as a breach of the policy.
	complaints chan string
}

func openTab(t *testing.T, f *fixture) *tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost { // A test holds this to make the link slow.
			f.link.Lock()
			defer f.link.Unlock()
		}
		f.site.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := &tab{t, ctx, server.URL, make(chan string, 100)}
	b.do(chromedp.EmulateViewport(1280, 800))
	messages := chromedp.Console(ctx)
	go func() {
		for m, err := range messages {
			if err != nil {
				return
			} else if m.Type == chromedp.ConsoleError || m.Type == chromedp.ConsoleException {
				b.complaints <- m.Text
			}
		}
	}()
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) open(path string) { b.do(chromedp.Navigate(b.base + path)) }

// press clicks a button, and waits for the page that follows.
func (b *tab) press(selector string) {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS(selector))); err != nil {
		b.t.Fatal(err)
	}
}

// await waits until an expression is true in the page.
func (b *tab) await(format string, args ...any) {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	var err error
	held := must.Poll(func() (holds bool) {
		holds, err = chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		return holds
	})
	if !held {
		text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.t.Fatalf("%s never held (%v); the page says:\n%s", expression, err, text)
	}
}

func (b *tab) sees(text string) {
	b.t.Helper()
	b.await("document.body.innerText.includes(%q)", text)
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.await(`(document.querySelector(%q).value = %q, true)`, selector, text)
}

func (b *tab) prefer(scheme string) {
	must.Value(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}))
}

func (b *tab) screenshot() []byte {
	return must.Value(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
}

// settled waits until a press on a card counts again.
func (b *tab) settled() { b.await(`performance.now() - decidedAt > settleMilliseconds`) }

func (b *tab) signIn(f *fixture, name string, roles ...string) {
	b.open("/signin")
	b.do(chromedp.SendKeys(chromedp.ID("token"), must.Value(f.Tokens.Create(b.t.Context(), name, roles))))
	b.press("#signin button")
}

func TestInChromium(t *testing.T) {
	f := newFixture(t)
	b := openTab(t, f)
	first, firstRequest := f.waiting(500)

	t.Log("signing in leads to the page that was asked for")
	b.open("/inbox?machine=pay")
	b.do(chromedp.SendKeys(chromedp.ID("token"), must.Value(f.Tokens.Create(t.Context(), "judge", []string{token.Approver}))))
	b.press("#signin button")
	b.await(`location.search == "?machine=pay" && document.cookie == ""`)

	t.Log("a new call appears below, and leaves a comment and its focus alone")
	b.click("#more-" + firstRequest + " summary")
	b.do(chromedp.SendKeys(chromedp.ID("note-"+firstRequest), "half a tho"))
	second, secondRequest := f.waiting(600)
	b.await(`document.querySelector(".card + .card")?.id == "call-%s"`, secondRequest)
	b.await(`document.activeElement.id == "note-%s" && document.activeElement.value == "half a tho"`, firstRequest)

	t.Log("a decision is on its own call, and the draft for another outlives it")
	b.click("#reject-" + secondRequest)
	b.sees("Your rejection is recorded")
	b.await(`document.getElementById("note-%s").value == "half a tho"`, firstRequest)
	b.settled()
	b.click("#approve-" + firstRequest)
	b.sees("Nothing needs a person")
	f.Await(first, core.Succeeded)
	f.Await(second, core.Failed)
	if f.Ledger.Paid(first) != 1 || f.Ledger.Paid(second) != 0 {
		t.Errorf("the approved run paid %d times, and the rejected %d", f.Ledger.Paid(first), f.Ledger.Paid(second))
	}
	b.open(runPath(string(first)))
	b.sees("approved by judge (approver, token): half a tho")

	t.Log("a run finishes with no reload")
	watched, request := f.waiting(700)
	b.open(runPath(string(watched)))
	b.await(`(window.same = true) && !document.querySelector(".marked[data-state=paid]")`)
	must.Value(f.Decide(t.Context(), servicetest.Admin, watched, core.Input{Kind: core.InputApprove, ID: request}))
	b.await(`window.same && document.getElementById("status").innerText == "succeeded" && document.querySelector(".marked[data-state=paid]")`)
	b.await(`document.getElementById("approve-%s").disabled`, request)
	b.await(`fetch(location.href).then((r) => r.text()).then((text) => {
		const lines = (root) => [...root.querySelectorAll(".said")].map((line) => line.textContent).join();
		window.agrees = lines(document) == lines(new DOMParser().parseFromString(text, "text/html"));
	}) && window.agrees`)

	t.Log("a model's markup is text, whether it comes with the page or later")
	const markup = `</textarea><script>window.ran=1</script><img src=x onerror=window.ran=1>`
	b.open("/inbox")
	judged := f.judged(`{"output": {"` + markup + `": "` + markup + `"}}`)
	b.sees(markup)
	b.await(`!window.ran && !document.querySelector("main script, main img")`)
	b.open(runPath(string(judged.ID())))
	b.sees(markup)
	b.await(`!window.ran && !document.querySelector("main script, main img")`)

	t.Log("every page fits a phone, and keeps to the policy")
	f.saveEvaluation("nightly", 1)
	b.do(chromedp.EmulateViewport(360, 740))
	for _, path := range []string{"/inbox", "/runs", runPath(string(judged.ID())), runPath(string(first)) + "/replay", "/machines", "/machines/pay", "/evaluations", "/evaluations/nightly", "/docs"} {
		b.open(path)
		b.await(`location.pathname == %q && document.documentElement.scrollWidth <= innerWidth`, path)
	}
	b.press(".who button")
	b.open("/inbox")
	b.await(`location.pathname == "/signin"`)

	// A breach made on purpose shows that any other would have been heard before it.
	b.await(`(document.body.append(Object.assign(document.createElement("iframe"), {src: "/on-purpose"})), true)`)
	select {
	case complaint := <-b.complaints:
		if !strings.Contains(complaint, "/on-purpose") || !strings.Contains(complaint, "Content Security Policy") {
			t.Errorf("the browser complained: %s", complaint)
		}
	case <-b.ctx.Done():
		t.Error("a breach of the policy drew no complaint")
	}
}
