package gateway

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/runner"
)

// listTools takes a tool's hints from the machine, and never from its server.
func (e *exchange) listTools() (*rawResult, error) {
	listed := []map[string]jsontext.Value{}
	offers, _ := e.run.Offers()
	for _, offer := range offers {
		t := e.run.Machine().Tools[offer.Name]
		if t.Kind == machine.ExternalTool || t.Method() != "" {
			continue
		}
		entry := newRawResult(cmp.Or(e.run.Listing(t.Name).Details, "{}"))
		entry.set("name", offer.Name)
		if offer.Description != "" {
			entry.set("description", offer.Description)
		}
		entry.set("inputSchema", jsontext.Value(schema.ForStrictClients(string(offer.Args))))
		entry.set("annotations", map[string]bool{"readOnlyHint": t.Effect == machine.Read, "idempotentHint": t.Effect != machine.Write})
		listed = append(listed, entry.members)
	}
	result := newRawResult("{}")
	result.set("tools", listed)
	return e.uncached(result), nil
}

func (e *exchange) callTool(params *mcp.CallToolParamsRaw) (*rawResult, error) {
	if t := e.run.Machine().Tools[params.Name]; t != nil && t.Method() != "" {
		return toolError(fmt.Sprintf("no tool %q is offered here", params.Name)), nil
	}
	args := string(params.Arguments)
	if args == "" || args == "null" {
		args = "{}"
	}
	answer, err := e.call(params.Name, args)
	if err != nil {
		return toolError(noAnswer(err)), nil
	}
	return resultOf(answer)
}

// instructionsOf joins what a run's servers say of how to use them.
func instructionsOf(c *runner.Conversation) string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(c.Machine().Tools)) {
		if text := c.Listing(name).Instructions; text != "" && !slices.Contains(all, text) {
			all = append(all, text)
		}
	}
	return strings.Join(all, "\n\n")
}
