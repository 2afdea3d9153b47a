package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// callAPI runs a machine of one call against a server, and gives what it printed.
func callAPI(t *testing.T, code int, tool, args string, serve http.HandlerFunc) *output {
	t.Helper()
	p, api := newProject(t), httptest.NewServer(serve)
	t.Cleanup(api.Close)
	p.env = []string{"API=" + api.URL, "SECRET=very-secret-indeed"}
	p.write("m.yaml", fmt.Sprintf(`{pawl: 1, name: m, tools: {api: %s}, start: call, states: {
		call: {call: api, args: %s, next: done, catch: caught},
		done: {end: success, result: last.result},
		caught: {end: failure, result: [last.error, last.response]}}}`, tool, args))
	out := &p.pawl(code, "run", "m.yaml", "--id", "r", "--json").stdout
	if shown := p.pawl(0, "show", "r", "--json").stdout.String(); strings.Contains(shown, "token-number-") {
		t.Errorf("a token is on record: %s", shown)
	}
	p.pawl(0, "replay", "r")
	return out
}

func TestHTTPSendsAFormAndArgumentsInHeaders(t *testing.T) {
	tool := `{http: {base: {env: API}, url: /pay, body: form, headers: {Idempotency-Key: "inv-{n}", Account: {arg: account}}}}`
	callAPI(t, 0, tool, `{n: 7, account: "'a1'", lines: [{note: "'x&y'", cents: 1.50}], rate: 0.00000001}`, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.Header.Get("Idempotency-Key"), " ", r.Header.Get("Account"), " ", r.Header.Get("Content-Type"), " ", strings.ReplaceAll(string(body), "&", " "))
	}).mentions(t, "inv-7 a1 application/x-www-form-urlencoded lines%5B0%5D%5Bcents%5D=1.5 lines%5B0%5D%5Bnote%5D=x%26y n=7 rate=0.00000001")
}

func TestHTTPRefusesALineBreakInAHeader(t *testing.T) {
	callAPI(t, 1, `{http: {base: {env: API}, url: /, headers: {Key: "{k}"}}}`, `{k: "'a\\nAdmin: yes'"}`, func(http.ResponseWriter, *http.Request) {
		t.Error("the request was sent")
	}).mentions(t, "control character")
}

func TestHTTPRenewsATokenOnce(t *testing.T) {
	for accepted, code := range map[string]int{"token-number-2": 0, "none": 1} {
		t.Run(accepted, func(t *testing.T) {
			var issued atomic.Int64
			tool := `{http: {base: {env: API}, url: /pay, auth: {token_url: /token, client_id: me, client_secret: {env: SECRET}}}}`
			callAPI(t, code, tool, "{}", func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				if r.URL.Path == "/token" {
					fmt.Fprintf(w, `{"access_token": "token-number-%d"}`, issued.Add(1))
					return
				} else if r.Header.Get("Authorization") != "Bearer "+accepted {
					w.WriteHeader(http.StatusUnauthorized)
				}
				fmt.Fprintf(w, "%q", r.Header.Get("Authorization"))
			})
			if issued.Load() != 2 {
				t.Errorf("%d tokens were asked for", issued.Load())
			}
		})
	}
}

func TestHTTPHidesCredentialsThatATokenEndpointQuotes(t *testing.T) {
	tool := `{http: {base: {env: API}, url: /pay, auth: {token_url: /token, client_id: me, client_secret: {env: SECRET}}}}`
	callAPI(t, 1, tool, "{}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error": "invalid_client", "error_description": %q}`, r.Header.Get("Authorization"))
	}).mentions(t, "Basic [secret SECRET]")
}

func TestHTTPGivesAListWholeOrNotAtAll(t *testing.T) {
	for name, c := range map[string]struct {
		pages, link, want string
		code              int
	}{
		"a cursor":       {"{items: result.data, cursor: result.next, param: after}", "", `"result":[0,1,2]`, 0},
		"a link":         {"{items: result.data}", "?after=", `"result":[0,1,2]`, 0},
		"too many pages": {"{items: result.data, max: 2}", "?after=", "past its limit of 2 pages", 1},
		"another origin": {"{items: result.data}", "https://elsewhere.invalid/?after=", "requests go only to", 1},
	} {
		t.Run(name, func(t *testing.T) {
			callAPI(t, c.code, `{effect: read, http: {base: {env: API}, url: /, pages: `+c.pages+`}}`, "{}", func(w http.ResponseWriter, r *http.Request) {
				at := r.FormValue("after")
				next := map[string]string{"": "x", "x": "xx"}[at]
				if next != "" && c.link != "" {
					w.Header().Set("Link", `<`+c.link+next+`>; rel="next"`)
				}
				fmt.Fprintf(w, `{"data": [%d], "next": %q}`, len(at), next)
			}).mentions(t, c.want)
		})
	}
}

func TestHTTPGivesACatchTheAnswerInItsCharset(t *testing.T) {
	callAPI(t, 1, `{http: {base: {env: API}, url: /}}`, "{}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json; charset=ISO-8859-1")
		w.WriteHeader(http.StatusPaymentRequired)
		_, _ = w.Write([]byte("{\"code\": \"refus\xe9\"}"))
	}).mentions(t, `{"body":{"code":"refusé"},"status":402}`)
}

func TestHTTPHoldsAWriteUnknownUntilItsAnswerSaysThatItSucceeded(t *testing.T) {
	callAPI(t, 3, `{http: {base: {env: API}, url: /}, succeeded_if: result.ok}`, "{}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"ok": false}`)
	}).mentions(t, `"kind":"unknown"`)
}
