package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
)

func TestEveryRouteWithEveryRole(t *testing.T) {
	f := newFixture(t)
	f.saveEvaluation("nightly", 1)
	// The starter app has started every run, and the starter other has started none.
	sessions := map[string]string{
		"nobody": "", "forged": "no-such-session", "finance": f.session("finance", "finance"), "viewer": f.session("viewer", token.Viewer),
		"app": f.session("app", token.Starter), "other": f.session("other", token.Starter),
		"approver": f.session("approver", token.Approver), "admin": f.session("admin", token.Admin),
	}
	const (
		readers = "viewer approver admin"
		judges  = "approver admin"
		anyone  = "nobody forged finance app other " + readers
	)
	allowed := map[string]string{
		"GET /static/{file}": anyone, "GET /docs": anyone, "GET /signin": anyone,
		"GET /{$}": "app other " + readers, "GET /runs": "app other " + readers,
		"GET /machines": "app other " + readers, "GET /machines/{machine}": "app other " + readers,
		"GET /runs/{run}": "app " + readers, "GET /runs/{run}/evidence": "app " + readers, "GET /runs/{run}/replay": "app " + readers,
		"GET /runs/{run}/files/{file}": "app " + readers,
		"GET /inbox":                   readers, "GET /evaluations": readers, "GET /evaluations/{name}": readers,
		"POST /runs/{run}/approve": judges, "POST /runs/{run}/reject": judges + " app", "POST /runs/{run}/resolve": judges,
		"POST /runs/{run}/signal": "app admin", "POST /runs/{run}/cancel": "app admin",
	}
	for _, route := range f.site.routes() {
		if slices.Contains([]string{"/", "POST /signin", "POST /signout"}, route.pattern) {
			continue // these have no roles, and tests of their own
		} else if allowed[route.pattern] == "" {
			t.Fatalf("the table lacks %s", route.pattern)
		}
		method, pattern, _ := strings.Cut(route.pattern, " ")
		for name, session := range sessions {
			machine, input := "pay", `{"cents": 500}`
			if strings.HasSuffix(pattern, "signal") {
				machine, input = "idle", "{}"
			} else if strings.HasSuffix(pattern, "resolve") {
				input = `{"cents": 5, "memo": "` + servicetest.Untraceable + `"}`
			}
			f.losing.Store(strings.HasSuffix(pattern, "resolve"))
			id := f.Begin(machine, input)
			waiter, before := f.Await(id, core.Waiting).Waiting[0], f.records(id)
			path := strings.NewReplacer("{run}", string(id), "{machine}", "pay", "{name}", "nightly", "{file}", "app.js", "{$}", "").Replace(pattern)

			var form url.Values
			if method == http.MethodPost {
				form = url.Values{"id": {waiter.ID}, "outcome": {"succeeded"}, "name": {"go"}}
				for _, header := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://elsewhere.example"}} {
					f.expect(f.send(session, path, form, header...), http.StatusForbidden, "another site")
				}
				if f.records(id) != before {
					t.Fatalf("%s from another site was recorded", path)
				}
			}
			got, may := f.send(session, path, form, "Sec-Fetch-Site", "same-origin"), slices.Contains(strings.Fields(allowed[route.pattern]), name)
			want, stranger := http.StatusForbidden, name == "nobody" || name == "forged"
			switch {
			case may && (form != nil || path == "/"), !may && stranger && form == nil:
				want = http.StatusSeeOther
			case may && strings.Contains(pattern, "/files/"): // The run has no such file.
				want = http.StatusNotFound
			case may:
				want = http.StatusOK
			case stranger:
				want = http.StatusUnauthorized
			}
			sentAway := strings.HasPrefix(got.Header.Get("Location"), "/signin")
			if got.StatusCode != want || sentAway != (!may && want == http.StatusSeeOther) {
				t.Errorf("%s by %s: got %d to %q, want %d", route.pattern, name, got.StatusCode, got.Header.Get("Location"), want)
			} else if recorded := f.records(id) > before; recorded != (may && form != nil) {
				t.Errorf("%s by %s: recorded is %t", route.pattern, name, recorded)
			} else if csp := got.Header.Get("Content-Security-Policy"); !strings.Contains(csp, "default-src 'none'") || strings.Contains(csp, "unsafe") {
				t.Errorf("%s by %s has the policy %q", route.pattern, name, csp)
			}
		}
	}
}

