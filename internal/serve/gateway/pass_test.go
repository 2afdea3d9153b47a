package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/testing/must"
)

// library serves MCP over HTTP, with the Go SDK. Its resources and prompts give its name.
func library(t *testing.T, name string) string {
	server := mcp.NewServer(&mcp.Implementation{Name: name}, &mcp.ServerOptions{PageSize: 1})
	read := func(_ context.Context, r *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: r.Params.URI, Text: name}}}, nil
	}
	for _, uri := range []string{name + "://open", name + "://vault"} {
		server.AddResource(&mcp.Resource{URI: uri, Name: uri}, read)
	}
	server.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: name + "://rows/{id}", Name: "rows"}, read)
	server.AddPrompt(&mcp.Prompt{Name: "greet"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Description: name}, nil
	})
	addTool := func(name string, do func(context.Context, *mcp.CallToolRequest) string) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: do(ctx, r)}}}, nil
		})
	}
	addTool("think", func(_ context.Context, r *mcp.CallToolRequest) (said string) {
		for _, tokens := range []int64{1, 2, 1000} {
			// Outside the call's context, a request goes on the stream that belongs to no call.
			if answer, err := r.Session.CreateMessage(t.Context(), &mcp.CreateMessageParams{MaxTokens: tokens}); err != nil {
				said += "(" + strings.TrimPrefix(err.Error(), `calling "sampling/createMessage": `) + ")"
			} else {
				said += answer.Content.(*mcp.TextContent).Text
			}
		}
		return said
	})
	addTool("confirm", func(ctx context.Context, r *mcp.CallToolRequest) string {
		answer, err := r.Session.Elicit(ctx, &mcp.ElicitParams{Message: "Approve the payment?"})
		if err != nil {
			return err.Error()
		}
		return answer.Action
	})
	addTool("chatter", func(ctx context.Context, r *mcp.CallToolRequest) string {
		_ = r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "info", Data: strings.Repeat("x", 64<<10)})
		for n := range 5000 {
			_ = r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "info", Data: n})
		}
		return "done"
	})
	listening := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(listening.Close)
	return listening.URL
}

const libraries = `
pawl: 1
name: libraries
signals: {user: {type: string}}
tools:
  think: {effect: read, mcp: {url: A}}
  confirm: {effect: read, mcp: {url: A}}
  chatter: {effect: read, mcp: {url: A}}
  pay: {mcp: {url: A, tool: chatter}}
  sampling: {effect: read, mcp: {url: A, method: sampling/createMessage}}
  elicitation: {effect: read, mcp: {url: A, method: elicitation/create}}
  a_list: {effect: read, mcp: {url: A, method: resources/list}}
  b_list: {effect: read, mcp: {url: B, method: resources/list}}
  a_templates: {effect: read, mcp: {url: A, method: resources/templates/list}}
  b_templates: {effect: read, mcp: {url: B, method: resources/templates/list}}
  a_read: {effect: read, mcp: {url: A, method: resources/read}}
  b_read: {effect: read, mcp: {url: B, method: resources/read}}
  a_prompts: {effect: read, mcp: {url: A, method: prompts/list}}
  b_prompts: {effect: read, mcp: {url: B, method: prompts/list}}
  a_prompt: {effect: read, mcp: {url: A, method: prompts/get}}
  b_prompt: {effect: read, mcp: {url: B, method: prompts/get}}
rules:
  cheap: {tools: [sampling], require: args.maxTokens < 100, tell: too long}
  shut: {tools: [a_read], require: "args.uri != 'a://vault'", tell: it is shut}
  quiet: {tools: [chatter], require: "!calls.exists(c, c.tool == 'b_read' && c.args.uri == 'b://vault')", tell: you have seen the vault}
  asked: {tools: [pay], require: size(signals.user) > 0, else: approve}
start: open
states:
  open:
    listen: [think, confirm, chatter, pay, sampling, elicitation, a_list, b_list, a_templates, b_templates, a_read, b_read, a_prompts, b_prompts, a_prompt, b_prompt]
    concurrency: 1
    next: [{if: size(calls) > 99, to: done}]
  done: {end: success}
`

