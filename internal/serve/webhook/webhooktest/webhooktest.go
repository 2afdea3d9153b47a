// Package webhooktest is a webhook's receiver on loopback, for tests.
package webhooktest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/runner/notice"
	"github.com/pawl/pawl/internal/testing/must"
)

const key = "a key that only the tests ever use"

// Secret is what a receiver expects requests to be signed with.
var Secret = "whsec_" + base64.StdEncoding.EncodeToString([]byte(key))

// Delivery is one request.
type Delivery struct {
	notice.Notice
	ID, Body string
}

// Receiver fails its test on a request that is not properly signed.
type Receiver struct {
	*httptest.Server
	t   testing.TB
	mu  sync.Mutex
	got []Delivery
}

// New starts a receiver, which ends with the test. A nil answer accepts everything.
func New(t testing.TB, answer http.HandlerFunc) *Receiver {
	r := &Receiver{t: t}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		d := Delivery{ID: request.Header.Get("webhook-id"), Body: string(body)}
		mac := hmac.New(sha256.New, []byte(key))
		fmt.Fprintf(mac, "%s.%s.%s", d.ID, request.Header.Get("webhook-timestamp"), body)
		signed := slices.Contains(strings.Fields(request.Header.Get("webhook-signature")), "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
		if err := value.Unmarshal(body, &d.Notice); err != nil || !signed {
			t.Errorf("a request is not a signed notice: %v\n%v\n%s", err, request.Header, body)
		}
		r.mu.Lock()
		r.got = append(r.got, d)
		r.mu.Unlock()
		if answer != nil {
			answer(w, request)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

// Await gives all the requests so far, once there are at least n.
func (r *Receiver) Await(n int) []Delivery {
	r.t.Helper()
	var got []Delivery
	came := must.Poll(func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		got = slices.Clone(r.got)
		return len(got) >= n
	})
	if !came {
		r.t.Fatalf("%d requests came, not %d: %v", len(got), n, got)
	}
	return got
}
