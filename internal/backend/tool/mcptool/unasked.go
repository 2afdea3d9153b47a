package mcptool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/backend/tool/httptool"
	"github.com/pawl/pawl/internal/data/value"
)

// This file has what a server sends unasked. It goes to the caller of a call that is open.
// With no such caller, a request is refused at once.

const (
	// maxAnswering is how many of a server's requests may be open. More are ignored.
	maxAnswering = 256
	// streamWait is how long a new session waits for its stream of such messages to open.
	streamWait = 250 * time.Millisecond
	// reopenAfter is the pause before a stream that has ended is opened again.
	reopenAfter = time.Second
)

func (w *wire) answerOn(connection mcp.Connection) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.connection = connection
}

// openCaller gives the caller of an open call, preferring the latest. It needs the lock.
func (w *wire) openCaller() (caller *adapter.Caller) {
	for _, x := range w.waiting {
		if caller == nil || x.call.Caller == w.caller {
			caller = x.call.Caller
		}
	}
	return caller
}

// followProgress gives the progress token for a call: its caller's own, unless another caller
// has chosen the same.
func (w *wire) followProgress(x *exchange) (token any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	token = x.call.Caller.ProgressToken
	if w.followed[tokenText(token)] != nil {
		token = x.call.ID
	}
	w.followed[tokenText(token)] = x
	return token
}

func tokenText(token any) string {
	data, _ := json.Marshal(token) // It was read from JSON.
	return gjson.ParseBytes(data).String()
}

func (w *wire) notified(m *message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	to := cmp.Or(w.openCaller(), w.caller)
	switch m.Method {
	case "notifications/tools/list_changed":
		// It is counted here and not in a handler, so that no later answer can overtake it.
		w.changes.Add(1)
		return
	case "notifications/cancelled":
		if id, _ := jsonrpc.MakeID(gjson.GetBytes(m.Params, "requestId").Value()); w.questions[id] != nil {
			w.questions[id]()
		}
		return
	case "notifications/progress":
		to = nil
		if x := w.followed[gjson.GetBytes(m.Params, "progressToken").String()]; x != nil {
			to = x.call.Caller
		}
	}
	if to != nil && m.unfit == "" {
		to.Notify(m.Method, string(value.Mend(m.Params)))
	}
}

// questioned answers a server's request, in a goroutine that ends with the session.
func (w *wire) questioned(id jsonrpc.ID, m *message) {
	if w.answering.Add(1) > maxAnswering {
		w.answering.Add(-1)
		return
	}
	ctx, cancel := context.WithCancel(w.ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	caller, connection := w.openCaller(), w.connection
	w.questions[id] = cancel
	go func() {
		defer w.answering.Add(-1)
		defer cancel()
		answer, err := answerQuestion(ctx, m, caller)
		response := &jsonrpc.Response{ID: id, Result: []byte(answer)}
		w.mu.Lock()
		delete(w.questions, id)
		if err != nil {
			response = &jsonrpc.Response{ID: id, Error: err}
			for _, x := range w.waiting {
				x.askedForInput.Store(true)
			}
		}
		w.mu.Unlock()
		_ = connection.Write(w.ctx, response) // A server that has gone ends its calls anyway.
	}()
}

func answerQuestion(ctx context.Context, m *message, caller *adapter.Caller) (string, error) {
	switch {
	case m.Method == "ping":
		return "{}", nil
	case caller == nil:
		return "", &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "pawl has no client to pass this request to"}
	case m.unfit != "":
		return "", errors.New("the request is too large, or is not valid JSON")
	}
	return caller.Ask(ctx, m.Method, string(value.Mend(m.Params)))
}

// listen keeps open the stream on which a server sends what belongs to no request. Some servers
// send all their requests there, and would wait for an answer until their time is up. The
// function that it returns closes the stream.
func (e *endpoint) listen(ctx context.Context, sdk *mcp.ClientSession) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	opened := make(chan struct{})
	var listening sync.WaitGroup
	listening.Go(func() {
		for noteOpened := sync.OnceFunc(func() { close(opened) }); e.readStream(ctx, sdk, noteOpened); {
			select {
			case <-time.After(reopenAfter):
			case <-ctx.Done():
			}
		}
	})
	select {
	case <-opened:
	case <-time.After(streamWait):
	}
	return func() {
		cancel()
		listening.Wait()
	}
}

// readStream reports whether the server had a stream to give.
func (e *endpoint) readStream(ctx context.Context, sdk *mcp.ClientSession, opened func()) bool {
	request := &http.Request{Method: http.MethodGet, URL: e.url, Header: http.Header{
		"Accept": {"text/event-stream"}, "Mcp-Session-Id": {sdk.ID()}, "Mcp-Protocol-Version": {sdk.InitializeResult().ProtocolVersion},
	}}
	response, err := httptool.Transport.RoundTrip(e.withHeader(request.WithContext(ctx)))
	opened()
	if err != nil {
		return false
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || !isEventStream(response) {
		return false
	}
	_, _ = io.Copy(io.Discard, newEvents(response.Body, e.wire))
	return true
}
