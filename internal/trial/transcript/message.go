package transcript

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/lazy"
	"github.com/pawl/pawl/internal/data/text"
)

const formats = "see docs/reference/transcripts.md for the formats that pawl reads"

// message has the fields of Chat Completions and of Anthropic, which never clash. Some SDKs
// log them in camel case. Every other format is turned into these, and Type and Parts mark one.
type message struct {
	Role         string         `json:"role"`
	Type         jsontext.Value `json:"type"`
	Content      jsontext.Value `json:"content"`
	Parts        jsontext.Value `json:"parts"`
	Refusal      string         `json:"refusal"`
	ToolCalls    []toolCall     `json:"tool_calls,case:ignore"`
	FunctionCall *function      `json:"function_call,case:ignore"`
	ToolCallID   jsontext.Value `json:"tool_call_id,case:ignore"`
	Name         string         `json:"name"`
	IsError      *bool          `json:"is_error,case:ignore"`
	Status       jsontext.Value `json:"status"`
	// flagsErrors says that a result block with no is_error has succeeded, whatever its text.
	flagsErrors bool
	// inserted, unless nil, matches what a program has put into the user's text.
	inserted *regexp.Regexp
}

// unreadRole is that of a message which stands for text that the model was given, and that is neither the
// user's nor a call's result.
const unreadRole = "unread"

var unread = message{Role: unreadRole}

type toolCall struct {
	ID       jsontext.Value `json:"id"`
	Function *function      `json:"function"`
	Custom   *function      `json:"custom"`
}

type function struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
	Input     jsontext.Value `json:"input"`
}

func callMessage(id jsontext.Value, tool string, args jsontext.Value) message {
	return message{Role: string(Assistant), ToolCalls: []toolCall{{ID: id, Function: &function{Name: tool, Arguments: args}}}}
}

// resultMessage leaves it to the text to say whether the call failed, if failed is nil.
func resultMessage(id jsontext.Value, tool string, content jsontext.Value, failed *bool) message {
	return message{Role: "tool", ToolCallID: id, Name: tool, Content: content, IsError: failed}
}

// failed gives a result's own sign, or nil if it has none.
func (m *message) failed() *bool {
	switch textOf(m.Status) {
	case "error", "failed", "incomplete":
		return new(true)
	case "success":
		return cmp.Or(m.IsError, new(false))
	}
	return m.IsError
}

// readMessages reads a list whose items are each in any format of messages.
func readMessages(list []jsontext.Value) (all []message, err error) {
	for i, item := range list {
		found, err := readMessage(item)
		if err != nil {
			return nil, fmt.Errorf("messages[%d]: %w", i, err)
		}
		all = append(all, found...)
	}
	return all, nil
}

func readMessage(item jsontext.Value) ([]message, error) {
	var m message
	err := decode(item, &m)
	switch kind := textOf(m.Type); {
	case err != nil:
		return nil, err
	case m.Role != "":
		return []message{m}, nil
	case m.Parts != nil:
		return readPydantic(m.Parts)
	case kind == "constructor" || langChainRole(kind) != "":
		return readLangChain(item)
	case kind != "":
		return readResponsesItem(item)
	}
	return nil, errors.New("it has no role; " + formats)
}

// block is one part of a message's content.
type block struct {
	Type      string         `json:"type"`
	Text      string         `json:"text"`
	Refusal   string         `json:"refusal"`
	ID        jsontext.Value `json:"id"`
	Name      string         `json:"name"`
	Input     jsontext.Value `json:"input"`
	ToolUseID jsontext.Value `json:"tool_use_id"`
	Content   jsontext.Value `json:"content"`
	IsError   *bool          `json:"is_error"`
}

// builder turns messages into turns.
type builder struct {
	turns []Turn
	pairs pairing
	// turn is the one being read. said is its text so far, and has an entry, perhaps
	// empty, if anything but results was in it.
	turn Turn
	said []string
	// unread is set once there has been such text as [unreadRole] stands for.
	unread bool
}

func (b *builder) add(number int, m *message) error {
	switch m.Role {
	case "system", "developer":
		return nil
	case unreadRole:
		b.unread = true
		return nil
	case "tool", "function":
		b.pairs.result(textOf(m.ToolCallID), m.Name, resultOf(m.Content, m.failed()))
		return nil
	case string(User), string(Assistant):
	case "":
		return errors.New("it has no role; " + formats)
	default:
		return fmt.Errorf("the role %q is not known; %s", text.Clip(m.Role, 40), formats)
	}
	b.turn = Turn{Message: number, Speaker: Speaker(m.Role)}
	if len(m.Parts) > 0 {
		return errors.New("it has parts; " + formats)
	} else if err := b.content(m); err != nil {
		return err
	} else if m.Refusal != "" {
		b.said = append(b.said, m.Refusal)
	}
	for i, c := range m.ToolCalls {
		f := cmp.Or(c.Function, c.Custom)
		if f == nil {
			return fmt.Errorf("tool_calls[%d] has no function; %s", i, formats)
		}
		b.call(textOf(c.ID), f.Name, cmp.Or(textOf(f.Arguments), textOf(f.Input)))
	}
	if f := m.FunctionCall; f != nil && len(m.ToolCalls) == 0 {
		b.call("", f.Name, textOf(f.Arguments))
	}
	if b.turn.Speaker == User && len(b.turn.Calls) > 0 {
		return errors.New("it is the user's, and has a call")
	}
	b.endTurn()
	return nil
}

