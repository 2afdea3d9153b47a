package webhook

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl/internal/runner/notice"
	"github.com/pawl/pawl/internal/serve/webhook/webhooktest"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/sim/memstore"
)

// office is a sender with no network or disk, so that it can keep a bubble's clock.
type office struct {
	*Sender
	t        *testing.T
	logged   strings.Builder
	outcomes chan string
	requests atomic.Int64
	// The receiver gives each answer after delay.
	delay      time.Duration
	status     int
	retryAfter string
}

func inOffice(t *testing.T, letters int, test func(*office)) {
	synctest.Test(t, func(t *testing.T) {
		target, err := NewTarget("http://127.0.0.1/", webhooktest.Secret)
		must.NoError(t, err)
		o := &office{t: t, outcomes: make(chan string, 100), status: http.StatusOK}
		target.client.Transport = o
		o.Sender = &Sender{
			Target: target, Store: memstore.New(0).Connect(), Machines: []string{"m"},
			Log: slog.New(slog.NewTextHandler(&o.logged, nil)), Sent: func(outcome string) { o.outcomes <- outcome },
		}
		for i := range letters {
			l := notice.Letter{ID: fmt.Sprint("msg_", i), Notice: notice.Notice{Data: notice.Data{Machine: "m"}}}
			must.NoError(t, l.Postpone(t.Context(), o.Store, time.Now()))
		}
		test(o)
	})
}

func (o *office) RoundTrip(r *http.Request) (*http.Response, error) {
	o.requests.Add(1)
	if !sleep(r.Context(), o.delay) {
		return nil, r.Context().Err()
	}
	return &http.Response{StatusCode: o.status, Header: http.Header{"Retry-After": {o.retryAfter}}, Body: http.NoBody}, nil
}

func (o *office) due(within time.Duration) []notice.Letter {
	letters, err := notice.Due(o.t.Context(), o.Store, "m", time.Now().Add(within), 0)
	must.NoError(o.t, err)
	return letters
}

// attempt waits until the only letter is due, sends it, and gives the outcome.
func (o *office) attempt() string {
	l := o.due(24 * time.Hour)[0]
	time.Sleep(time.Until(time.UnixMilli(l.Due)))
	must.NoError(o.t, o.send(o.t.Context(), l))
	return <-o.outcomes
}

// wantRetry makes an attempt, after which the letter must wait for a pause and up to a tenth more.
func (o *office) wantRetry(pause time.Duration) {
	o.t.Helper()
	before := o.due(24 * time.Hour)[0]
	same(o.t, o.attempt(), Retried)
	if got := time.Duration(o.due(24 * time.Hour)[0].Due-before.Due) * time.Millisecond; got < pause || got > pause+pause/10 {
		o.t.Errorf("the pause after attempt %d is %s, want %s", before.Failures+1, got, pause)
	}
}

func TestTheLastAttempt(t *testing.T) {
	for status, last := range map[int]string{299: Delivered, 300: Dropped} {
		inOffice(t, 1, func(o *office) {
			o.status = http.StatusInternalServerError
			for i, pause := 0, time.Second; i < 79; i, pause = i+1, min(2*pause, time.Hour) {
				o.wantRetry(pause)
			}
			o.status = status
			same(o.t, []any{o.attempt(), o.requests.Load(), len(o.due(24 * time.Hour))}, []any{last, int64(80), 0})
			_, said, _ := strings.Cut(o.logged.String(), "level=ERROR")
			same(o.t, strings.Contains(said, "attempt=80"), last == Dropped)
		})
	}
}

func TestTheLongestRetryAfter(t *testing.T) {
	for asked, pause := range map[string]time.Duration{"3599": 3599 * time.Second, "3600": time.Hour, "4000": time.Hour, strings.Repeat("9", 30): time.Hour} {
		inOffice(t, 1, func(o *office) {
			o.status, o.retryAfter = http.StatusTooManyRequests, asked
			o.wantRetry(pause)
		})
	}
}

func TestTheSlowestAnswer(t *testing.T) {
	for delay, want := range map[time.Duration]string{15*time.Second - 1: Delivered, 15*time.Second + 1: Retried} {
		inOffice(t, 1, func(o *office) {
			o.delay = delay
			same(o.t, o.attempt(), want)
		})
	}
}

func TestTheMostRequestsAtOnce(t *testing.T) {
	inOffice(t, 17, func(o *office) {
		o.delay = 10 * time.Second
		ctx, stop := context.WithCancel(o.t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		running.Go(func() { o.Run(ctx) })
		time.Sleep(o.delay - 1)
		same(o.t, o.requests.Load(), int64(16))
		time.Sleep(2 * o.delay)
		same(o.t, []int{int(o.requests.Load()), len(o.outcomes), len(o.due(24 * time.Hour))}, []int{17, 17, 0})
	})
}

func TestTheLongestThatAKilledSenderKeepsANotice(t *testing.T) {
	inOffice(t, 1, func(o *office) {
		o.delay = time.Second
		go o.attempt()
		synctest.Wait()
		// The store is now as a kill in mid-request would leave it.
		same(o.t, []int{len(o.due(30*time.Second - time.Millisecond)), len(o.due(30 * time.Second))}, []int{0, 1})
		time.Sleep(2 * o.delay)
	})
}

func TestAMarkLastsAMinute(t *testing.T) {
	for wait, removed := range map[time.Duration]bool{time.Minute - 1: false, time.Minute: true} {
		inOffice(t, 0, func(o *office) {
			must.NoError(o.t, o.Subscribe(o.t.Context()))
			time.Sleep(wait)
			o.Target = nil
			must.NoError(o.t, o.Subscribe(o.t.Context()))
			same(o.t, strings.Contains(o.logged.String(), "no more notices"), removed)
		})
	}
}
