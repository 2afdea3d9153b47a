//go:build unix

package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/serve/standin"
	"github.com/pawl/pawl/internal/testing/must"
)

const invoiceCount, vendorDaily, invoiceSecret = 200, 2_000_000, "the-mailroom's-secret"

// unreliable puts a real network's troubles before the stand-ins, and counts them.
type unreliable struct {
	*standin.Services
	mu     sync.Mutex
	random *rand.Rand
	faults map[string]int
}

func (u *unreliable) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	u.mu.Lock()
	fault := map[int]string{0: "429", 1: "expired token", 2: "500 after the effect", 3: "500 after the effect", 4: "500 after the effect"}[u.random.IntN(40)]
	if r.URL.Path == "/oauth/token" || r.URL.Path == "/books" {
		fault = ""
	}
	u.faults[fault+" "+r.Method+" "+r.URL.Path]++
	u.faults[fault]++
	u.mu.Unlock()
	switch fault {
	case "429":
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	case "500 after the effect":
		u.Services.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusInternalServerError)
	case "expired token":
		u.ExpireTokens()
		fallthrough
	default:
		u.Services.ServeHTTP(w, r)
	}
}

// invoiceReader is a scripted model. It answers with the JSON on the second line of the PDF that it is sent.
func invoiceReader(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	match := regexp.MustCompile(`application/pdf;base64,([^"]+)`).FindSubmatch(body)
	if match == nil {
		return // Its server was killed in mid-request.
	}
	pdf, _ := base64.StdEncoding.DecodeString(string(match[1]))
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": %q}}], "usage": {"prompt_tokens": 9, "completion_tokens": 9}}`,
		strings.Split(string(pdf), "\n")[1])
}

func (s *runningServer) sendInvoice(n int, order standin.Order, scan string) {
	s.t.Helper()
	pdf := fmt.Sprintf(`%%PDF-1.4`+"\n"+`{"vendor": %q, "number": "INV-%d", "order": "PO-%[2]d", "cents": %d, "due": "2020-01-01"}`+"\n%s", order.Vendor, n, order.Cents, scan)
	body := fmt.Sprintf(`{"pdf": %q}`, base64.StdEncoding.EncodeToString([]byte(pdf)))
	mac := hmac.New(sha256.New, []byte(invoiceSecret))
	mac.Write([]byte(body))
	r := must.Value(http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.URL+"/api/v1/machines/payables/triggers/invoice", strings.NewReader(body)))
	r.Header.Set("X-Signature", hex.EncodeToString(mac.Sum(nil)))
	answer := must.Value(s.client.Do(r))
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		s.t.Fatalf("the invoice %d got %s: %s", n, answer.Status, must.Value(io.ReadAll(answer.Body)))
	}
}

// actAsPeople answers all that waits, and reports how many runs have yet to end.
func (s *runningServer) actAsPeople(token, erp string, random *rand.Rand, done map[string]int) (open int) {
	for _, id := range s.ids(token, "status=waiting&limit=500") {
		var run struct {
			Waiting []struct {
				ID, Kind string
				Attempt  int
				Args     map[string]any
			}
		}
		must.NoError(s.t, json.Unmarshal([]byte(s.call(200, token, "GET /runs/"+id, "")), &run))
		for _, w := range run.Waiting {
			what, route, body := "", "", map[string]any{"id": w.ID}
			switch chance := random.IntN(10); {
			case w.Kind == "limit", w.Kind == "approval" && chance < 2, w.Kind == "timer" && chance < 1 && done["cancelled at timer"] < 20:
				what, route, body = "cancelled at "+w.Kind, "cancel", map[string]any{}
			case w.Kind == "approval" && chance < 4:
				what, route = "rejected", "reject"
			case w.Kind == "approval" && chance < 7:
				w.Args["cents"] = w.Args["cents"].(float64) - 1
				what, route, body["args"] = "corrected", "approve", w.Args
			case w.Kind == "approval":
				what, route = "approved", "approve"
			case w.Kind == "unknown":
				what, route, body = "settled", "resolve", lookUp(readBooks(s.t, erp), w.ID, w.Args)
			case w.Kind == "undo":
				what, route, body["outcome"] = "undone again", "resolve", "failed"
			default:
				continue
			}
			// The run may have moved on meanwhile.
			if _, err := s.try(200, token, "POST /runs/"+id+"/"+route, string(must.Value(json.Marshal(body)))); err == nil {
				done[what]++
			}
		}
	}
	return len(s.ids(token, "status=running&limit=500")) + len(s.ids(token, "status=waiting&limit=500"))
}

