package gateway

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

// exchange is one request of a client's, which is answered by way of the gate.
type exchange struct {
	*clientServer
	// ctx ends when the answer could reach nobody.
	ctx           context.Context
	run           *runner.Conversation
	session       *mcp.ServerSession
	entitled      func() error
	progress      *progress
	progressToken any
	// forwarded is set once a server's notification has been queued for it.
	forwarded atomic.Bool
}

// answer gives the result of a request that has this _meta.
func (f *clientServer) answer(ctx context.Context, request mcp.Request, meta mcp.Meta, work func(*exchange) (*rawResult, error)) (mcp.Result, error) {
	c, err := f.conversation()
	if err != nil {
		return nil, err
	}
	f.answering.RLock()
	context.AfterFunc(ctx, f.answering.RUnlock) // The SDK ends ctx once it has written the answer.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.ctx, cancel)()
	e := &exchange{clientServer: f, ctx: ctx, run: c, session: request.GetSession().(*mcp.ServerSession)}
	if from := callerOf(request.GetExtra()); from != nil {
		// The SDK lets a call outlive its HTTP request, though its answer could reach nobody.
		defer context.AfterFunc(from.request, cancel)()
		e.entitled = from.entitled
	}
	if level, ok := meta[mcp.MetaKeyLogLevel].(string); ok {
		f.logLevel.Store(level)
	}
	e.progressToken = meta["progressToken"]
	e.progress = startProgress(ctx, e.session, e.progressToken)
	defer e.progress.stop()
	defer e.flush()
	result, err := work(e)
	if failure, _ := errors.AsType[*jsonrpc.Error](err); failure != nil && failure.Code == jsonrpc.CodeMethodNotFound {
		return nil, keptMessage{failure}
	} else if err != nil {
		return nil, err
	}
	if e.stateless() {
		result.set("resultType", "complete")
	}
	return result, nil
}

// keptMessage is an error whose message the SDK would replace, if it saw the code too soon.
type keptMessage struct{ failure *jsonrpc.Error }

func (k keptMessage) Error() string      { return k.failure.Message }
func (k keptMessage) As(target any) bool { return errors.As(k.failure, target) }

// stateless reports whether the client speaks a version of the protocol without sessions.
func (e *exchange) stateless() bool {
	return e.session.InitializeParams().ProtocolVersion >= firstStateless
}

// uncached tells a client that would keep a result to ask again each time.
func (e *exchange) uncached(result *rawResult) *rawResult {
	if e.stateless() {
		result.set("ttlMs", 0)
		result.set("cacheScope", "private")
	}
	return result
}

// offered lists the tools on offer that stand for a method or, given "", the ordinary ones.
func (e *exchange) offered(method string) (tools []*machine.Tool) {
	offers, _ := e.run.Offers()
	for _, offer := range offers {
		if t := e.run.Machine().Tools[offer.Name]; t.Method() == method {
			tools = append(tools, t)
		}
	}
	return tools
}

// call puts a call of the client's to the gate, and waits until it is over.
func (e *exchange) call(name, args string) (core.Answer, error) {
	t := e.run.Machine().Tools[name]
	caller := &adapter.Caller{
		ProgressToken: e.progressToken,
		Args:          args,
		Notify:        func(method, params string) { e.forward(t, method, params) },
		Ask:           func(ctx context.Context, method, params string) (string, error) { return e.ask(ctx, t, method, params) },
	}
	caller.LogLevel, _ = e.logLevel.Load().(string)
	return e.propose(e.ctx, runner.Request{Tool: name, Args: args, Caller: caller})
}

// propose tells the client and the operator of a call that needs a person.
func (e *exchange) propose(ctx context.Context, r runner.Request) (core.Answer, error) {
	var asked, held string
	r.Entitled = e.entitled
	r.Waiting = func(a core.Answer) {
		if a.Stage == core.StageApproval && a.Request != asked {
			asked = a.Request
			e.g.Watcher.Held(e.run.ID(), r.Tool, a)
			e.progress.say(fmt.Sprintf("waiting for a person to approve the request %s of the run %s", a.Request, e.run.ID()))
		} else if a.Held != "" && a.Held != held {
			held = a.Held
			e.g.Watcher.Held(e.run.ID(), r.Tool, a)
			e.progress.say("waiting: " + a.Held)
		} else if a.Stage == core.StageRunning && a.Held == "" {
			if asked != "" {
				e.progress.say("approved, and running")
			}
			e.progress.started()
		}
	}
	answer, err := e.run.Call(ctx, r)
	if err == nil && answer.Stage == core.StageUnknown {
		e.g.Watcher.Held(e.run.ID(), r.Tool, answer)
	}
	return answer, err
}
