package mcptool

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/pawl/pawl/internal/backend/tool/capture"
)

// exchange is what was seen of one request. It travels through the SDK in the
// request's context, and the transport fills it in.
type exchange struct {
	// sent is set once the server may have received the request.
	sent atomic.Bool
	// endOffset is how many bytes a program must read to have the whole request.
	endOffset atomic.Int64
	// status is the HTTP status of the response, unless that was 2xx.
	status atomic.Int64
	// askedForInput is set if the server asked for input meanwhile.
	askedForInput atomic.Bool
	reply         atomic.Pointer[message]
	// fail ends this request, and leaves the others on its connection alone.
	fail context.CancelCauseFunc
}

type exchangeKey struct{}

func exchangeIn(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	return x
}

// wire intercepts every message from a server. The SDK would round its numbers, replace
// its invalid text, or close the connection because of it.
type wire struct {
	// changes counts the reasons so far to read the catalog again.
	changes atomic.Int64

	mu      sync.Mutex
	waiting map[jsonrpc.ID]waiter
	log     capture.Tail
}

type waiter struct {
	*exchange
	method string
}

// expect arranges for the answer to outgoing to be stored in x. It reports whether an
// answer is due.
func (w *wire) expect(x *exchange, outgoing jsonrpc.Message) bool {
	request, ok := outgoing.(*jsonrpc.Request)
	if x == nil || !ok || !request.IsCall() {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting[request.ID] = waiter{x, request.Method}
	return true
}

func (w *wire) forget(x *exchange) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.waiting, func(_ jsonrpc.ID, other waiter) bool { return other.exchange == x })
}

// receive takes note of a message, and returns what the SDK should see of it, if anything.
func (w *wire) receive(m *message) jsonrpc.Message {
	if m == nil {
		return nil
	}
	if m.Method == "notifications/tools/list_changed" {
		// It is counted here and not in a handler, so that no later answer can overtake it.
		w.changes.Add(1)
	}
	id, err := jsonrpc.MakeID(m.ID)
	if err != nil || !id.IsValid() {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if m.Method != "" {
		if m.Method != "ping" {
			for _, x := range w.waiting {
				x.askedForInput.Store(true)
			}
		}
		return &jsonrpc.Request{ID: id, Method: m.Method, Params: []byte(m.Params)}
	}
	x, ok := w.waiting[id]
	if !ok {
		return nil
	}
	delete(w.waiting, id)
	x.reply.Store(m)
	switch {
	case m.Error != nil:
		return &jsonrpc.Response{ID: id, Error: &jsonrpc.Error{Code: m.Error.Code, Message: m.Error.Message}}
	case x.method == "tools/call" || m.Result.Kind() != '{':
		return &jsonrpc.Response{ID: id, Result: []byte("{}")}
	}
	return &jsonrpc.Response{ID: id, Result: []byte(m.Result)}
}

// Write keeps what a server says outside the protocol.
func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(p)
}

func (w *wire) tail() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.String()
}
