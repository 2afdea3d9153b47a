package provider_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/effect/model"
)

var pay = model.Tool{Name: "pay", Description: "Pays.", Args: []byte(`{"type":"object","properties":{"cents":{"type":"integer"}}}`)}

// conversation grows a thread as a run does.
type conversation struct {
	model.Request
	t      *testing.T
	server *server
	model  model.Model
}

func converse(t *testing.T, name string, s *server) *conversation {
	request := model.Request{Instructions: "Settle it.", Thread: []model.Message{see(`{"owed":5}`)}, Tools: []model.Tool{pay}, MaxTokens: 100, Threaded: true}
	return &conversation{request, t, s, open(t, name+"/small", environment(s.URL))}
}

// ask adds a reply, and an observation of each call.
func (c *conversation) ask() model.Reply {
	c.t.Helper()
	reply := c.model.Ask(c.t.Context(), c.Request)
	if reply.Stop != model.Done {
		c.t.Fatalf("got %+v\nfor %s", reply, c.server.last().body)
	}
	added := turn(reply.Text, "paid", reply.Calls...)
	added[0].Thinking = reply.Thinking
	c.Thread = append(c.Thread, added...)
	return reply
}

var thought = regexp.MustCompile(`thought (\d+)`)

// expectThoughts checks which of a strict server's replies had their thinking in the latest request.
func (c *conversation) expectThoughts(want string) {
	c.t.Helper()
	var got []string
	for _, match := range thought.FindAllStringSubmatch(c.server.last().body.Raw, -1) {
		got = append(got, match[1])
	}
	if strings.Join(got, " ") != want {
		c.t.Errorf("sent the thinking of the replies %v, want [%s]", got, want)
	}
}

func see(text string) model.Message { return model.Message{Role: model.User, Text: text} }

func turn(text, observation string, calls ...model.Call) []model.Message {
	messages := []model.Message{{Role: model.Assistant, Text: text, Calls: calls}}
	for i := range calls {
		messages = append(messages, model.Message{Role: model.Observer, Text: observation, Call: &calls[i], IsError: i == 1})
	}
	return messages
}

func TestAThreadCarriesCallsAndThinking(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		c := converse(t, name, serveStrictly(t, name))
		for i := 1; i <= 3; i++ {
			reply := c.ask()
			expect(t, reply, model.Reply{Stop: model.Done, Text: strictText, Thinking: reply.Thinking, Calls: []model.Call{
				{ID: fmt.Sprint(name, i, "a"), Name: "pay", Args: strictArgs}, {ID: fmt.Sprint(name, i, "b"), Name: "pay", Args: strictArgs},
			}})
			if strings.Contains(reply.Thinking, "Paying") || strings.Contains(reply.Thinking, "cents") {
				t.Errorf("the thinking repeats the reply: %s", reply.Thinking)
			}
			c.Thread = append(c.Thread, see(`{"owed":0}`))
		}
		c.expectThoughts("1 2")
		body := c.server.last().body.Raw
		if strings.Count(body, "9007199254740993") != 4 || name == "anthropic" && strings.Count(body, `"is_error":true`) != 2 {
			t.Errorf("sent %s", body)
		}
		c.Threaded = false
		if reply := c.ask(); reply.Thinking != "" {
			t.Errorf("kept thinking that joins no thread: %s", reply.Thinking)
		}
	})
}

func TestAnotherProvidersThinkingIsIgnored(t *testing.T) {
	var thread []model.Message
	for _, name := range providers {
		c := converse(t, name, serveStrictly(t, name))
		c.ask()
		thread = append(thread, c.Thread...)
	}
	for i, garbage := range []string{"thought 9", "null", `{"by":"anthropic","slots":[{"bytes":-1}]}`, `{"by":"openai-responses/small","slots":[{"call":true}]}`} {
		thread = append(thread, model.Message{Role: model.Assistant, Text: strconv.Itoa(i), Thinking: garbage})
	}
	eachProvider(t, func(t *testing.T, name string) {
		c := converse(t, name, serveStrictly(t, name))
		own := slices.Index(providers, name) * 4
		c.Thread = slices.Delete(slices.Clone(thread), own, own+4)
		c.ask()
		c.expectThoughts("")
		c.ask()
		c.expectThoughts("1")
	})
}

