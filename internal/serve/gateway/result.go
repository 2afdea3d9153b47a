package gateway

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
)

// describe takes its hints from the machine, and never from a tool's server.
func describe(t *machine.Tool, offer model.Tool) *mcp.Tool {
	return &mcp.Tool{
		Name: offer.Name, Description: offer.Description, InputSchema: json.RawMessage(offer.Args),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: t.Effect == machine.Read, IdempotentHint: t.Effect != machine.Write},
	}
}

func toolError(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// internalError keeps what went wrong with the host from the agent.
func internalError(err error) *mcp.CallToolResult {
	if _, bad := errors.AsType[*core.BadInput](err); bad {
		return toolError("the call was not made: " + err.Error())
	}
	return toolError("the gateway stopped serving this call before it had an answer; if it had started, it may have taken effect")
}

// resultOf gives a result as the journal holds it. t is nil for a tool that the machine lacks.
func resultOf(t *machine.Tool, a core.Answer) *mcp.CallToolResult {
	switch {
	case a.Stage == core.StageUnknown:
		return toolError(a.Told + "\nIts outcome is unknown, and a person must settle it. Until then no call is taken. Do not repeat it.")
	case a.Outcome != machine.Succeeded:
		return toolError(a.Told)
	case a.Result == nil:
		return &mcp.CallToolResult{}
	}
	if list, ok := a.Result.([]any); ok && t.Kind == machine.MCPTool {
		if content := blocks(list); content != nil {
			return &mcp.CallToolResult{Content: content}
		}
	}
	text := value.Text(a.Result)
	result := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
	if _, ok := a.Result.(map[string]any); ok { // Older clients refuse any other type.
		result.StructuredContent = json.RawMessage(text)
	}
	return result
}

// blockKeys are the types of block, each with a key that it must have.
var blockKeys = map[string]string{"text": "text", "image": "data", "audio": "data", "resource": "resource", "resource_link": "uri"}

// blocks gives back a server's content, which is recorded as a list when some of it is
// not text. It gives nil for any other list.
func blocks(list []any) (content []mcp.Content) {
	for _, element := range list {
		block, _ := element.(map[string]any)
		kind, _ := block["type"].(string)
		if key, known := blockKeys[kind]; !known || block[key] == nil {
			return nil
		}
		content = append(content, rawBlock{kind: kind, json: value.Canonical(block)})
	}
	if !slices.ContainsFunc(content, func(c mcp.Content) bool { return c.(rawBlock).kind != "text" }) {
		return nil
	}
	return content
}

// rawBlock passes through the SDK undecoded, so it loses no key and no digit.
type rawBlock struct {
	mcp.Content
	kind string
	json []byte
}

func (b rawBlock) MarshalJSON() ([]byte, error) { return b.json, nil }
