package provider_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/effect/model"
)

const responses = "openai-responses"

func TestWhyAResponseIsIncomplete(t *testing.T) {
	const call = `"output":[{"type":"function_call","name":"pay","arguments":"{}"},{"type":"function_call","status":"incomplete","arguments":"{"}]}`
	for head, want := range map[string]model.Reply{
		`{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},`: {Stop: model.CutOff, Error: "truncated"},
		`{"status":"incomplete","incomplete_details":{"reason":"content_filter"},`:    {Stop: model.Refused, Error: "content_filter"},
		`{"status":"incomplete","incomplete_details":{"reason":"steered"},`:           {Stop: model.Malformed, Error: "steered"},
		`{"status":"failed","error":{"message":"overloaded"},`:                        {Stop: model.Failed, Error: "overloaded"},
		`{"status":"completed",`: {Stop: model.CutOff, Error: "truncated"},
	} {
		expect(t, replyTo(t, responses, answer(http.StatusOK, head+call)), want)
	}
}

func TestOnlyOpenAIIsBelievedAboutAReplyThatFillsItsLimit(t *testing.T) {
	s := serve(t, answer(http.StatusOK, strings.Replace(finished(responses, `"so far"`), ":7", ":100", 1)))
	for name, want := range map[string]model.Stop{"gpt-5": model.Done, "small": model.CutOff} {
		if got := open(t, responses+"/"+name, environment(s.URL)).Ask(t.Context(), question); got.Stop != want {
			t.Errorf("%s gives %+v", name, got)
		}
	}
}

func TestCommentaryIsNoPartOfAnAnswer(t *testing.T) {
	const commentary = `{"type":"message","id":"msg_1","phase":"commentary","content":[{"type":"output_text","text":"Looking."}]}`
	c := converse(t, responses, serve(t, answer(http.StatusOK, `{"status":"completed","output":[`+commentary+
		`,{"type":"message","id":"msg_2","phase":"final_answer","content":[{"type":"output_text","text":"{}"}]}]}`)))
	if reply := c.ask(); reply.Text != "{}" {
		t.Errorf("the text is %q", reply.Text)
	}
	c.ask()
	if input := c.server.last().body.Get("input"); input.Get("1").Raw != commentary || input.Get("2.phase").Str != "final_answer" {
		t.Errorf("sent %s", input)
	}
}

func TestReasoningThatIsNotEncryptedStaysBehind(t *testing.T) {
	c := converse(t, responses, serveStrictly(t, responses))
	c.model = open(t, responses+"/gpt-4o", environment(c.server.URL))
	c.ask()
	c.ask()
	if body := c.server.last().body; body.Get("include").Exists() || body.Get("input.#.id").Raw != "[]" {
		t.Errorf("sent %s", body)
	}
}

func TestReasoningGoesBackOnlyToItsModel(t *testing.T) {
	c := converse(t, responses, serveStrictly(t, responses))
	c.ask()
	c.model = open(t, responses+"/large", environment(c.server.URL))
	c.ask()
	c.expectThoughts("")
}

func TestALimitBelowTheMinimumSendsNothing(t *testing.T) {
	c := converse(t, responses, serveStrictly(t, responses))
	c.MaxTokens = 15
	expect(t, c.model.Ask(t.Context(), c.Request), model.Reply{Stop: model.CutOff, Error: "needs 16"})
	c.MaxTokens = 16
	c.ask()
	c.server.only(t)
}

func TestChatCompletionsPointsToResponses(t *testing.T) {
	got := replyTo(t, "openai", answer(http.StatusBadRequest, `{"error":{"message":"Function tools are not supported here. Use /v1/responses."}}`))
	if !strings.HasSuffix(got.Error, "use the model openai-responses/small") {
		t.Errorf("the error is %q", got.Error)
	}
}