func TestAnthropicGetsNoThinkingFromBeforeAChange(t *testing.T) {
	for what, change := range map[string]func(*conversation){
		"model":        func(c *conversation) { c.model = open(t, "anthropic/large", environment(c.server.URL)) },
		"instructions": func(c *conversation) { c.Instructions = "Check it." },
		"schema shown": func(c *conversation) { c.Output = []byte(`{"type":"string"}`) },
		"tools":        func(c *conversation) { c.Tools = []model.Tool{{Name: "pay", Args: []byte(`{"type":"object"}`)}} },
		"no tools":     func(c *conversation) { c.Tools = nil },
	} {
		t.Run(what, func(t *testing.T) {
			c := converse(t, "anthropic", serveStrictly(t, "anthropic"))
			original := *c
			twice := func(second string) {
				c.ask()
				c.expectThoughts("")
				c.ask()
				c.expectThoughts(second)
			}
			twice("1")
			change(c)
			twice("3")
			original.Thread = c.Thread
			*c = original
			twice("5")
		})
	}
}

// A secret may be taken out of a reply between its arrival and its return.
func TestAnthropicGetsNoThinkingThatAnEditSpoiled(t *testing.T) {
	for what, edit := range map[string]func(thread []model.Message){
		"earlier message": func(thread []model.Message) { thread[0].Text = "{}" },
		"text":            func(thread []model.Message) { thread[1].Text = "Paid." },
		"thinking": func(thread []model.Message) {
			thread[1].Thinking = strings.Replace(thread[1].Thinking, "thought 1", "thought 9", 1)
		},
	} {
		t.Run(what, func(t *testing.T) {
			c := converse(t, "anthropic", serveStrictly(t, "anthropic"))
			c.ask()
			edit(c.Thread)
			c.ask()
			c.expectThoughts("")
			c.ask()
			c.expectThoughts("2")
		})
	}
}

func oddThreads() map[string][]model.Message {
	asked, call := []model.Message{see("{}")}, model.Call{ID: "c1", Name: "pay", Args: "{}"}
	var bad []model.Call
	for i, args := range []string{"", "null", "[1]", `"a"`, `{"a":`, `{} {}`, `{"a":1,"a":2}`, `{"a":"\ud800"}`, `{"a":1e999}`} {
		bad = append(bad, model.Call{ID: fmt.Sprint("b", i), Name: []string{"", "no such", strings.Repeat("n", 65), "absent"}[i%4], Args: args})
	}
	return map[string][]model.Message{
		"empty":               nil,
		"begins with a reply": turn("", "paid", call),
		"ends with a reply":   slices.Concat(asked, turn("Done.", "")),
		"replies in a row":    slices.Concat(turn("One.", ""), turn("", ""), turn(" \n", "")),
		"data in a row":       {see("{}"), see(""), see("1")},
		"empty observation":   slices.Concat(asked, turn("\n", "", call), asked),
		"bad calls":           slices.Concat(asked, turn("", "refused", bad...)),
	}
}

func TestAnyThreadIsAccepted(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		for what, thread := range oddThreads() {
			for _, tools := range [][]model.Tool{{pay}, nil} {
				t.Run(what, func(t *testing.T) {
					c := converse(t, name, serveStrictly(t, name))
					c.Thread, c.Tools = slices.Clone(thread), tools
					before := fmt.Sprint(thread)
					c.ask()
					if fmt.Sprint(c.Thread[:len(thread)]) != before {
						t.Error("the thread was changed")
					}
					if c.ask(); tools != nil {
						c.expectThoughts("1")
					} else if body := c.server.last().body; body.Get("tools").Exists() && body.Get("tool_choice.type").Str != "none" {
						t.Errorf("a tool was offered: %s", body)
					}
				})
			}
		}
	})
}

