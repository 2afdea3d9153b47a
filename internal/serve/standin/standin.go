// Package standin is a toy ERP and payment service for the payables example. It keeps its books
// in memory, and behaves as such services do: tokens expire, lists come in pages, and a payment's
// idempotency key holds only for the same request.
package standin

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// The client that may get a token.
const ClientID, ClientSecret = "payables", "stand-in-secret"

// Order is a purchase order. Receipts are the worth of each delivery.
type Order struct {
	Vendor    string  `json:"vendor"`
	Requester string  `json:"requester"`
	Cents     int64   `json:"cents"`
	Receipts  []int64 `json:"-"`
}

// Reservation holds budget until it is released, or a payment names it.
type Reservation struct {
	ID     string `json:"id"`
	Order  string `json:"order"`
	Cents  int64  `json:"cents"`
	Status string `json:"status"`
}

// The statuses of a reservation.
const Open, Released, Paid = "open", "released", "paid"

// Payment is money that has left.
type Payment struct {
	ID          string `json:"id"`
	Vendor      string `json:"vendor"`
	Invoice     string `json:"invoice"`
	Reservation string `json:"reservation"`
	Cents       int64  `json:"cents"`
}

// Books is what the two services have done.
type Books struct {
	Reservations []Reservation `json:"reservations"`
	Payments     []Payment     `json:"payments"`
	// Conflicts counts the payments that were refused because another had their key.
	Conflicts int `json:"conflicts"`
}

// Services is an [http.Handler].
type Services struct {
	*http.ServeMux
	orders map[string]Order

	mu     sync.Mutex
	books  Books
	tokens map[string]bool
	// reserved and paid give the index of what an idempotency key has made.
	reserved, paid map[string]int
}

// SampleOrders are those that the example's invoices are for.
func SampleOrders() map[string]Order {
	return map[string]Order{
		"PO-1": {"acme", "rita", 420_00, []int64{200_00, 200_00, 20_00}},
		"PO-2": {"globex", "rita", 9_000_00, []int64{9_000_00}},
	}
}

// New gives services with empty books.
func New(orders map[string]Order) *Services {
	s := &Services{ServeMux: http.NewServeMux(), orders: orders, tokens: map[string]bool{}, reserved: map[string]int{}, paid: map[string]int{}}
	s.route("POST /oauth/token", s.token)
	s.route("GET /books", func(http.Header, *http.Request) (int, any) { return http.StatusOK, s.books })
	s.route("GET /orders/{id}", s.authorized(s.order))
	s.route("GET /orders/{id}/receipts", s.authorized(s.receipts))
	s.route("POST /reservations", s.authorized(s.reserve))
	s.route("DELETE /reservations/{id}", s.authorized(s.release))
	s.route("POST /payments", s.authorized(s.pay))
	return s
}

// ExpireTokens has every token that was given out refused from now on.
func (s *Services) ExpireTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.tokens)
}

type handler func(answer http.Header, r *http.Request) (status int, body any)

func (s *Services) route(pattern string, handle handler) {
	s.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		status, body := handle(w.Header(), r)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // The client may have gone.
	})
}

func refusal(status int, code string) (int, any) { return status, map[string]string{"error": code} }

func (s *Services) token(_ http.Header, r *http.Request) (int, any) {
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret {
		return refusal(http.StatusUnauthorized, "invalid_client")
	}
	token := rand.Text()
	s.tokens[token] = true
	return http.StatusOK, map[string]any{"access_token": token, "token_type": "Bearer", "expires_in": 3600}
}

func (s *Services) authorized(handle handler) handler {
	return func(answer http.Header, r *http.Request) (int, any) {
		if !s.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")] {
			return refusal(http.StatusUnauthorized, "invalid_token")
		}
		return handle(answer, r)
	}
}

func (s *Services) order(_ http.Header, r *http.Request) (int, any) {
	order, found := s.orders[r.PathValue("id")]
	if !found {
		return refusal(http.StatusNotFound, "no_such_order")
	}
	return http.StatusOK, order
}

func (s *Services) receipts(answer http.Header, r *http.Request) (int, any) {
	const pageSize = 2
	all, page := s.orders[r.PathValue("id")].Receipts, []map[string]int64{}
	from, _ := strconv.Atoi(r.FormValue("from")) // The first page has none.
	for i := max(from, 0); i < min(from+pageSize, len(all)); i++ {
		page = append(page, map[string]int64{"cents": all[i]})
	}
	if from+pageSize < len(all) {
		answer.Set("Link", fmt.Sprintf(`<?from=%d>; rel="next"`, from+pageSize))
	}
	return http.StatusOK, page
}

// reserve lets an order's invoices together take no more than was ordered and received.
func (s *Services) reserve(_ http.Header, r *http.Request) (int, any) {
	key := r.Header.Get("Idempotency-Key")
	if i, seen := s.reserved[key]; seen {
		return http.StatusOK, s.books.Reservations[i]
	}
	var made Reservation
	if json.NewDecoder(r.Body).Decode(&made) != nil || key == "" {
		return refusal(http.StatusBadRequest, "bad_request")
	}
	var received int64
	for _, cents := range s.orders[made.Order].Receipts {
		received += cents
	}
	left := min(s.orders[made.Order].Cents, received)
	for _, other := range s.books.Reservations {
		if other.Order == made.Order && other.Status != Released {
			left -= other.Cents
		}
	}
	if made.Cents > left {
		return refusal(http.StatusUnprocessableEntity, "over_budget")
	}
	made.ID, made.Status = fmt.Sprint("R-", len(s.books.Reservations)+1), Open
	s.reserved[key], s.books.Reservations = len(s.books.Reservations), append(s.books.Reservations, made)
	return http.StatusCreated, made
}

func (s *Services) reservation(id string) *Reservation {
	n, err := strconv.Atoi(strings.TrimPrefix(id, "R-"))
	if err != nil || n < 1 || n > len(s.books.Reservations) {
		return nil
	}
	return &s.books.Reservations[n-1]
}

func (s *Services) release(_ http.Header, r *http.Request) (int, any) {
	held := s.reservation(r.PathValue("id"))
	if held == nil || held.Status == Paid {
		return refusal(http.StatusUnprocessableEntity, "not_open")
	}
	held.Status = Released
	return http.StatusOK, held
}

func (s *Services) pay(_ http.Header, r *http.Request) (int, any) {
	cents, err := strconv.ParseInt(r.PostFormValue("cents"), 10, 64)
	made := Payment{Vendor: r.PostFormValue("vendor"), Invoice: r.PostFormValue("invoice"), Reservation: r.PostFormValue("metadata[reservation]"), Cents: cents}
	key, held := r.Header.Get("Idempotency-Key"), s.reservation(made.Reservation)
	if i, seen := s.paid[key]; seen {
		if made.ID = s.books.Payments[i].ID; made == s.books.Payments[i] {
			return http.StatusOK, made
		}
		s.books.Conflicts++
		return refusal(http.StatusBadRequest, "idempotency_error")
	} else if err != nil || key == "" || held == nil {
		return refusal(http.StatusBadRequest, "bad_request")
	}
	made.ID = fmt.Sprint("P-", len(s.books.Payments)+1)
	s.paid[key], s.books.Payments = len(s.books.Payments), append(s.books.Payments, made)
	if held.Status == Open {
		held.Status, held.Cents = Paid, cents
	}
	return http.StatusCreated, made
}