func (b *builder) content(m *message) error {
	content := m.Content
	var blocks []block
	switch content.Kind() {
	case 0, 'n':
	case '"':
		b.say(m, textOf(content))
	default:
		if decode(content, &blocks) != nil {
			return errors.New("its content is neither text nor a list of blocks; " + formats)
		}
	}
	for i, part := range blocks {
		switch part.Type {
		case "tool_use", "mcp_tool_use":
			b.call(textOf(part.ID), part.Name, textOf(part.Input))
		case "tool_result", "mcp_tool_result":
			if b.turn.Speaker == Assistant { // The assistant said what follows after it saw this.
				b.endTurn()
			}
			if m.flagsErrors {
				part.IsError = cmp.Or(part.IsError, new(false))
			}
			b.pairs.result(textOf(part.ToolUseID), "", resultOf(part.Content, part.IsError))
		case "thinking", "redacted_thinking", "reasoning":
		default:
			if part.Type == "" || strings.Contains(strings.ToLower(part.Type), "call") {
				return fmt.Errorf("content[%d] has the type %q, which is not known; %s", i, text.Clip(part.Type, 40), formats)
			}
			b.say(m, cmp.Or(part.Text, part.Refusal))
			b.unread = b.unread || !isText(part.Type)
		}
	}
	return nil
}

func isText(kind string) bool { return strings.HasSuffix(kind, "text") || kind == "refusal" }

func (b *builder) say(m *message, s string) {
	if m.inserted != nil && m.inserted.MatchString(s) {
		if b.unread, s = true, strings.TrimSpace(m.inserted.ReplaceAllString(s, "")); s == "" {
			return
		}
	}
	b.said = append(b.said, s)
}

func (b *builder) call(id, tool, args string) {
	c := &Call{id: id, Tool: tool, Args: args, AfterUnread: b.unread}
	b.turn.Calls = append(b.turn.Calls, c)
	b.pairs.call(c)
}

func (b *builder) endTurn() {
	t := b.turn
	t.Text = joinText(b.said)
	if t.Speaker == Assistant && strings.TrimSpace(t.Text) == "" {
		t.Text = ""
	}
	if t.Speaker == User && len(b.said) > 0 {
		b.pairs.closed = true
		b.turns = append(b.turns, t)
	} else if t.Text != "" || len(t.Calls) > 0 {
		b.turns = append(b.turns, t)
	}
	b.turn.Calls, b.said = nil, nil
}

// joinCalls makes one turn of calls that were logged a message each, as their results
// show by coming after them all. The agent made the later ones without those results.
func joinCalls(turns []Turn) (joined []Turn) {
	for _, t := range turns {
		if n := len(joined) - 1; n >= 0 && t.Speaker == Assistant && t.Text == "" && len(joined[n].Calls) > 0 {
			if last := joined[n].Calls[len(joined[n].Calls)-1]; last.Result != nil && last.round == t.Calls[0].round {
				joined[n].Calls = append(joined[n].Calls, t.Calls...)
				continue
			}
		}
		joined = append(joined, t)
	}
	return joined
}

func joinText(parts []string) string {
	var all strings.Builder
	for _, part := range parts {
		if part != "" && all.Len() > 0 {
			all.WriteByte('\n')
		}
		all.WriteString(part)
	}
	return all.String()
}

// textOf gives a JSON string's text, nothing for null, and other JSON as written.
func textOf(v jsontext.Value) string {
	switch v.Kind() {
	case 'n':
		return ""
	case '"':
		s, _ := jsontext.AppendUnquote(nil, v) // It errs only on what it has replaced with U+FFFD.
		return string(s)
	}
	return string(v)
}

func quote(s string) jsontext.Value {
	v, _ := jsontext.AppendQuote(nil, s) // It errs only on what it has replaced with U+FFFD.
	return v
}

// failureText is the sign of formats with no flag. All but the first are the OpenAI Agents SDK's.
var failureText = lazy.Regexp(`^(Error|An error occurred while (running the tool|parsing tool arguments)|Tool execution was not approved|Tool '[^']*' timed out after)`)

func resultOf(content jsontext.Value, failed *bool) *Result {
	s, ok := textOfBlocks(content)
	if !ok {
		s = textOf(content)
	}
	if failed == nil {
		failed = new(failureText().MatchString(s))
	}
	return &Result{Text: s, Failed: *failed}
}

// textOfBlocks reads a list of content blocks. Any other list is a tool's own JSON.
func textOfBlocks(content jsontext.Value) (s string, ok bool) {
	var blocks []struct {
		Type string  `json:"type"`
		Text *string `json:"text"`
	}
	if content.Kind() != '[' || decode(content, &blocks) != nil || len(blocks) == 0 {
		return "", false
	}
	var parts []string
	for _, part := range blocks {
		switch {
		case (part.Type == "text" || part.Type == "input_text") && part.Text != nil:
			parts = append(parts, *part.Text)
		case !mediaBlocks[part.Type]:
			return "", false
		}
	}
	return joinText(parts), true
}

var mediaBlocks = map[string]bool{
	"image": true, "image_url": true, "document": true, "search_result": true, "tool_reference": true, "input_image": true, "input_file": true,
}
