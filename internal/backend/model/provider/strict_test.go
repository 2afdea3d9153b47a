package provider_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Every reply of a strict server thinks, says this, and makes two calls.
const (
	strictText = "Paying, twice."
	strictArgs = `{"cents":9007199254740993}`
)

var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// strictServer refuses what the provider is known to refuse.
type strictServer struct {
	name    string
	replies int
	// issued is what must come back with a reply, by the id of its first call.
	issued map[string]string
	// due is the calls that have no result yet, and seen is all so far.
	due, seen []string
	problems  []error
}

func serveStrictly(t *testing.T, name string) *server {
	strict := &strictServer{name: name, issued: map[string]string{}}
	var s *server
	s = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if reply, err := strict.respond(s.last().body); err != nil {
			answer(http.StatusBadRequest, err.Error())(w, r)
		} else {
			answer(http.StatusOK, reply)(w, r)
		}
	})
	return s
}

func (s *strictServer) respond(body gjson.Result) (reply string, err error) {
	s.replies++
	s.due, s.seen, s.problems = nil, nil, nil
	for _, tool := range body.Get("tools").Array() {
		tool = tool.Get("[function,@this].0")
		args := tool.Get("[input_schema,parameters].0")
		s.require(toolName.MatchString(tool.Get("name").Str), "a tool has an illegal name")
		s.require(args.Get("type").Str == "object" && args.Get("properties").IsObject(), "a tool's schema is not an object with properties")
		s.require(!args.Get("[oneOf,anyOf,allOf,enum,const,not].0").Exists(), "a tool's schema has a combinator at the top level")
	}
	s.require(body.Get("tools").Raw != "[]", "tools is empty")
	first, second := fmt.Sprintf("%s%da", s.name, s.replies), fmt.Sprintf("%s%db", s.name, s.replies)
	switch s.name {
	case "anthropic":
		reply = s.messages(body, first, second)
	case "openai-responses":
		reply = s.responses(body, first, second)
	default:
		reply = s.chat(body, first, second)
	}
	s.settled()
	return reply, errors.Join(s.problems...)
}

func (s *strictServer) require(ok bool, problem string) {
	if !ok {
		s.problems = append(s.problems, errors.New(problem))
	}
}

func (s *strictServer) settled() { s.require(len(s.due) == 0, "a call has no result") }

func (s *strictServer) call(id, name, args string) {
	s.require(toolName.MatchString(id) && !slices.Contains(s.seen, id), "a call's id is illegal or repeated")
	s.require(toolName.MatchString(name), "a call has an illegal name")
	s.require(gjson.Valid(args) && gjson.Parse(args).IsObject(), "a call's arguments are not an object")
	s.due, s.seen = append(s.due, id), append(s.seen, id)
}

func (s *strictServer) result(id, text string) {
	s.require(len(s.due) > 0 && s.due[0] == id, "a result has no call")
	s.said(text)
	s.due = s.due[min(1, len(s.due)):]
}

func (s *strictServer) said(text string) { s.require(strings.TrimSpace(text) != "", "a text is blank") }

// signature binds a thinking block to all that precedes its message.
func signature(body gjson.Result, messages []gjson.Result) string {
	prefix := body.Get("[model,system,tools]").Raw
	for _, m := range messages {
		prefix += m.Raw
	}
	// A mark for the cache is no part of what is signed.
	prefix = strings.ReplaceAll(prefix, `,"cache_control":{"type":"ephemeral"}`, "")
	return fmt.Sprintf("%x", sha256.Sum256([]byte(prefix)))
}

func (s *strictServer) messages(body gjson.Result, first, second string) string {
	messages, thinking := body.Get("messages").Array(), false
	s.require(len(messages)%2 == 1, "the last message is not the user's")
	for i, m := range messages {
		s.require(m.Get("role").Str == []string{"user", "assistant"}[i%2], "roles do not alternate")
		s.require(m.Get("content.#").Int() > 0, "a message is empty")
		if i%2 == 1 {
			s.settled()
		}
		for _, block := range m.Get("content").Array() {
			switch block.Get("type").Str {
			case "text":
				s.said(block.Get("text").Str)
				s.require(i%2 == 1 || len(s.due) == 0, "text precedes a result")
			case "tool_use":
				s.call(block.Get("id").Str, block.Get("name").Str, block.Get("input").Raw)
				s.require(body.Get("tools").Exists(), "calls need tools")
			case "tool_result":
				s.result(block.Get("tool_use_id").Str, block.Get("content.0.text").Str)
			}
		}
		issued, signed := s.issued[m.Get(`content.#(type=="tool_use").id`).Str], m.Get("content.#.signature|0")
		if signed.Exists() || strings.Contains(m.Raw, "redacted_thinking") {
			thinking = true
			s.require(m.Get("content").Raw == issued, "a reply with thinking was altered")
			s.require(signed.Str == signature(body, messages[:i]), "thinking is bound to a different conversation")
		} else {
			s.require(issued == "" || !thinking, "thinking was left out after other thinking")
		}
	}
	s.issued[first] = fmt.Sprintf(`[{"type":"thinking","thinking":"","signature":%q,"novel":1},{"type":"text","text":%q},`+
		`{"type":"tool_use","id":%q,"name":"pay","input":%s},{"type":"redacted_thinking","data":"thought %d"},{"type":"text","text":%q},`+
		`{"type":"tool_use","id":%q,"name":"pay","input":%[4]s}]`,
		signature(body, messages), strictText[:7], first, strictArgs, s.replies, strictText[7:], second)
	return `{"stop_reason":"tool_use","content":` + s.issued[first] + "}"
}