func TestSigningInAndOut(t *testing.T) {
	f := newFixture(t)
	secret := must.Value(f.Tokens.Create(t.Context(), "reader", []string{token.Viewer}))
	f.expect(f.send("", "/signin", url.Values{"token": {"wrong"}}), http.StatusUnauthorized, "That token is wrong")
	f.expect(f.send("", "/signin", url.Values{"token": {secret}}, "Sec-Fetch-Site", "cross-site"), http.StatusForbidden)
	f.expect(f.send(secret, "/inbox", nil, "Authorization", "Bearer "+secret), http.StatusSeeOther)

	cookie := f.send("", "/signin", url.Values{"token": {" " + secret + "\r\n"}}).Cookies()[0]
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure || strings.Contains(cookie.Value, secret) {
		t.Errorf("the cookie is %s", cookie)
	}
	for _, https := range [][]string{{"https://example.com/signin"}, {"/signin", "X-Forwarded-Proto", "https"}, {"/signin", "Forwarded", "for=192.0.2.1;proto=https"}} {
		if c := f.send("", https[0], url.Values{"token": {secret}}, https[1:]...).Cookies()[0]; !c.Secure || c.Name != "__Host-pawl" {
			t.Errorf("under %q the cookie is %s", https, c)
		}
	}

	f.expect(f.send(cookie.Value, "/signout", url.Values{}, "Sec-Fetch-Site", "cross-site"), http.StatusForbidden)
	f.expect(f.send(cookie.Value, "/inbox", nil), http.StatusOK, "reader")
	f.expect(f.send(cookie.Value, "/nowhere", nil), http.StatusNotFound, "no page")
	f.expect(f.send(cookie.Value, "/signout", url.Values{}), http.StatusSeeOther)
	f.expect(f.send(cookie.Value, "/inbox", nil), http.StatusSeeOther)

	revoked := f.session("leaver", token.Viewer)
	if err := f.Tokens.Revoke(t.Context(), "leaver"); err != nil {
		t.Fatal(err)
	}
	f.expect(f.send(revoked, "/inbox", nil), http.StatusSeeOther)
}

func TestALinkWorksOnce(t *testing.T) {
	f := newFixture(t)
	link := "/signin?code=" + must.Value(f.Tokens.Link(t.Context(), "first", token.Admin))
	session := f.send("", link, nil).Cookies()[0].Value
	f.expect(f.send(session, "/inbox", nil), http.StatusOK, "first")
	f.expect(f.send("", link, nil), http.StatusUnauthorized, "has been used")
	f.expect(f.send(session, link, nil), http.StatusSeeOther)
}

func TestFormsLeadOnlyToOwnPages(t *testing.T) {
	f := newFixture(t)
	secret := must.Value(f.Tokens.Create(t.Context(), "reader", []string{token.Viewer}))
	for next, want := range map[string]string{
		"/runs/a.b:c@d?until=300": "/runs/a.b:c@d?until=300", "/inbox?before=x&machine=pay": "/inbox?before=x&machine=pay",
		"": "/", "https://elsewhere.example": "/", "//elsewhere.example": "/", `/\elsewhere.example`: "/", "/\t/elsewhere.example": "/",
		`/runs/../\elsewhere.example`: "/", "/runs/..//elsewhere.example": "/", "javascript:alert(1)": "/", "/inbox\n": "/", "/signin?code=x": "/",
	} {
		if got := f.send("", "/signin", url.Values{"token": {secret}, "next": {next}}).Header.Get("Location"); got != want {
			t.Errorf("%q leads to %q, not %q", next, got, want)
		}
	}
}
