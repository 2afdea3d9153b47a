package transcript

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/text"
)

// readPydantic reads the parts of one of Pydantic AI's requests or responses.
func readPydantic(list jsontext.Value) (found []message, err error) {
	var parts []struct {
		Kind    string         `json:"part_kind"`
		Content jsontext.Value `json:"content"`
		Tool    string         `json:"tool_name"`
		ID      jsontext.Value `json:"tool_call_id"`
		Args    jsontext.Value `json:"args"`
		Outcome string         `json:"outcome"`
	}
	if err := decode(list, &parts); err != nil {
		return nil, fmt.Errorf("parts: %w", err)
	}
	var said []string
	var calls []toolCall
	for i, p := range parts {
		switch {
		case p.Kind == "user-prompt":
			found = append(found, withMedia(message{Role: string(User), Content: quote(looseText(p.Content))}, p.Content)...)
		case p.Kind == "builtin-tool-return":
			found = append(found, unread)
		case p.Kind == "text":
			said = append(said, textOf(p.Content))
		case p.Kind == "tool-call":
			calls = append(calls, callMessage(p.ID, p.Tool, firstOf(p.Args, jsontext.Value("{}"))).ToolCalls...)
		case p.Kind == "tool-return":
			found = append(found, resultMessage(p.ID, p.Tool, p.Content, new(p.Outcome != "" && p.Outcome != "success")))
		case p.Kind == "retry-prompt" && p.Tool != "":
			found = append(found, resultMessage(p.ID, p.Tool, p.Content, new(true)))
		case p.Kind == "" || p.Args != nil && !strings.HasPrefix(p.Kind, "builtin-"):
			return nil, fmt.Errorf("parts[%d] has the part_kind %q, which is not known; %s", i, text.Clip(p.Kind, 40), formats)
		}
	}
	if said != nil || calls != nil {
		found = append(found, message{Role: string(Assistant), Content: quote(joinText(said)), ToolCalls: calls})
	}
	return found, nil
}

// looseText gives the text of content that is a string, or a list of strings, blocks and media.
func looseText(content jsontext.Value) string {
	var items []jsontext.Value
	if content.Kind() != '[' || decode(content, &items) != nil {
		return textOf(content)
	}
	var parts []string
	for _, item := range items {
		var part struct {
			Text string `json:"text"`
		}
		if item.Kind() == '"' {
			parts = append(parts, textOf(item))
		} else if decode(item, &part) == nil {
			parts = append(parts, part.Text)
		}
	}
	return joinText(parts)
}

// withMedia gives a message whose text is that of some content, after [unread] if that has more than text.
func withMedia(m message, content jsontext.Value) []message {
	var items []jsontext.Value
	_ = decode(content, &items) // What is no list is all text.
	if slices.ContainsFunc(items, func(item jsontext.Value) bool {
		var part block
		return item.Kind() == '{' && (decode(item, &part) != nil || !isText(part.Type) && (m.Role == string(User) || strings.HasSuffix(part.Type, "_result")))
	}) {
		return []message{unread, m}
	}
	return []message{m}
}
