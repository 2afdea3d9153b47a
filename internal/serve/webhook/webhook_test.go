package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/notice"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/serve/webhook/webhooktest"
	"github.com/pawl/pawl/internal/testing/must"
)

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// world is a service whose machines are subscribed to.
type world struct {
	*servicetest.Fixture
	t        *testing.T
	receiver *webhooktest.Receiver
	outcomes chan string
}

func newWorld(t *testing.T, answer http.HandlerFunc) *world {
	t.Parallel()
	w := &world{servicetest.New(t), t, webhooktest.New(t, answer), make(chan string, 1000)}
	must.NoError(t, w.sender().Subscribe(t.Context()))
	return w
}

func (w *world) sender() *Sender {
	target, err := NewTarget(w.receiver.URL, webhooktest.Secret)
	must.NoError(w.t, err)
	return &Sender{Target: target, Store: w.Runner.Store, Machines: w.Pool.Machines, Log: slog.New(slog.DiscardHandler), Sent: func(o string) { w.outcomes <- o }}
}

func (w *world) send() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	s := w.sender()
	running.Go(func() { s.Run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	w.t.Cleanup(stop)
	return stop
}

func (w *world) outbox() (letters []notice.Letter) {
	for _, name := range w.Pool.Machines {
		due, err := notice.Due(w.t.Context(), w.Runner.Store, name, time.Now().Add(24*time.Hour), 0)
		must.NoError(w.t, err)
		letters = append(letters, due...)
	}
	return letters
}

func (w *world) finish(input string) journal.RunID {
	id := w.Begin("pay", input)
	must.NoError(w.t, service.Drive(w.t.Context(), w.Runner, id))
	return id
}

func TestAChildsApprovalAndItsParentsEnd(t *testing.T) {
	w := newWorld(t, nil)
	w.Drive()
	stop := w.send()
	id := w.Begin("boss", `{"cents": 500}`)
	asked, waiting := w.receiver.Await(1)[0], w.Await(id, core.Waiting).Waiting[0]
	same(t, asked.Type, notice.NeedsPerson)
	same(t, asked.Data, notice.Data{Run: id, Machine: "boss", Waiting: []notice.Need{{ID: waiting.ID, Kind: core.ForApproval, Tool: "pay", Run: waiting.Run}}})

	_, err := w.Decide(t.Context(), servicetest.Admin, asked.Data.Run, core.Input{Kind: core.InputApprove, ID: asked.Data.Waiting[0].ID})
	must.NoError(t, err)
	same(t, []string{<-w.outcomes, <-w.outcomes}, []string{Delivered, Delivered})
	stop()
	got := w.receiver.Await(2)
	same(t, []any{len(got), len(w.outbox()), got[1].Type, got[1].ID == asked.ID}, []any{2, 0, notice.Ended, false})
	same(t, got[1].Data, notice.Data{Run: id, Machine: "boss", Status: core.Succeeded})
}

func TestWhatLeavesANotice(t *testing.T) {
	for name, c := range map[string]struct {
		do   func(*world)
		want string
	}{
		"a wait for a signal": {func(w *world) { must.NoError(w.t, service.Drive(w.t.Context(), w.Runner, w.Begin("idle", `{}`))) }, ""},
		"a trial": {func(w *world) {
			_, err := w.Runner.Start(w.t.Context(), w.Machines[0].Machine, runner.Options{Input: map[string]any{"cents": int64(1)}, Trial: true})
			must.NoError(w.t, err)
		}, ""},
		"an unknown that reconcile settles": {func(w *world) {
			w.Ledger.Before = func(context.Context) error { return errors.New("lost") }
			w.finish(`{"cents": 1}`)
		}, "failed"},
		"an unknown that it doesn't": {func(w *world) {
			w.Ledger.Before = func(context.Context) error { return errors.New("lost") }
			w.finish(`{"cents": 1, "memo": "` + servicetest.Untraceable + `"}`)
		}, "unknown"},
		"an outside agent's call, made three times, and another": {func(w *world) {
			agent := servicetest.NewAgent(w.t, w.Runner)
			for range 3 {
				agent.Call("pay", `{"cents": 500}`)
			}
			agent.Call("pay", `{"cents": 1}`)
		}, "approval"},
		"the first of two votes": {func(w *world) {
			_, err := w.Decide(w.t.Context(), servicetest.Person("ann", "approver", "finance"), w.finish(`{"cents": 20000}`), core.Input{Kind: core.InputApprove})
			must.NoError(w.t, err)
		}, "approval"},
		"an erasure of a waiting run and an ended one": {func(w *world) {
			for _, cents := range []int64{1, 500} {
				_, err := w.Runner.Start(w.t.Context(), w.Machines[0].Machine, runner.Options{Input: map[string]any{"cents": cents}, Subject: "ann"})
				must.NoError(w.t, err)
				// The outbox is ordered to the millisecond.
				started := time.Now().UnixMilli()
				must.Eventually(w.t, "the next millisecond", func() bool { return time.Now().UnixMilli() > started })
			}
			_, err := w.Erase(w.t.Context(), servicetest.Admin, "ann")
			must.NoError(w.t, err)
		}, "succeeded approval cancelled"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			c.do(w)
			var got []string
			for _, l := range w.outbox() {
				for _, need := range l.Notice.Data.Waiting {
					got = append(got, string(need.Kind))
				}
				if l.Notice.Type == notice.Ended {
					got = append(got, string(l.Notice.Data.Status))
				}
			}
			same(t, strings.Join(got, " "), c.want)
		})
	}
}