// newLibraries takes pairs of texts to replace in the machine.
func newLibraries(t *testing.T, edits ...string) *desk {
	d := newDesk(t, "r")
	edited := strings.NewReplacer(edits...).Replace(libraries)
	d.Machine = load(t, strings.NewReplacer("url: A", "url: "+library(t, "a"), "url: B", "url: "+library(t, "b")).Replace(edited))
	return d
}

func (c *client) wantResource(uri, want string) {
	c.t.Helper()
	result, err := c.ReadResource(c.t.Context(), &mcp.ReadResourceParams{URI: uri})
	if err == nil && result.Contents[0].Text != want || err != nil && !strings.HasSuffix(err.Error(), want) {
		c.t.Fatalf("%s gave %+v, %v; want %s", uri, result, err, want)
	}
}

func TestResourcesAndPromptsOfSeveralServers(t *testing.T) {
	d := newLibraries(t)
	c := d.connect("")
	c.wantTools("think confirm chatter pay")
	c.want("a_read", `{"uri":"a://open"}`, `error: no tool "a_read" is offered here`)
	c.wantResource("b://rows/7", "b")
	c.wantResource("a://open", "a")
	c.wantResource("a://vault", "the call was not permitted: it is shut")
	c.wantResource("c://nothing", "Resource not found")
	c.want("chatter", `{}`, "done")
	c.wantResource("b://vault", "b")
	c.want("chatter", `{}`, "error: *you have seen the vault")

	resources, err := c.ListResources(t.Context(), nil)
	must.NoError(t, err)
	prompts, err := c.ListPrompts(t.Context(), nil)
	must.NoError(t, err)
	got := fmt.Sprint(len(resources.Resources))
	for _, prompt := range prompts.Prompts {
		result, err := c.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: prompt.Name})
		must.NoError(t, err)
		got += " " + prompt.Name + "=" + result.Description
	}
	if got != "4 greet=a greet_2=b" {
		t.Errorf("got %s", got)
	}
	if err := c.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "a://open"}); err == nil || !strings.Contains(err.Error(), "does not pass") {
		t.Errorf("a subscription gave %v", err)
	}
	c.leave()
	d.wantClosed(core.Waiting)
}

func TestAServersRequestsPassTheGateDuringItsCall(t *testing.T) {
	d := newLibraries(t)
	c := d.connect("")
	c.want("think", `{}`, "12(the call was not permitted: too long)")
	c.want("sampling", `{"maxTokens":1}`, `error: no tool "sampling" is offered here`)

	// The user's yes to the server is neither an approval nor something that the user said.
	payment := c.begin(t.Context(), "pay", `{}`)
	request := receive(t, d.held).Request
	c.want("confirm", `{}`, "accept")
	d.decide("r", core.Input{Kind: core.InputReject, ID: request})
	wantAnswer(t, payment, "error: the call was not permitted: a person rejected it")
	c.leave()
	if calls := d.wantClosed(core.Waiting).View().Spent.ToolCalls; calls != 5 || !strings.Contains(d.journal("r"), "Approve the payment?") {
		t.Errorf("%d calls are on record", calls)
	}
}

func TestARequestThatCannotPassIsRefusedAtOnce(t *testing.T) {
	for want, edits := range map[string][]string{
		"does not pass sampling/createMessage": {"url: A, method: sampling", "url: B, method: sampling"},
		`no tool "sampling" is offered here`:   {"pay, sampling,", "pay,"},
		"would have to wait":                   {"args.maxTokens < 100", `"!calls.exists(c, c.status == 'failed')"`},
	} {
		t.Run(want, func(t *testing.T) { newLibraries(t, edits...).connect("").want("think", `{}`, "(*"+want) })
	}
}

func TestLogsAreForwardedWithinLimits(t *testing.T) {
	c := newLibraries(t).connect("")
	must.NoError(t, c.SetLoggingLevel(t.Context(), &mcp.SetLoggingLevelParams{Level: "info"}))
	c.want("chatter", `{}`, "done")
	if first := receive(t, c.logs); first != 0.0 {
		t.Errorf("the first log is %.20v", first)
	}
	c.leave()
	if n := len(c.logs); n < 500 || n >= 4999 {
		t.Errorf("%d of 5,000 logs came", n)
	}
}
