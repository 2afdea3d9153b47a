package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/backend/tool/capture"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
)

// A server's request for sampling or elicitation is a call like any other, of the tool that
// stands for it, and the client performs it. So the client's answer is only that call's
// result: it is no approval, and no signal.

// ask is [adapter.Caller.Ask] during a call of outer.
func (e *exchange) ask(ctx context.Context, outer *machine.Tool, method, params string) (string, error) {
	t := outer.MCP.Methods[method]
	if t == nil || !t.AsksClient() {
		return "", notPassed(method)
	}
	able := e.session.InitializeParams().Capabilities
	if e.stateless() || able == nil || method == machine.Sample && able.Sampling == nil || method == machine.Elicit && able.Elicitation == nil {
		return "", &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "the client does not support " + method}
	}
	// Over HTTP, the outer call's context names the stream that reaches the client.
	asking, cancel := context.WithCancel(e.ctx)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	caller := &adapter.Caller{Args: params, Answer: func(attempt context.Context, params []byte) tool.Result {
		sending, stop := context.WithCancel(asking)
		defer stop()
		defer context.AfterFunc(attempt, stop)()
		answer, err := e.sendRaw(sending, method, params)
		return clientResult(attempt, answer, err)
	}}
	return passedResult(e.propose(asking, runner.Request{Tool: t.Name, Args: params, Caller: caller}))
}

// clientResult is what a client's answer comes to.
func clientResult(attempt context.Context, answer any, err error) tool.Result {
	if form, _ := answer.(*mcp.ElicitResult); form != nil && slices.ContainsFunc(slices.Collect(maps.Values(form.Content)), mayBeRounded) {
		return capture.Refused(errors.New("the answer has a number of 2^53 or more, which can't be passed on exactly"))
	}
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	if refused {
		answer = refusal
	} else if err != nil {
		return capture.Interrupted(attempt, err)
	}
	data, err := json.Marshal(answer)
	if err != nil {
		return capture.Interrupted(attempt, err)
	}
	result := tool.Result{End: tool.Answered, IsError: refused, Raw: &tool.Raw{Text: string(data)}}
	if refused {
		result.Raw = &tool.Raw{MCPError: string(data)}
	}
	result.Value = result.Raw.Value()
	return result
}

// mayBeRounded takes a value that the SDK has decoded.
func mayBeRounded(v any) bool {
	number, _ := v.(float64)
	return math.Abs(number) >= 1<<53
}
