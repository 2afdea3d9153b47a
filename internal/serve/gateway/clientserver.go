package gateway

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

// anyTool is the one tool that the SDK knows, and it is never called. The SDK would answer a
// name that it does not know with a protocol error, and the gate would never hear of it.
var anyTool = &mcp.Tool{Name: "any", InputSchema: json.RawMessage(`{"type":"object"}`)}

// clientServer is the MCP server of one client.
type clientServer struct {
	g      *Gateway
	server *mcp.Server
	// ctx ends when the client is no longer served.
	ctx context.Context
	end context.CancelFunc
	// conversation opens the client's conversation when it is first needed.
	conversation func() (*runner.Conversation, error)
	watching     sync.WaitGroup
	// answering is held for reading by each call, until its answer has been written.
	answering sync.RWMutex

	// send is the SDK's way of sending to the client, without its checks of the parameters.
	send mcp.MethodHandler
	// notices send the servers' notifications, in order.
	notices    chan func()
	noticeRate *rate.Limiter
	// logLevel is the text that the client last asked for.
	logLevel atomic.Value
	// owners has a map of [owner] for each list that has been joined, by its method.
	owners sync.Map
}

// newClientServer gives a server that must be closed. It ends by itself when its conversation
// fails, or has wound down after stop has ended.
func (g *Gateway) newClientServer(stop context.Context, sessionID string, open func() (*runner.Conversation, error)) *clientServer {
	f := &clientServer{g: g, notices: make(chan func(), maxQueuedNotices), noticeRate: rate.NewLimiter(noticesPerSecond, maxQueuedNotices)}
	f.ctx, f.end = context.WithCancel(context.WithoutCancel(stop))
	f.conversation = sync.OnceValues(func() (*runner.Conversation, error) {
		c, err := open()
		if err == nil {
			_, changed := c.Offers()
			f.watching.Go(func() { f.watch(stop, c, changed) })
			f.watching.Go(f.sendNotices)
		}
		return c, err
	})
	options := optionsFor(g.Machine)
	options.GetSessionID = func() string { return sessionID }
	f.server = mcp.NewServer(&mcp.Implementation{Name: "pawl", Title: g.Machine.Name, Version: g.Version}, options)
	f.server.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		f.send = next
		return next
	})
	f.server.AddTool(anyTool, nil)
	f.server.AddReceivingMiddleware(f.route)
	return f
}

// close gives up the calls that have not started. It lets answers out first, since
// the SDK writes nothing for a session that is closing.
func (f *clientServer) close() {
	f.end()
	f.answering.Lock()
	sessions := f.server.Sessions()
	f.answering.Unlock()
	for session := range sessions {
		_ = session.Close()
	}
	f.watching.Wait()
}

func (f *clientServer) watch(stop context.Context, c *runner.Conversation, changed <-chan struct{}) {
	defer f.end()
	for done, stopped := c.Done(), (<-chan struct{})(nil); ; {
		select {
		case <-changed:
			_, changed = c.Offers()
			f.server.AddTool(anyTool, nil) // Adding the tool again has the SDK announce a change.
		case <-done:
			if c.Close() != nil {
				return
			}
			done, stopped = nil, stop.Done() // A run that has ended still refuses calls.
		case <-stopped:
			return
		case <-f.ctx.Done():
			return
		}
	}
}

// route answers every request that concerns the machine. The SDK has the rest.
func (f *clientServer) route(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch method {
		case "tools/list":
			return f.answer(ctx, request, nil, (*exchange).listTools)
		case "tools/call":
			params := request.GetParams().(*mcp.CallToolParamsRaw)
			return f.answer(ctx, request, params.Meta, func(e *exchange) (*rawResult, error) { return e.callTool(params) })
		case machine.ListResources, machine.ListTemplates, machine.ReadResource, machine.Subscribe, machine.Unsubscribe,
			machine.ListPrompts, machine.GetPrompt, machine.Complete:
			args, meta := splitParams(request)
			return f.answer(ctx, request, meta, func(e *exchange) (*rawResult, error) { return e.pass(method, args) })
		case "logging/setLevel":
			f.logLevel.Store(string(request.GetParams().(*mcp.SetLoggingLevelParams).Level))
		case "initialize":
			return f.initialize(ctx, next, request)
		case "subscriptions/listen":
			if _, err := f.conversation(); err != nil {
				return nil, err
			}
		}
		return next(ctx, method, request)
	}
}

// initialize opens the conversation, and passes on the instructions of its servers.
func (f *clientServer) initialize(ctx context.Context, next mcp.MethodHandler, request mcp.Request) (mcp.Result, error) {
	c, err := f.conversation()
	if err != nil {
		return nil, err
	}
	result, err := next(ctx, "initialize", request)
	if err != nil {
		return nil, err
	}
	result.(*mcp.InitializeResult).Instructions = instructionsOf(c)
	// Until the client names a level, each server chooses what to log. The SDK would send nothing.
	_, err = next(ctx, "logging/setLevel", &mcp.ServerRequest[*mcp.SetLoggingLevelParams]{
		Session: request.GetSession().(*mcp.ServerSession), Params: &mcp.SetLoggingLevelParams{Level: "debug"},
	})
	return result, err
}