func TestARedirectIsAFailureAndTheRetryIsTheSameNotice(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	var n atomic.Int64
	w := newWorld(t, func(w http.ResponseWriter, r *http.Request) {
		if n.Add(1) == 1 {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		}
	})
	w.finish(`{"cents": 1}`)
	stop := w.send()
	same(t, <-w.outcomes, Retried)
	stop()
	w.send()
	same(t, <-w.outcomes, Delivered)
	got := w.receiver.Await(2)
	same(t, got[0], got[1])
}

func TestAReceiverThatAnswersGoneIsNotAskedAgain(t *testing.T) {
	w := newWorld(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGone) })
	w.finish(`{"cents": 1}`)
	must.NoError(t, w.sender().send(t.Context(), w.outbox()[0]))
	same(t, []any{<-w.outcomes, len(w.outbox())}, []any{Dropped, 0})
}

func TestRetriesSlowDownAndEnd(t *testing.T) {
	w := newWorld(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	w.finish(`{"cents": 1}`)
	s := w.sender()
	must.NoError(t, s.send(t.Context(), w.outbox()[0]))
	l := w.outbox()[0]
	same(t, []any{<-w.outcomes, l.Failures, time.UnixMilli(l.Due).After(l.Notice.Timestamp.Add(10 * time.Minute))}, []any{Retried, 1, true})
	l.Failures = maxAttempts - 1
	must.NoError(t, s.send(t.Context(), l))
	same(t, []any{<-w.outcomes, len(w.outbox())}, []any{Dropped, 0})

	var total time.Duration
	for failures := 1; failures < maxAttempts; failures++ {
		total += pauseAfter(failures, 0)
	}
	same(t, total.Round(24*time.Hour), 72*time.Hour)
}

func TestAReceiverThatHangsHoldsUpNoRunAndNoStop(t *testing.T) {
	w := newWorld(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	stop := w.send()
	for range 2 * senders {
		w.Await(w.finish(`{"cents": 1}`), core.Succeeded)
	}
	w.receiver.Await(senders)
	stop()
	same(t, len(w.outbox()), 2*senders)
	for _, l := range w.outbox() {
		same(t, []any{l.Held, l.Failures}, []any{int64(0), 0})
	}
}

func TestServersThatShareAStoreSendEachNoticeOnce(t *testing.T) {
	const runs = 40
	w := newWorld(t, nil)
	for range runs {
		w.finish(`{"cents": 1}`)
	}
	// A sender died holding this one.
	held, err := w.outbox()[0].Hold(t.Context(), w.Runner.Store, time.Now().Add(500*time.Millisecond))
	same(t, []any{held, err}, []any{true, nil})
	stops := []func(){w.send(), w.send(), w.send()}
	for range runs {
		<-w.outcomes
	}
	for _, stop := range stops {
		stop()
	}
	ids := map[string]bool{}
	for _, d := range w.receiver.Await(runs) {
		ids[d.ID] = true
	}
	same(t, []int{len(w.receiver.Await(runs)), len(ids), len(w.outbox())}, []int{runs, runs, 0})
}

func TestAServerWithNoWebhookEndsOnlyALapsedSubscription(t *testing.T) {
	w := newWorld(t, nil)
	plain := w.sender()
	plain.Target = nil
	must.NoError(t, plain.Subscribe(t.Context()))
	w.finish(`{"cents": 1}`)
	same(t, len(w.outbox()), 1)

	must.NoError(t, notice.Subscribe(t.Context(), w.Runner.Store, "pay", time.Now().Add(-lapseAfter)))
	must.NoError(t, plain.Subscribe(t.Context()))
	w.finish(`{"cents": 1}`)
	same(t, len(w.outbox()), 1)
}

func TestTargets(t *testing.T) {
	receiver, other := webhooktest.New(t, nil), "whsec_"+strings.Repeat("AAAA", 8)
	for _, c := range [][3]string{
		{"", other, "http or https URL"},
		{"ftp://127.0.0.1/hush", other, "http or https URL"},
		{"http://127.0.0.1/%zz?hush", other, "http or https URL"},
		{receiver.URL, " ", "needs a secret"},
		{receiver.URL, "hush!", "in base64"},
		{receiver.URL, "whsec_hush", "at least 24 bytes"},
		{receiver.URL, "whsec_" + strings.Repeat("AAAA", 7) + "AAA=", "at least 24 bytes"},
	} {
		if _, err := NewTarget(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q gave %v", c, err)
		}
	}
	target, err := NewTarget(receiver.URL, other+" "+webhooktest.Secret+"\r\n")
	must.NoError(t, err)
	_, err = target.post(t.Context(), "msg_1", []byte(`{}`))
	must.NoError(t, err)

	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprintf(conn, "POST %s\r\n\r\n", r.URL)
		conn.Close()
	}))
	defer echo.Close()
	target, err = NewTarget(echo.URL+"/hush?key=hush", other)
	must.NoError(t, err)
	if _, err = target.post(t.Context(), "msg_1", nil); err == nil || strings.Contains(err.Error(), "hush") {
		t.Errorf("an answer that is not HTTP gave %v", err)
	}
}
