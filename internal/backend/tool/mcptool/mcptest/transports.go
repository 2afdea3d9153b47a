package mcptest

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"
)

// LastWords is what a server writes to standard error as it dies.
const LastWords = "fatal: out of cheese"

const sessionHeader = "Mcp-Session-Id"

func (s Server) serveStdio() {
	var writing sync.Mutex
	refusals := make(chan json.RawMessage, 1)
	p := peer{
		send: func(message string) {
			writing.Lock()
			defer writing.Unlock()
			fmt.Println(message)
		},
		die: func() {
			fmt.Fprintln(os.Stderr, LastWords)
			exit(3)
		},
		errors: refusals,
	}
	p.send("a banner, which is no message")
	for input := bufio.NewReader(os.Stdin); ; {
		line, err := input.ReadBytes('\n')
		if err != nil {
			return
		}
		var r request
		switch {
		case json.Unmarshal(line, &r) != nil || r.ID == nil:
		case r.Method == "":
			refusals <- r.Error
		case strings.Contains(string(r.Params.Arguments), `"deaf"`):
			s.handle(context.Background(), r, p)
			time.Sleep(200 * time.Millisecond)
			exit(0)
		default:
			go s.handle(context.Background(), r, p)
		}
	}
}

// Handler serves streamable HTTP. Each handler knows only its own sessions, so a
// new one stands for a restart.
func (s Server) Handler() http.Handler {
	var sessions sync.Map
	return http.HandlerFunc(func(w http.ResponseWriter, from *http.Request) {
		var r request
		_ = json.NewDecoder(from.Body).Decode(&r)
		if r.Method == "initialize" {
			id := rand.Text()
			sessions.Store(id, true)
			w.Header().Set(sessionHeader, id)
		} else if _, ok := sessions.Load(from.Header.Get(sessionHeader)); !ok {
			http.Error(w, "no such session", http.StatusNotFound)
			return
		} else if from.Header.Get("Mcp-Protocol-Version") == "" {
			http.Error(w, "no version", http.StatusBadRequest)
			return
		}
		if r.ID == nil || r.Method == "" {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		s.handle(from.Context(), r, s.httpPeer(w))
	})
}

func (s Server) httpPeer(w http.ResponseWriter) peer {
	p := peer{die: func() { panic(http.ErrAbortHandler) }}
	if !s.Stream {
		w.Header().Set("Content-Type", "application/json")
		p.send = func(message string) {
			if !strings.HasPrefix(message, `{"jsonrpc"`) { // Only the answer has a place here.
				fmt.Fprint(w, message)
			}
		}
		return p
	}
	w.Header().Set("Content-Type", "text/event-stream")
	emit := func(text string) {
		fmt.Fprint(w, text, "\r\n\r\n")
		_ = http.NewResponseController(w).Flush()
	}
	emit(": a comment")
	p.send = func(message string) { emit("event: message\r\ndata: " + message) }
	return p
}
