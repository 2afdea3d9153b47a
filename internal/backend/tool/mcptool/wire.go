package mcptool

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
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
	// askedForInput is set if the server asked for input meanwhile, and was refused.
	askedForInput atomic.Bool
	reply         atomic.Pointer[message]
	// fail ends this request, and leaves the others on its connection alone.
	fail context.CancelCauseFunc
	// call is set before a call is sent, and not for a request of pawl's own.
	call Call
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
	// ctx ends with the session. answering counts the server's requests that are open.
	ctx       context.Context
	answering atomic.Int64

	mu      sync.Mutex
	waiting map[jsonrpc.ID]waiter
	log     capture.Tail
	// connection takes the answers to the server's requests, and questions cancels those that are open.
	connection mcp.Connection
	questions  map[jsonrpc.ID]context.CancelFunc
	// followed are the calls whose progress is passed on, by their tokens.
	followed map[string]*exchange
	// caller is that of the latest call that had one.
	caller *adapter.Caller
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
	w.caller = cmp.Or(x.call.Caller, w.caller)
	return true
}

func (w *wire) forget(x *exchange) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.waiting, func(_ jsonrpc.ID, other waiter) bool { return other.exchange == x })
	maps.DeleteFunc(w.followed, func(_ string, other *exchange) bool { return other == x })
	if w.openCaller() == nil { // The server has no more use for their answers.
		for _, cancel := range w.questions {
			cancel()
		}
	}
}

// receive takes note of a message, and returns what the SDK should see of it, if anything.
func (w *wire) receive(m *message) jsonrpc.Message {
	if m == nil {
		return nil
	}
	id, err := jsonrpc.MakeID(m.ID)
	switch {
	case err != nil:
		return nil
	case !id.IsValid():
		w.notified(m)
		return nil
	case m.Method != "":
		w.questioned(id, m)
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	x, ok := w.waiting[id]
	if !ok {
		return nil
	}
	delete(w.waiting, id)
	x.reply.Store(m)
	switch {
	case m.Error != nil:
		return &jsonrpc.Response{ID: id, Error: &jsonrpc.Error{Code: m.Error.Code, Message: m.Error.Message}}
	case x.method == "tools/call" || x.call.Method != "" || m.Result.Kind() != '{':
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
