package api_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestEachOfAUsersMessagesIsSentOnce(t *testing.T) {
	a := listen(t)
	for _, turn := range []struct {
		about, user string
		sent        int
	}{
		{"the first messages", `"hi", "no"`, 2},
		{"the same again", `"hi", "no"`, 0},
		{"one more", `"hi", "no", "yes"`, 1},
		{"the same words, said twice", `"hi", "no", "yes", "yes"`, 1},
		{"a history that has lost its start", `"yes", "yes", "pay"`, 1},
		{"an edited message", `"hi", "no", "wait"`, 1},
		{"the edited history again", `"hi", "no", "wait"`, 0},
		{"earlier words, with no history", `"no"`, 1},
	} {
		if got := a.post(200, "conversation", `{"user": [`+turn.user+`]}`); !strings.Contains(got, fmt.Sprintf(`"sent":%d`, turn.sent)) {
			t.Errorf("%s: %s, not %d", turn.about, got, turn.sent)
		}
	}
	a.post(422, "conversation", `{"user": ["`+strings.Repeat("x", 101)+`"]}`)
	a.post(200, "signal", `{"name": "end"}`)
	a.expect(200, a.app, "GET /runs/r/tools?wait=30", "")
	a.post(200, "conversation", `{"user": ["late"]}`, `"sent":0`)
}

func TestAProposalThatOnlyAsksStartsNothing(t *testing.T) {
	a := listen(t)
	ask := func(key string, cents int, parts ...string) string {
		return a.post(200, "propose", fmt.Sprintf(`{"key": %q, "tool": "send", "args": {"cents": %d}, "ask_only": true, "wait": 30}`, key, cents), parts...)
	}
	ask("allowed", 1, `"stage":"queued"`)
	ask("denied", 0, `"stage":"queued"`)
	request := a.object(ask("large", 500, `"stage":"approval"`))["request"]
	ask("again", 500, fmt.Sprintf(`"request":%q`, request))
	a.expect(200, a.ann, "POST /runs/r/approve", "")
	ask("approved", 500, `"stage":"queued"`)
	a.post(200, "propose", `{"key": "k", "tool": "send", "args": {"cents": 500}, "wait": 30}`, `"stage":"perform"`)
	a.has(a.expect(200, a.app, "GET /runs/r/replay", ""), `"rederived":true`)
}