func (s *strictServer) chat(body gjson.Result, first, second string) string {
	field := map[string]string{"openai": "reasoning", "deepseek": "reasoning_content", "ollama": "thinking"}[s.name]
	role := "system"
	for _, m := range body.Get("messages").Array() {
		before := role
		if role = m.Get("role").Str; role == "tool" {
			s.result(m.Get("tool_call_id").Str, m.Get("content").Str)
			s.require(toolName.MatchString(m.Get("tool_name").Str) == (s.name == "ollama"), "tool_name is wrong")
			continue
		}
		s.settled()
		if !m.Get("tool_calls.0").Exists() {
			s.said(m.Get("content").Str)
		}
		for _, call := range m.Get("tool_calls").Array() {
			args := call.Get("function.arguments")
			s.call(call.Get("id").Str, call.Get("function.name").Str, args.String())
			s.require(args.IsObject() == (s.name == "ollama"), "arguments have the wrong type")
		}
		if role == "assistant" {
			s.require(before == "user" || before == "tool", "a reply answers nothing")
			issued, got := s.issued[m.Get("tool_calls.0.id").Str], m.Get("[reasoning,reasoning_content,thinking]").Array()
			s.require(issued == strings.TrimSpace(m.Get(field).Str), "thinking was altered")
			s.require(len(got) == 1 && m.Get(field).Str != "" || len(got) == 0 && s.name != "deepseek", "thinking is missing or misplaced")
		}
	}
	s.require(role == "user" || role == "tool", "there is nothing to answer")
	s.issued[first] = fmt.Sprint("thought ", s.replies)
	args, format := strconv.Quote(strictArgs), `{"choices":[{"finish_reason":"tool_calls","message":%s}]}`
	if s.name == "ollama" {
		args, format = strictArgs, `{"done_reason":"stop","message":%s}`
	}
	return fmt.Sprintf(format, fmt.Sprintf(`{"content":%q,%q:%q,"tool_calls":[{"id":%q,"function":{"name":"pay","arguments":%s}},`+
		`{"id":%q,"function":{"name":"pay","arguments":%[5]s}}]}`, strictText, field, s.issued[first], first, args, second))
}

func (s *strictServer) responses(body gjson.Result, first, second string) string {
	s.require(body.Get("store").Raw == "false" && !body.Get("previous_response_id").Exists(), "the request is not stateless")
	s.require(body.Get("max_output_tokens").Int() >= 16, "max_output_tokens is below the minimum")
	for _, tool := range body.Get("tools").Array() {
		s.require(tool.Get("strict").Raw == "false", "a tool is strict")
	}
	input := body.Get("input")
	s.require(input.Get("0.role").Str == "user" && input.Get("@reverse.0.role").Str != "assistant", "there is nothing to answer")
	for _, item := range input.Array() {
		if id := item.Get("id").Str; id != "" {
			issued := s.issued[id[strings.Index(id, "_")+1:len(id)-1]+"a"]
			s.require(issued != "" && strings.Contains(input.Raw, issued), "an item came without those around it")
		}
		switch item.Get("type").Str {
		case "message":
			s.settled()
			s.said(item.Get("[content.0.text,content].0").Str)
		case "function_call":
			s.call(item.Get("call_id").Str, item.Get("name").Str, item.Get("arguments").Str)
		case "function_call_output":
			s.result(item.Get("call_id").Str, item.Get("output").Str)
		case "reasoning":
			s.require(item.Get("encrypted_content").Str != "", "items are not persisted")
		default:
			s.require(false, "an item has an unknown type")
		}
	}
	encrypted := "null"
	if body.Get("include.0").Str == "reasoning.encrypted_content" {
		encrypted = fmt.Sprintf(`"thought %d"`, s.replies)
	}
	s.issued[first] = fmt.Sprintf(`{"type":"reasoning","id":"rs_%s","summary":[],"encrypted_content":%s},`+
		`{"type":"message","id":"msg_%[1]s","status":"completed","role":"assistant","content":[{"type":"output_text","text":%[3]q,"annotations":[]}],"phase":"commentary"},`+
		`{"type":"function_call","id":"fc_%[1]s","call_id":%[1]q,"name":"pay","arguments":%[4]q},`+
		`{"type":"function_call","id":"fc_%[5]s","call_id":%[5]q,"name":"pay","arguments":%[4]q}`, first, encrypted, strictText, strictArgs, second)
	return `{"status":"completed","output":[` + s.issued[first] + "]}"
}
