package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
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
}

// newClientServer gives a server that must be closed. It ends by itself when its conversation
// fails, or has wound down after stop has ended.
func (g *Gateway) newClientServer(stop context.Context, sessionID string, open func() (*runner.Conversation, error)) *clientServer {
	f := &clientServer{g: g}
	f.ctx, f.end = context.WithCancel(context.WithoutCancel(stop))
	f.conversation = sync.OnceValues(func() (*runner.Conversation, error) {
		c, err := open()
		if err == nil {
			_, changed := c.Offers()
			f.watching.Go(func() { f.watch(stop, c, changed) })
		}
		return c, err
	})
	f.server = mcp.NewServer(&mcp.Implementation{Name: "pawl", Title: g.Machine.Name, Version: g.Version}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
		GetSessionID: func() string { return sessionID },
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

func (f *clientServer) route(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch method {
		case "tools/list":
			return f.list()
		case "tools/call":
			result, err := f.call(ctx, request.(*mcp.CallToolRequest))
			if err != nil {
				return nil, err
			}
			if hello := request.(*mcp.CallToolRequest).Session.InitializeParams(); hello.ProtocolVersion >= firstStateless {
				result.set("resultType", "complete")
			}
			return result, nil
		case "initialize", "subscriptions/listen":
			if _, err := f.conversation(); err != nil {
				return nil, err
			}
		}
		return next(ctx, method, request)
	}
}

func (f *clientServer) list() (mcp.Result, error) {
	c, err := f.conversation()
	if err != nil {
		return nil, err
	}
	list := &mcp.ListToolsResult{Tools: []*mcp.Tool{}, Cacheable: mcp.Cacheable{CacheScope: "private"}}
	offers, _ := c.Offers()
	for _, offer := range offers {
		if t := c.Machine().Tools[offer.Name]; t.Kind != machine.ExternalTool {
			list.Tools = append(list.Tools, describe(t, offer))
		}
	}
	return list, nil
}

func (f *clientServer) call(ctx context.Context, request *mcp.CallToolRequest) (*rawResult, error) {
	c, err := f.conversation()
	if err != nil {
		return nil, err
	}
	f.answering.RLock()
	context.AfterFunc(ctx, f.answering.RUnlock) // The SDK ends ctx once it has written the answer.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.ctx, cancel)()
	r := runner.Request{Tool: request.Params.Name, Args: string(request.Params.Arguments)}
	if r.Args == "" || r.Args == "null" {
		r.Args = "{}"
	}
	if from := callerOf(request.Extra); from != nil {
		// The SDK lets a call outlive its HTTP request, though its answer could reach nobody.
		defer context.AfterFunc(from.request, cancel)()
		r.Entitled = from.entitled
	}
	progress := startProgress(ctx, request)
	defer progress.stop()
	var asked, held string
	r.Waiting = func(a core.Answer) {
		if a.Stage == core.StageApproval && a.Request != asked {
			asked = a.Request
			f.g.Watcher.Held(c.ID(), r.Tool, a)
			progress.say(fmt.Sprintf("waiting for a person to approve the request %s of the run %s", a.Request, c.ID()))
		} else if a.Held != "" && a.Held != held {
			held = a.Held
			f.g.Watcher.Held(c.ID(), r.Tool, a)
			progress.say("waiting: " + a.Held)
		} else if a.Stage == core.StageRunning && asked != "" {
			asked = ""
			progress.say("approved, and running")
		}
	}
	answer, err := c.Call(ctx, r)
	if err != nil {
		return toolError(noAnswer(err)), nil
	} else if answer.Stage == core.StageUnknown {
		f.g.Watcher.Held(c.ID(), r.Tool, answer)
	}
	return resultOf(answer)
}

// describe takes its hints from the machine, and never from a tool's server.
func describe(t *machine.Tool, offer model.Tool) *mcp.Tool {
	return &mcp.Tool{
		Name: offer.Name, Description: offer.Description, InputSchema: json.RawMessage(offer.Args),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: t.Effect == machine.Read, IdempotentHint: t.Effect != machine.Write},
	}
}