func TestPayablesHoldsUnderEveryTrouble(t *testing.T) {
	p, random, orders := newProject(t), rand.New(rand.NewPCG(24, 1)), map[string]standin.Order{}
	for n := range invoiceCount {
		cents := int64(1000 + random.IntN(100_000) + 500_000*(n%4/3))
		orders[fmt.Sprint("PO-", n)] = standin.Order{Vendor: fmt.Sprint("vendor", n%9), Requester: "rita", Cents: 2 * cents, Receipts: []int64{1, 1, cents}}
	}
	services := &unreliable{Services: standin.New(orders), random: rand.New(rand.NewPCG(24, 2)), faults: map[string]int{}}
	erp, model := httptest.NewServer(services), httptest.NewServer(http.HandlerFunc(invoiceReader))
	defer erp.Close()
	defer model.Close()
	p.env = []string{
		"ERP_URL=" + erp.URL, "PAYMENTS_URL=" + erp.URL, "CLIENT_ID=" + standin.ClientID, "CLIENT_SECRET=" + standin.ClientSecret,
		"INVOICE_SECRET=" + invoiceSecret, "OPENAI_BASE_URL=" + model.URL, "OPENAI_API_KEY=none-is-needed",
	}
	p.pawl(0, "init", "payables", ".")
	token, done := p.token("fay", "admin,finance"), map[string]int{}
	s := p.serve("machine.yaml", "--model", "openai/scripted")
	for n := range invoiceCount {
		order := orders[fmt.Sprint("PO-", n)]
		order.Cents /= 2 // The order has room for a duplicate, so only pawl can stop one.
		s.sendInvoice(n, order, "a scan")
		if n%5 == 0 {
			s.sendInvoice(n, order, "a scan")
			s.sendInvoice(n, order, "another scan")
		}
		if n%40 == 39 {
			s.actAsPeople(token, erp.URL, random, done)
			must.NoError(t, s.Process.Kill())
			s.wait()
			s = p.serve("machine.yaml", "--model", "openai/scripted")
		}
	}
	for deadline := time.Now().Add(waitLimit); s.actAsPeople(token, erp.URL, random, done) > 0; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("some runs never end:\n%s", &p.pawl(0, "runs", "--status", "waiting").stdout)
		}
	}

	books, paid, byVendor := readBooks(t, erp.URL), map[string]bool{}, map[string]int64{}
	for _, payment := range books.Payments {
		byVendor[payment.Vendor] += payment.Cents
		if paid[payment.Invoice] || byVendor[payment.Vendor] > vendorDaily {
			t.Errorf("%+v repeats a payment, or passes its vendor's limit", payment)
		}
		paid[payment.Invoice] = true
	}
	statuses := map[string]int{}
	for _, reservation := range books.Reservations {
		statuses[reservation.Status]++
	}
	succeeded, all := s.ids(token, "status=succeeded&limit=500"), s.ids(token, "limit=500")
	if books.Conflicts > 0 || statuses[standin.Open] > 0 || statuses[standin.Paid] != len(paid) || len(succeeded) != len(paid) || len(all) != invoiceCount*6/5 {
		t.Errorf("%d of %d runs made %d payments, with %d conflicts and the reservations %v", len(succeeded), len(all), len(paid), books.Conflicts, statuses)
	}
	for _, id := range all {
		if verdict := s.call(200, token, "GET /runs/"+id+"/replay", ""); !strings.Contains(verdict, `"complete":true,"rederived":true`) {
			t.Errorf("the run %s does not verify: %s", id, verdict)
		}
	}
	t.Logf("%d paid; reservations %v; people %v", len(paid), statuses, done)
	for _, n := range []int{
		done["corrected"], done["cancelled at approval"], done["cancelled at limit"], statuses[standin.Released],
		services.faults["429"], services.faults["expired token"], services.faults["500 after the effect POST /payments"],
	} {
		if n == 0 || len(paid) < invoiceCount/3 {
			t.Fatalf("the test met too few troubles, or paid too little: %v", services.faults)
		}
	}
}

func readBooks(t testing.TB, address string) (books standin.Books) {
	answer := must.Value(http.DefaultClient.Do(must.Value(http.NewRequestWithContext(t.Context(), http.MethodGet, address+"/books", nil))))
	defer answer.Body.Close()
	must.NoError(t, json.NewDecoder(answer.Body).Decode(&books))
	return books
}

// lookUp is what a person says of an unknown call, having read the books.
func lookUp(books standin.Books, id string, args map[string]any) map[string]any {
	for _, payment := range books.Payments {
		if payment.Invoice == args["invoice"] {
			return map[string]any{"id": id, "outcome": "succeeded", "result": payment}
		}
	}
	for _, held := range books.Reservations {
		if held.Order == args["order"] && held.Status == standin.Open || held.ID == args["id"] && held.Status == standin.Released {
			return map[string]any{"id": id, "outcome": "succeeded", "result": held}
		}
	}
	return map[string]any{"id": id, "outcome": "failed"}
}
