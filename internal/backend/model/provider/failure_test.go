package provider_test

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/effect/model"
)

func TestWhichErrorsArePermanent(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		for status, permanent := range map[int]bool{
			400: true, 401: true, 403: true, 404: true, 413: true,
			408: false, 409: false, 429: false, 500: false, 503: false, 529: false,
		} {
			for _, body := range []string{`{"error":{"message":"not now","code":7}}`, `{"error":"not now"}`, `{"detail":"not now"}`, "<p>not now"} {
				got := replyTo(t, name, answer(status, body, "X-Should-Retry: true"))
				expect(t, got, model.Reply{Stop: model.Failed, Permanent: permanent, Error: "not now"})
			}
		}
		got := replyTo(t, name, answer(429, `{"error":{"message":"pay up","code":"insufficient_quota"}}`))
		expect(t, got, model.Reply{Stop: model.Failed, Permanent: true, Error: "HTTP 429 Too Many Requests: pay up"})
	})
}

func TestRetryAfter(t *testing.T) {
	const date = "Date: Mon, 02 Jan 2006 15:04:05 GMT"
	eachProvider(t, func(t *testing.T, name string) {
		for headers, want := range map[string]int64{
			"Retry-After: 2":                                     2000,
			"Retry-After: 0.25":                                  250,
			"Retry-After: 2|Retry-After-Ms: 30.5":                31,
			"Retry-After: 2|Retry-After-Ms: soon":                2000,
			"Retry-After: -2":                                    0,
			"Retry-After: NaN":                                   0,
			"Retry-After: 86400":                                 24 * 3600 * 1000,
			"Retry-After: 86401":                                 24 * 3600 * 1000,
			"Retry-After: 1e300":                                 24 * 3600 * 1000,
			"Retry-After: Mon, 02 Jan 2006 15:04:35 GMT|" + date: 30000,
			"Retry-After: Mon, 02 Jan 2006 15:00:00 GMT|" + date: 0,
		} {
			got := replyTo(t, name, answer(429, "", strings.Split(headers, "|")...))
			expect(t, got, model.Reply{Stop: model.Failed, Error: "HTTP 429", RetryAfterMS: want})
		}
	})
}

func TestASuccessThatIsNoReplyFails(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		whole := finished(name, `"ok"`)
		for _, body := range []string{"", "null", "{}", "[]", "<html>", `{"error":{"message":"upstream"}}`, whole[:len(whole)-1], whole + whole} {
			expect(t, replyTo(t, name, answer(http.StatusOK, body)), model.Reply{Stop: model.Failed, Error: "no reply in the provider's format"})
		}
	})
}

func TestErrorsAreShortValidAndWithoutTheKey(t *testing.T) {
	for name, key := range keys {
		escaped := strings.ReplaceAll(key, "/", `\/`)
		for _, handler := range []http.HandlerFunc{
			answer(401, `{"error":{"message":"bad key `+escaped+`"}}`),
			answer(401, `{"detail":"bad key `+escaped+`"}`),
			answer(500, strings.Repeat("\xff "+key, 5000)),
			answer(200, success(name, key, `"ok"`)),
			answer(302, "", "Location: /login?key="+key),
		} {
			got := replyTo(t, name, handler).Error
			if strings.Contains(got, "sk-") || !strings.Contains(got, "[redacted]") || !utf8.ValidString(got) || utf8.RuneCountInString(got) > 1001 {
				t.Errorf("%s: the error is %q", name, got)
			}
		}
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		for _, status := range []int{301, 302, 307, 308} {
			got := replyTo(t, name, answer(status, finished(name, `"ok"`), "Location: /moved"))
			expect(t, got, model.Reply{Stop: model.Failed, Permanent: true, Error: "redirects are not followed"})
		}
	})
}

func TestAnEndlessResponseIsRefused(t *testing.T) {
	chunk := []byte(strings.Repeat(" ", 1<<16))
	eachProvider(t, func(t *testing.T, name string) {
		got := replyTo(t, name, func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(chunk)
			}
		})
		expect(t, got, model.Reply{Stop: model.Failed, Error: "limit of 16 MiB"})
	})
}

// A connection that has been used before is the one that net/http might retry on.
func TestALostConnectionIsNotRetried(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		var requests atomic.Int32
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) > 1 {
				panic(http.ErrAbortHandler)
			}
			answer(http.StatusOK, finished(name, `"ok"`))(w, r)
		})
		m := open(t, name+"/small", environment(s.URL))
		expect(t, m.Ask(t.Context(), question), model.Reply{Stop: model.Done, Text: "ok", Usage: used})
		expect(t, m.Ask(t.Context(), question), model.Reply{Stop: model.Failed, Error: "no reply from 127.0.0.1"})
		if requests.Load() != 2 {
			t.Errorf("two asks made %d requests", requests.Load())
		}
	})
}

func TestTheContextEndsARequest(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		cancelled, cancel := context.WithCancel(t.Context())
		defer cancel()
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			cancel()
			<-r.Context().Done()
		})
		m := open(t, name+"/small", environment(s.URL))
		expect(t, m.Ask(cancelled, question), model.Reply{Stop: model.Failed, Error: "canceled"})
		brief, stop := context.WithTimeout(t.Context(), 30*time.Millisecond)
		defer stop()
		expect(t, m.Ask(brief, question), model.Reply{Stop: model.TimedOut, Error: "in time"})
	})
}

func TestAnUntrustedCertificateIsPermanent(t *testing.T) {
	s := httptest.NewUnstartedServer(answer(http.StatusOK, "{}"))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	defer s.Close()
	eachProvider(t, func(t *testing.T, name string) {
		got := open(t, name+"/small", environment(s.URL)).Ask(t.Context(), question)
		expect(t, got, model.Reply{Stop: model.Failed, Permanent: true, Error: "certificate"})
	})
}
