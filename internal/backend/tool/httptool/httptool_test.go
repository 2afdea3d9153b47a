package httptool_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/backend/tool/httptool"
	"github.com/pawl/pawl/internal/effect/tool"
)

const query = "?token=hunter2"

// serve starts a server, and counts its requests.
func serve(t *testing.T, handle http.HandlerFunc) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handle(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

// raw answers with exactly these bytes, and hangs up.
func raw(response string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, response)
		_ = conn.Close()
	}
}

func TestRequestArrivesAsGiven(t *testing.T) {
	url, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		_, _ = fmt.Fprintln(w, r.Method, r.Host, r.RequestURI, r.Header.Get("X-Key"), user, password, string(body))
	})
	got := httptool.Do(t.Context(), httptool.Request{
		Method: "PUT", URL: strings.Replace(url, "//", "//al:pw@", 1) + "/a%2Fb" + query,
		Header: http.Header{"x-key": {"k"}, "host": {"shop"}}, Body: []byte("{}"),
	})
	echo := "PUT shop /a%2Fb" + query + " k al pw {}"
	if want := (tool.Result{End: tool.Answered, Status: 200, Value: echo, Raw: &tool.Raw{Text: echo + "\n"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestResponses(t *testing.T) {
	busy := func(ms int64) tool.Result {
		return tool.Result{End: tool.Answered, Status: 429, Error: "the server answered 429 Too Many Requests", RetryAfterMS: ms}
	}
	const date = "\nDate: Mon, 02 Jan 2006 15:04:05 GMT"
	for response, want := range map[string]tool.Result{
		"200 OK\n\n9007199254740993":        {End: tool.Answered, Status: 200, Value: int64(9007199254740993), Raw: &tool.Raw{Text: "9007199254740993"}},
		"204 Nothing\n\n":                   {End: tool.Answered, Status: 204},
		"404 No\n\nno order":                {End: tool.Answered, Status: 404, Value: "no order", Log: "no order", Error: "the server answered 404 Not Found"},
		"307 Go\nLocation: /b\n\n":          {End: tool.Answered, Status: 307, Error: "the server answered 307 Temporary Redirect"},
		"200 OK\nContent-Length: 9\n\n1234": {End: tool.Broken, Status: 200, Error: "the response was cut off: unexpected EOF"},

		"429 No\nRetry-After: 7\n\n":                                         busy(7000),
		"429 No\nRetry-After: -7\n\n":                                        busy(0),
		"429 No\nRetry-After: 99999999999999999999999\n\n":                   busy((1<<32 - 1) * 1000),
		"429 No\nRetry-After: Mon, 02 Jan 2006 15:05:05 GMT" + date + "\n\n": busy(60_000),
		"429 No\nRetry-After: Mon, 02 Jan 2006 15:05:05 GMT\n\n":             busy(0),
	} {
		url, requests := serve(t, raw("HTTP/1.1 "+response))
		if got := httptool.Do(t.Context(), httptool.Request{Method: "POST", URL: url}); !reflect.DeepEqual(got, want) || requests.Load() != 1 {
			t.Errorf("%q: got %+v after %d requests", response, got, requests.Load())
		}
	}
}

func TestLostConnectionIsNeverReplayed(t *testing.T) {
	for _, method := range []string{"GET", "POST"} {
		url, requests := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/drop" {
				raw("")(w, r)
			}
		})
		request := httptool.Request{Method: method, URL: url, Header: http.Header{"Idempotency-Key": {"1"}}}
		httptool.Do(t.Context(), request) // This would leave a connection to reuse.
		request.URL += "/drop"
		if got := httptool.Do(t.Context(), request); got.End != tool.Broken || requests.Load() != 2 {
			t.Errorf("%s: got %+v after %d requests", method, got, requests.Load())
		}
	}
}

func TestRefusedWhenNothingWasSent(t *testing.T) {
	url, requests := serve(t, raw(""))
	untrusted := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	for want, request := range map[string]httptool.Request{
		"refused":        {URL: closed.URL + query},
		"certificate":    {URL: untrusted.URL + query},
		"URL is not":     {URL: url + "/%zz" + query},
		"invalid method": {URL: url + query, Method: "A B"},
		"invalid header": {URL: url + query, Header: http.Header{"X-Key": {"hunter2\r\nX-More: 1"}}},
	} {
		got := httptool.Do(t.Context(), request)
		if got.End != tool.Refused || !strings.Contains(got.Error, want) || strings.Contains(got.Error, "hunter2") {
			t.Errorf("%s: got %+v", want, got)
		}
	}
	if requests.Load() != 0 {
		t.Error("a request arrived")
	}
}

func TestEchoedQueryIsNotQuoted(t *testing.T) {
	url, _ := serve(t, raw("GET /"+query+" HTTP/1.1\r\n\r\n"))
	got := httptool.Do(t.Context(), httptool.Request{URL: url + query})
	if got.End != tool.Broken || !strings.Contains(got.Error, "malformed") || strings.Contains(got.Error, "hunter2") {
		t.Errorf("got %+v", got)
	}
}

func TestTimeOut(t *testing.T) {
	for name, sent := range map[string]string{
		"no response": "",
		"in the body": "HTTP/1.1 200 OK\n\n12",
		"upgraded":    "HTTP/1.1 101 Switching\nConnection: upgrade\nUpgrade: x\n\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				conn, _, _ := http.NewResponseController(w).Hijack()
				defer conn.Close()
				_, _ = io.WriteString(conn, sent)
				_, _ = io.Copy(io.Discard, conn)
			})
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if got := httptool.Do(ctx, httptool.Request{Method: "POST", URL: url}); got.End != tool.TimedOut || got.Value != nil {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestTooMuchOutput(t *testing.T) {
	for method, wantWhole := range map[string]bool{"POST": true, "GET": false} {
		whole := make(chan bool, 1)
		url, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			var err error
			for i := 0; i < 64 && err == nil; i++ {
				_, err = w.Write(make([]byte, 1<<20))
			}
			whole <- err == nil
		})
		got := httptool.Do(t.Context(), httptool.Request{Method: method, URL: url, MaxOutput: 10})
		if got.End != tool.Answered || !strings.Contains(got.Unfit, "limit of 10 bytes") || <-whole != wantWhole {
			t.Errorf("%s: got %+v", method, got)
		}
	}
}
