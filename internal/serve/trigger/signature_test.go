package trigger

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/testing/must"
)

func verifier(w machine.Webhook, secret string) (Verifier, error) {
	w.Secret = "HOOK_SECRET"
	return NewVerifier(&w, func(string) (string, bool) { return secret, secret != "" })
}

func wantRefusal(t *testing.T, verify Verifier, header http.Header, body, cause string) {
	t.Helper()
	if id, err := verify(header, []byte(body)); id != "" || !errors.Is(err, ErrSignature) || !strings.Contains(err.Error(), cause) {
		t.Errorf("%v and %s give %q, %v; want %s", header, body, id, err, cause)
	}
}

// The vector is the one that every Standard Webhooks library is tested with.
func TestStandardWebhooksVector(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const secret, id, sent, body = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, `{"test": 2432232314}`
		signed := http.Header{
			"Webhook-Id": {id}, "Webhook-Timestamp": {strconv.Itoa(sent)},
			"Webhook-Signature": {"v1a,other v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="},
		}
		with := func(name, value string) http.Header {
			changed := signed.Clone()
			changed.Set(name, value)
			return changed
		}
		newer := "whsec_" + strings.Repeat("A", 32)
		verify := must.Value(verifier(machine.Webhook{}, newer+" "+secret+"\n"))
		wantRefusal(t, verify, signed, body, "five minutes")

		time.Sleep(time.Until(time.Unix(sent, 0)))
		if got, err := verify(signed, []byte(body)); got != id || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
		wantRefusal(t, must.Value(verifier(machine.Webhook{}, newer)), signed, body, "does not match")
		wantRefusal(t, verify, signed, body+" ", "does not match")
		wantRefusal(t, verify, with("Webhook-Id", "msg_other"), body, "does not match")
		wantRefusal(t, verify, with("Webhook-Timestamp", strconv.Itoa(sent+1)), body, "does not match")
		wantRefusal(t, verify, with("Webhook-Signature", ""), body, "needs the headers")
		for _, id := range []string{"a.1", "\xff", strings.Repeat("a", maxEventIDBytes+1)} {
			wantRefusal(t, verify, with("Webhook-Id", id), body, "no full stop")
		}

		time.Sleep(5*time.Minute + time.Second)
		wantRefusal(t, verify, signed, body, "five minutes")
	})
}

// The first vector is from GitHub's page on validating deliveries, and the second is test case 2 of RFC 4231.
func TestHMACInAHeader(t *testing.T) {
	for _, c := range []struct {
		webhook                 machine.Webhook
		secret, body, signature string
	}{
		{
			machine.Webhook{Header: "X-Hub-Signature-256", Prefix: "sha256=", Encoding: "hex"},
			"It's a Secret to Everybody", "Hello, World!", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17",
		},
		{
			machine.Webhook{Header: "x-shopify-hmac-sha256", Encoding: "base64"},
			"Jefe\r\n", "what do ya want for nothing?", "W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM=",
		},
	} {
		verify, header := must.Value(verifier(c.webhook, c.secret)), http.Header{}
		wantRefusal(t, verify, header, c.body, "needs the header")
		header.Set(c.webhook.Header, c.signature)
		id := must.Value(verify(header, []byte(c.body)))
		header.Set("Webhook-Id", "another")
		header.Set("X-Github-Delivery", "another")
		if again := must.Value(verify(header, []byte(c.body))); again != id || id == "" {
			t.Errorf("with headers that are not signed, the event %q became %q", id, again)
		}
		wantRefusal(t, verify, header, c.body+"\n", "does not match")
		wantRefusal(t, must.Value(verifier(c.webhook, "other")), header, c.body, "does not match")
		header.Set(c.webhook.Header, c.signature[:len(c.signature)-4])
		wantRefusal(t, verify, header, c.body, "needs the header")
	}
}

func TestSecretsThatCannotBeUsed(t *testing.T) {
	for _, c := range []struct{ header, secret, cause string }{
		{"", "", "HOOK_SECRET is not set"}, {"X-Signature", "", "HOOK_SECRET is not set"}, {"X-Signature", "\n", "HOOK_SECRET is not set"},
		{"", "whsec_", "at least 24 bytes"}, {"", "hunter2", "at least 24 bytes"},
	} {
		if _, err := verifier(machine.Webhook{Header: c.header}, c.secret); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%+v gives %v", c, err)
		}
	}
}
