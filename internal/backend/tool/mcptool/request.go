package mcptool

import (
	"context"
	"encoding/json"
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/lang/machine"
)

// send makes a call's request. Its answer goes to the exchange in ctx.
func (s *session) send(ctx context.Context, call Call) error {
	x := exchangeIn(ctx)
	x.call = call
	meta := mcp.Meta{CallIDKey: call.ID}
	if call.Caller != nil && call.Caller.ProgressToken != nil {
		meta["progressToken"] = s.wire.followProgress(x)
	}
	switch call.Method {
	case "":
		_, err := s.sdk.CallTool(ctx, &mcp.CallToolParams{Meta: meta, Name: call.Tool, Arguments: json.RawMessage(call.Args)})
		return err
	case machine.ListResources:
		return sendParams(ctx, call, meta, ignoringResult(s.sdk.ListResources))
	case machine.ListTemplates:
		return sendParams(ctx, call, meta, ignoringResult(s.sdk.ListResourceTemplates))
	case machine.ReadResource:
		return sendParams(ctx, call, meta, ignoringResult(s.sdk.ReadResource))
	case machine.Subscribe:
		return sendParams(ctx, call, meta, s.sdk.Subscribe)
	case machine.Unsubscribe:
		return sendParams(ctx, call, meta, s.sdk.Unsubscribe)
	case machine.ListPrompts:
		return sendParams(ctx, call, meta, ignoringResult(s.sdk.ListPrompts))
	case machine.GetPrompt:
		return sendParams(ctx, call, meta, ignoringResult(s.sdk.GetPrompt))
	case machine.Complete:
		return sendParams(ctx, call, meta, ignoringResult(s.sdk.Complete))
	}
	return fmt.Errorf("no server takes the request %s", call.Method)
}

// sendParams reads a call's arguments as the parameters of a request.
func sendParams[P mcp.Params](ctx context.Context, call Call, meta mcp.Meta, send func(context.Context, P) error) error {
	var params P
	if jsonv2.Unmarshal(call.Args, &params) != nil {
		return fmt.Errorf("the arguments are not the parameters of %s", call.Method)
	}
	params.SetMeta(meta)
	return send(ctx, params)
}

func ignoringResult[P, R any](send func(context.Context, P) (R, error)) func(context.Context, P) error {
	return func(ctx context.Context, params P) error {
		_, err := send(ctx, params)
		return err
	}
}

// setLogLevel passes on the level that a caller has asked for. A server may ignore it.
func (s *session) setLogLevel(ctx context.Context, from *adapter.Caller) {
	if from == nil || from.LogLevel == "" || s.capabilities().Logging == nil || s.logLevel.Swap(from.LogLevel) == from.LogLevel {
		return
	}
	_, _ = s.exchange(ctx, func(ctx context.Context) error {
		return s.sdk.SetLoggingLevel(ctx, &mcp.SetLoggingLevelParams{Level: mcp.LoggingLevel(from.LogLevel)})
	})
}
