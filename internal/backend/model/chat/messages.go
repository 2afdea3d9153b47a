package chat

import (
	"crypto/sha256"
	"encoding/base32"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend/model/dialect"
	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/effect/model"
)

const (
	// acknowledgement stands between a result and a user message, for a server that needs a reply there.
	acknowledgement = "Noted."
	// unsigned is the signature that Gemini takes for a call which it did not write.
	unsigned = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

	shortIDChars = 9
)

var shortID = regexp.MustCompile(`^[A-Za-z0-9]{9}$`)

type message struct {
	Role model.Role `json:"role"`
	// Content is a string, or a list of parts.
	Content          any            `json:"content"`
	ReasoningContent *string        `json:"reasoning_content,omitzero"`
	Reasoning        string         `json:"reasoning,omitzero"`
	Details          jsontext.Value `json:"reasoning_details,omitzero"`
	Extra            jsontext.Value `json:"extra_content,omitzero"`
	ToolCalls        []toolCall     `json:"tool_calls,omitzero"`
	ToolCallID       string         `json:"tool_call_id,omitzero"`
}

type textPart struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type toolCall struct {
	ID       string         `json:"id"`
	Type     string         `json:"type"`
	Function function       `json:"function"`
	Extra    jsontext.Value `json:"extra_content,omitzero"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// messages writes a prompt as this server takes it, whichever models wrote its replies.
func (c client) messages(request model.Request, showSchema bool) (out []message) {
	system, thread := wire.Prompt(request, showSchema)
	if system != "" {
		out = append(out, message{Role: "system", Content: system})
	}
	for i, m := range thread {
		switch m.Role {
		case model.User:
			if i > 0 && thread[i-1].Role == model.Observer && c.Has(dialect.ReplyAfterResults) {
				out = append(out, message{Role: model.Assistant, Content: acknowledgement})
			}
			out = append(out, message{Role: m.Role, Content: c.userContent(request, m)})
		case model.Observer:
			out = append(out, message{Role: m.Role, Content: m.Text, ToolCallID: c.callID(m.Call.ID)})
		case model.Assistant:
			thinking, _ := wire.ReadThinking(m, c.Author)
			out = append(out, c.reply(m, thinking))
		}
	}
	return out
}

// reply writes an earlier reply, with its thinking where that came from.
func (c client) reply(m model.Message, thinking wire.Thinking) message {
	out := message{Role: m.Role, Content: thinking.Block + m.Text, Details: thinking.Details, Extra: thinking.Extra}
	if thinking.Slots != nil {
		out.Content = thoughtsAndText(m, thinking.Slots)
	}
	switch {
	case c.Has(dialect.NoReasoningBack):
	case thinking.Field == reasoningContent:
		out.ReasoningContent = &thinking.Text
	case thinking.Field == reasoning:
		out.Reasoning = thinking.Text
	}
	if out.ReasoningContent == nil && c.Has(dialect.ReasoningAlwaysBack) {
		out.ReasoningContent = new(" ") // DeepSeek's larger model refuses an empty one.
	}
	for i, call := range m.Calls {
		sent := toolCall{ID: c.callID(call.ID), Type: "function", Function: function{call.Name, call.Args}}
		if i < len(thinking.CallExtras) && thinking.CallExtras[i].Kind() != 'n' {
			sent.Extra = thinking.CallExtras[i]
		} else if i == 0 && out.Extra == nil && c.Has(dialect.SignedCalls) {
			sent.Extra = jsontext.Value(unsigned)
		}
		out.ToolCalls = append(out.ToolCalls, sent)
	}
	return out
}

func thoughtsAndText(m model.Message, slots []wire.Slot) []any {
	parts := []any{}
	for _, part := range wire.Parts(m, slots) {
		if part.Thought != nil {
			parts = append(parts, part.Thought)
		} else if part.Call == nil {
			parts = append(parts, textPart{"text", part.Text})
		}
	}
	return parts
}

// callID gives an id that the server accepts. It depends on the id alone, so it is the same in
// a call and its result, and in every request.
func (c client) callID(id string) string {
	if !c.Has(dialect.ShortIDs) || shortID.MatchString(id) {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return base32.StdEncoding.EncodeToString(sum[:])[:shortIDChars]
}