func TestFillerText(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		request := model.Request{Instructions: "Talk.", Thread: slices.Concat(turn("One.", ""), turn("", "")), MaxTokens: 100, Threaded: true}
		want := []string{"system: Talk.", "user: Begin.", "assistant: One.", "user: Continue.", "assistant: (empty)", "user: Continue."}
		if got := sent(t, name, request).conversation(); !slices.Equal(got, want) {
			t.Errorf("the messages are %q", got)
		}
	})
}

func TestBadArgumentsGoBackQuoted(t *testing.T) {
	var got []string
	for _, args := range sent(t, "openai", model.Request{Thread: oddThreads()["bad calls"], MaxTokens: 100}).body.Get("messages.1.tool_calls.#.function.arguments").Array() {
		got = append(got, args.Str)
	}
	want := []string{"{}"}
	for _, call := range oddThreads()["bad calls"][1].Calls[1:] {
		want = append(want, fmt.Sprintf(`{"invalid_arguments":%q}`, call.Args))
	}
	if !slices.Equal(got, want) {
		t.Errorf(" got %q\nwant %q", got, want)
	}
}

// proposal is a reply with thinking and one call, whose parts are the JSON given.
func proposal(name string, whole bool, thinking, tool, args string) string {
	format, reasons := `{"choices":[{"finish_reason":"%s","message":{"reasoning_content":%s,"tool_calls":[{"function":{"name":%s,"arguments":%q}}]}}]}`, "tool_calls length"
	switch name {
	case "anthropic":
		format, reasons = `{"stop_reason":"%s","content":[{"type":"thinking","thinking":%s},{"type":"tool_use","name":%s,"input":%s}]}`, "tool_use max_tokens"
	case "openai-responses":
		format, reasons = `{"status":"%s","output":[{"type":"reasoning","encrypted_content":%s},{"type":"function_call","name":%s,"arguments":%q}]}`, "completed incomplete"
	case "ollama":
		format, reasons = `{"done_reason":"%s","message":{"thinking":%s,"tool_calls":[{"function":{"name":%s,"arguments":%s}}]}}`, "stop length"
	}
	reason, cut, _ := strings.Cut(reasons, " ")
	if !whole {
		reason = cut
	}
	return fmt.Sprintf(format, reason, thinking, tool, args)
}

func TestOnlyAWholeReplyHasCalls(t *testing.T) {
	broken := model.Reply{Stop: model.Malformed, Error: "not Unicode"}
	eachProvider(t, func(t *testing.T, name string) {
		cases := map[string]model.Reply{
			proposal(name, false, `"hm"`, `"pay"`, "{}"):            {Stop: model.CutOff, Error: "truncated"},
			proposal(name, true, `"\ud800"`, `"pay"`, "{}"):         broken,
			proposal(name, true, `"hm"`, `"\ud800"`, "{}"):          broken,
			proposal(name, true, `"hm"`, `"pay"`, `{"a":"\udc00"}`): broken,
		}
		for _, args := range []string{`{"a":1,"a":2}`, "[1]", `{"a":"\u0000"}`} {
			cases[proposal(name, true, `"hm"`, `"no such"`, args)] = model.Reply{Stop: model.Done, Calls: []model.Call{{Name: "no such", Args: args}}}
		}
		for body, want := range cases {
			c := converse(t, name, serve(t, answer(http.StatusOK, body)))
			got := c.model.Ask(t.Context(), c.Request)
			if want.Stop == model.Done {
				want.Thinking = got.Thinking
			}
			expect(t, got, want)
		}
	})
}

func TestACompatibleServerMayLeaveArgumentsUnquoted(t *testing.T) {
	got := replyTo(t, "openai", answer(http.StatusOK, finished("openai", `null,"tool_calls":[{"function":{"name":"pay","arguments":`+strictArgs+`}}]`)))
	expect(t, got, model.Reply{Stop: model.Done, Usage: used, Calls: []model.Call{{Name: "pay", Args: strictArgs}}})
}
