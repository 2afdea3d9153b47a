package gateway_test

import (
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestTheLargestBody(t *testing.T) {
	s := newDesk(t, "").listen(roomy)
	app := s.token("app", token.Starter)
	largest := strings.Repeat(" ", 4<<20+64<<10-len(initialize)) + initialize
	if status, _ := s.send(t.Context(), app, "POST", " "+largest); status != 413 || len(s.opened) != 0 {
		t.Errorf("a byte too many gave %d, and made %d runs", status, len(s.opened))
	}
	if status, session := s.send(t.Context(), app, "POST", largest); status != 200 || session == "" {
		t.Errorf("the largest body gave %d, and the session %q", status, session)
	}
}

func TestTheLargestArguments(t *testing.T) {
	testenv.Slow(t)
	s := newDesk(t, "").listen(roomy)
	c := s.connect(s.token("app", token.Starter), "")
	text := strings.Repeat("x", 4<<20-len(`{"text":""}`))
	c.want("last", `{"text":"x`+text+`"}`, "error: the call was not made*limit of 4 MiB")
	s.wantCalls(0)
	c.want("last", `{"text":"`+text+`"}`, "last page")
	s.wantCalls(1)
}

// A call that waits for a person stays open, and one that is identical joins its request.
func TestTheMostOpenCalls(t *testing.T) {
	d := newDesk(t, "r")
	c := d.connect("")
	answers, request := make(chan string, 256), ""
	for range 256 {
		go func() {
			// It has no progress token, since nothing here reads progress.
			result, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "pay"})
			if err != nil {
				answers <- "failure: " + err.Error()
			} else {
				answers <- result.Content[0].(*mcp.TextContent).Text
			}
		}()
	}
	for range 256 {
		select {
		case held := <-d.held:
			request = held.Request
		case answer := <-answers:
			t.Fatal(answer)
		}
	}
	c.want("echo", `{}`, "error: the call was not made: 256 calls are open already, which is the limit")
	d.decide("r", core.Input{Kind: core.InputReject, ID: request})
	for range 256 {
		wantAnswer(t, answers, "the call was not permitted: a person rejected it")
	}
	c.want("echo", `{}`, `{}`)
	d.wantCalls(1)
}
