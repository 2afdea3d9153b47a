package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
)

// A request for resources, prompts or completions is a call of the tool that stands for it.
// Where several servers have such a tool, their lists are joined, and say whose each entry is.

const (
	// codeRefused is the error for a request that the gate did not let through, or that got no answer.
	codeRefused = -32000
	// maxListPages is how much of one server's list is joined with the others.
	maxListPages = 100
)

// lists has, for each request for a list, the member that holds it and the key of its entries.
var lists = map[string]struct{ member, key string }{
	machine.ListResources: {"resources", "uri"},
	machine.ListTemplates: {"resourceTemplates", "uriTemplate"},
	machine.ListPrompts:   {"prompts", "name"},
}

// owner is the server of an entry in a joined list, and its own name for it.
type owner struct {
	server *machine.MCP
	name   string
}

// optionsFor declares what a machine passes. A server's requests and subscriptions need a
// session, so with those a client must speak a version that has one.
func optionsFor(m *machine.Machine) *mcp.ServerOptions {
	able := &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}}
	options := &mcp.ServerOptions{Capabilities: able}
	for _, t := range m.Tools {
		if t.MCP != nil {
			able.Logging = &mcp.LoggingCapabilities{}
		}
		switch family, _, _ := strings.Cut(t.Method(), "/"); family {
		case "resources":
			able.Resources = cmp.Or(able.Resources, &mcp.ResourceCapabilities{ListChanged: true})
			able.Resources.Subscribe = able.Resources.Subscribe || t.Method() == machine.Subscribe
		case "prompts":
			able.Prompts = &mcp.PromptCapabilities{ListChanged: true}
		case "completion":
			able.Completions = &mcp.CompletionCapabilities{}
		}
		if t.AsksClient() || t.Method() == machine.Subscribe {
			options.SupportedProtocolVersions = slices.DeleteFunc(mcp.SupportedProtocolVersions(), func(v string) bool { return v >= firstStateless })
		}
	}
	return options
}

func notPassed(method string) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "the gateway's machine does not pass " + method}
}

// passedResult gives the JSON of the answer to a request that has been put to the gate.
func passedResult(a core.Answer, err error) (string, error) {
	switch failure := serverError(a); {
	case err != nil:
		return "", &jsonrpc.Error{Code: codeRefused, Message: noAnswer(err)}
	case failure != nil:
		return "", failure
	case a.Outcome != machine.Succeeded:
		return "", &jsonrpc.Error{Code: codeRefused, Message: a.Told}
	case a.Raw == nil:
		return value.Text(a.Result), nil
	}
	return a.Raw.Text, nil
}

// splitParams gives a request's parameters as the arguments of a call, and apart from them its _meta.
func splitParams(request mcp.Request) (args map[string]any, meta mcp.Meta) {
	data, _ := json.Marshal(request.GetParams()) // The SDK has just decoded them.
	_ = json.Unmarshal(data, &args)
	meta, _ = args["_meta"].(map[string]any)
	delete(args, "_meta")
	if args == nil {
		args = map[string]any{}
	}
	return args, meta
}

func (e *exchange) pass(method string, args map[string]any) (*rawResult, error) {
	tools := e.offered(method)
	if len(tools) == 0 {
		return nil, notPassed(method)
	}
	_, isList := lists[method]
	if isList && len(tools) > 1 {
		return e.joinLists(method)
	}
	if from, found := e.ownerOf(method, args); found {
		tools = slices.DeleteFunc(tools, func(t *machine.Tool) bool { return from.server.Methods[method] != t })
	}
	// What no list has is for the first server that knows it.
	err := notPassed(method)
	for _, t := range tools {
		var result *rawResult
		if result, err = e.request(t, args); err == nil && (isList || method == machine.ReadResource) {
			return e.uncached(result), nil
		} else if refusal, _ := errors.AsType[*jsonrpc.Error](err); err == nil || refusal.Code == codeRefused {
			return result, err
		}
	}
	return nil, err
}

func (e *exchange) request(t *machine.Tool, args map[string]any) (*rawResult, error) {
	data, _ := json.Marshal(args) // They were read from JSON.
	answer, err := passedResult(e.call(t.Name, string(data)))
	if err != nil {
		return nil, err
	}
	return newRawResult(answer), nil
}

// joinLists gives every page of every server's list, and fails only if each server does. A
// prompt whose name is taken gets a number, and a resource whose URI is taken is left out.
func (e *exchange) joinLists(method string) (*rawResult, error) {
	list, owners := lists[method], map[string]owner{}
	joined, tools := []map[string]jsontext.Value{}, e.offered(method)
	var failures []error
	for _, t := range tools {
		entries, err := e.readList(t)
		if err != nil {
			failures = append(failures, err)
		}
		for _, data := range entries {
			entry, name := newRawResult(string(data)), gjson.GetBytes(data, list.key).Str
			shown := name
			for n := 2; method == machine.ListPrompts && owners[shown].server != nil; n++ {
				shown = fmt.Sprintf("%s_%d", name, n)
			}
			if owners[shown].server == nil {
				entry.set(list.key, shown)
				owners[shown], joined = owner{t.MCP, name}, append(joined, entry.members)
			}
		}
	}
	if len(failures) > 0 && len(failures) == len(tools) {
		return nil, failures[0]
	}
	e.owners.Store(method, owners)
	result := newRawResult("{}")
	result.set(list.member, joined)
	return e.uncached(result), nil
}

func (e *exchange) readList(t *machine.Tool) (entries []jsontext.Value, err error) {
	args := map[string]any{}
	for range maxListPages {
		page, err := e.request(t, args)
		if err != nil {
			return nil, err
		}
		entries = append(entries, page.list(lists[t.Method()].member)...)
		args["cursor"] = gjson.ParseBytes(page.members["nextCursor"]).Str
		if args["cursor"] == "" {
			break
		}
	}
	return entries, nil
}

// ownersIn says whose each entry of a joined list is. It gives nil if there are no lists to join.
func (e *exchange) ownersIn(method string) map[string]owner {
	if _, known := e.owners.Load(method); !known && len(e.offered(method)) > 1 {
		_, _ = e.joinLists(method) // Without them, each server is asked in turn.
	}
	stored, _ := e.owners.Load(method)
	owners, _ := stored.(map[string]owner)
	return owners
}

// ownerOf finds the server of the prompt or resource that a request names. It puts the server's
// own name for a prompt into args.
func (e *exchange) ownerOf(method string, args map[string]any) (from owner, found bool) {
	if method == machine.Complete {
		args, _ = args["ref"].(map[string]any)
	}
	if name, isPrompt := args["name"].(string); isPrompt {
		if from, found = e.ownersIn(machine.ListPrompts)[name]; found {
			args["name"] = from.name
		}
		return from, found
	}
	uri, isResource := args["uri"].(string)
	if !isResource {
		return from, false
	} else if from, found = e.ownersIn(machine.ListResources)[uri]; found {
		return from, true
	}
	templates, longest := e.ownersIn(machine.ListTemplates), 0
	for _, template := range slices.Sorted(maps.Keys(templates)) {
		if fixed, _, _ := strings.Cut(template, "{"); len(fixed) > longest && strings.HasPrefix(uri, fixed) {
			from, longest = templates[template], len(fixed)
		}
	}
	return from, longest > 0
}
