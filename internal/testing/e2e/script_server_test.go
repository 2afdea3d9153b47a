package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
)

// reply is a line of a server's file.
type reply struct {
	Status int
	Header map[string]string
	Body   json.RawMessage
	// Says and Stop, in place of Body, make a reply of Anthropic's.
	Says json.RawMessage
	Stop string
	// Hang gives no answer, until the client goes away.
	Hang bool
}

// server gives its replies in order, and the last from then on. It adds each
// request to its log as {method, url, header, body}.
type server struct {
	mu      sync.Mutex
	replies []reply
	log     *os.File
}

// serve starts a server on loopback that logs to requests.jsonl, and puts its URL
// in a variable.
func serve(ts *testscript.TestScript, args []string) {
	s := &server{}
	for line := range strings.Lines(ts.ReadFile(args[1])) {
		s.replies = append(s.replies, reply{})
		ts.Check(json.Unmarshal([]byte(line), &s.replies[len(s.replies)-1]))
	}
	var err error
	s.log, err = os.Create(ts.MkAbs("requests.jsonl"))
	ts.Check(err)
	listening := httptest.NewServer(s)
	ts.Defer(func() {
		listening.CloseClientConnections()
		listening.Close()
		_ = s.log.Close()
	})
	ts.Setenv(args[0], listening.URL)
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	next, err := s.take(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusTeapot)
		return
	} else if next.Hang {
		<-r.Context().Done()
		return
	}
	var body any = next.Body
	if next.Says != nil {
		body = map[string]any{
			"type": "message", "role": "assistant", "stop_reason": cmp.Or(next.Stop, "end_turn"),
			"content": []any{map[string]any{"type": "text", "text": next.Says}},
			"usage":   map[string]int{"input_tokens": 100, "output_tokens": 10},
		}
	}
	w.Header().Set("Content-Type", "application/json")
	for name, text := range next.Header {
		w.Header().Set(name, text)
	}
	w.WriteHeader(cmp.Or(next.Status, http.StatusOK))
	_ = json.NewEncoder(w).Encode(body) // The client may have been killed.
}

func (s *server) take(r *http.Request) (reply, error) {
	body, err := io.ReadAll(r.Body)
	entry := map[string]any{"method": r.Method, "url": r.RequestURI, "header": r.Header, "body": string(body)}
	if json.Valid(body) {
		entry["body"] = json.RawMessage(body)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.replies[0]
	if len(s.replies) > 1 {
		s.replies = s.replies[1:]
	}
	return next, errors.Join(err, json.NewEncoder(s.log).Encode(entry))
}
