//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/pawl/pawl/internal/backend/store/postgres"
	"github.com/pawl/pawl/internal/testing/must"
)

const (
	triggerSecret    = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	triggeredMachine = `
pawl: 1
name: m
triggers:
  order: {webhook: {secret: {env: ORDER_SECRET}}}
  yearly: {cron: "@yearly", zone: Asia/Tokyo, id: "'year-' + event.date", input: {n: 0}}
tools: {record: {exec: [stub, record]}}
start: record
states:
  record: {call: record, args: {n: input.n}, next: done}
  done: {end: success}
`
)

// deliver signs an event with the Standard Webhooks library, and gives the status and the answer.
func (s *runningServer) deliver(route, secret, id, body string) (string, error) {
	now := time.Now()
	r := must.Value(http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.URL+"/api/v1/machines/"+route, strings.NewReader(body)))
	r.Header.Set("Webhook-Id", id)
	r.Header.Set("Webhook-Timestamp", strconv.FormatInt(now.Unix(), 10))
	r.Header.Set("Webhook-Signature", must.Value(must.Value(standard.NewWebhook(secret)).Sign(id, now, []byte(body))))
	answer, err := s.client.Do(r)
	if err != nil {
		return "", err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	return fmt.Sprintf("%d %s", answer.StatusCode, text), err
}

func (s *runningServer) wantDelivery(secret, id, body, want string) string {
	s.t.Helper()
	got, err := s.deliver("m/triggers/order", secret, id, body)
	if err != nil || !strings.HasPrefix(got, want) {
		s.t.Fatalf("the event %s gives %s, %v; want %s", id, got, err, want)
	}
	return got
}

func TestAWebhookStartsOneRunAcrossARestart(t *testing.T) {
	p := newProject(t)
	p.write("m.yaml", triggeredMachine)
	p.pawl(0, "check", "m.yaml").stdout.mentions(t, "order: for a Standard Webhooks event, signed with ORDER_SECRET", "yearly: at @yearly in Asia/Tokyo")
	p.write("before.yaml", strings.Replace(triggeredMachine, "  order:", "  # order:", 1))
	p.pawl(1, "diff", "before.yaml", "m.yaml").stdout.mentions(t, "trigger order")
	p.pawl(0, "diff", "m.yaml", "before.yaml")
	p.pawl(2, "serve", "m.yaml", "--listen", "127.0.0.1:0").stderr.mentions(t, "the trigger order: ORDER_SECRET is not set")

	p.env = []string{"ORDER_SECRET=" + triggerSecret}
	root, s := p.token("root", "admin"), p.serve("m.yaml")
	s.wantDelivery("whsec_"+strings.Repeat("A", 32), "msg_1", `{"n": 1}`, "401")
	s.wantDelivery(triggerSecret, "msg_1", `{"n": "`+strings.Repeat("x", 16<<20)+`"}`, "413")
	if ids := s.ids(root, ""); len(ids) > 0 {
		t.Fatalf("refused events started %s", ids)
	}
	var receipt struct{ Run string }
	started := s.wantDelivery(triggerSecret, "msg_1", `{"n": 1, "echo": "`+triggerSecret+`"}`, `200 {"outcome":"started"`)
	must.NoError(t, json.Unmarshal([]byte(started[len("200 "):]), &receipt))
	s.await(root, receipt.Run, "succeeded")
	must.NoError(t, s.Process.Kill())
	s.wait()

	p.serve("m.yaml").wantDelivery(triggerSecret, "msg_1", `{"n": 2}`, `200 {"outcome":"repeated"}`)
	p.wantLedger(`{"n":1}`)
	p.pawl(0, "show", receipt.Run).stdout.mentions(t, "by trigger:order", "msg_1", "[secret ORDER_SECRET]")
	p.pawl(0, "replay", receipt.Run)
}

func TestTriggersOnTwoServersUnderTemporal(t *testing.T) {
	c := newCluster(newProject(t))
	c.write("m.yaml", triggeredMachine)
	root := c.token("root", "admin")
	// The store says that no server has been up for over a year.
	store := must.Value(postgres.Open(t.Context(), c.postgres.Address))
	must.NoError(t, store.ChangeNote(t.Context(), "schedule", "m", func([]byte) []byte {
		return []byte(`{"yearly": {"schedule": "@yearly in Asia/Tokyo", "through": "2020-06-01T00:00:00Z"}}`)
	}))
	must.NoError(t, store.Close())

	c.worker("m.yaml") // It needs no secret.
	c.env = append(c.env, "ORDER_SECRET="+triggerSecret)
	first, second := c.server("m.yaml"), c.server("m.yaml")
	first.wantDelivery(triggerSecret, "msg_1", `{"n": 1}`, `200 {"outcome":"started"`)
	second.wantDelivery(triggerSecret, "msg_1", `{"n": 1}`, `200 {"outcome":"repeated"}`)
	must.Eventually(t, "both runs succeed", func() bool { return len(first.ids(root, "status=succeeded")) >= 2 })
	year := time.Now().In(time.FixedZone("", 9*60*60)).Year()
	if fired := second.ids(root, "starter=trigger:yearly"); len(c.ledger()) != 2 || fmt.Sprint(fired) != fmt.Sprintf("[year-%d-01-01]", year) {
		t.Errorf("the schedule started %s, and the calls are %s", fired, c.ledger())
	}
}
