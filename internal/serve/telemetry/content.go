package telemetry

import (
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/pawl/pawl/internal/backend/secret"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
)

// A collector refuses a whole batch that is too large, and the journal has the rest.
const (
	maxTextChars = 8000
	maxMessages  = 20
)

// content puts a run's text on spans, for those who have asked for that.
type content struct{ secrets *secret.Set }

type object = map[string]any

// add also gives the text of the attempt's error.
func (c content) add(span trace.Span, e core.Effect, in *core.Input) (problem string) {
	set := func(key, text string) { span.SetAttributes(attribute.String(key, text)) }
	if e.Request == nil {
		set("gen_ai.tool.call.arguments", c.value(e.Args))
		if in == nil {
			return ""
		} else if in.Result.Value != nil {
			set("gen_ai.tool.call.result", c.value(in.Result.Value))
		}
		return c.text(in.Result.Error)
	}
	thread := e.Request.Thread
	if e.Request.See != nil {
		thread = []model.Message{{Role: model.User, Text: string(e.Request.See)}}
	}
	messages := []any{}
	for _, m := range thread[max(len(thread)-maxMessages, 0):] {
		messages = append(messages, c.message(m))
	}
	set("gen_ai.system_instructions", value.Text([]any{object{"type": "text", "content": c.text(e.Request.Instructions)}}))
	set("gen_ai.input.messages", value.Text(messages))
	if in == nil {
		return ""
	}
	reply := c.message(model.Message{Role: model.Assistant, Text: in.Reply.Text, Calls: in.Reply.Calls})
	reply["finish_reason"] = finishReason(in.Reply)
	set("gen_ai.output.messages", value.Text([]any{reply}))
	return c.text(in.Reply.Error)
}

func (c content) message(m model.Message) object {
	parts := []any{}
	if m.Call != nil {
		parts = append(parts, object{"type": "tool_call_response", "id": c.text(m.Call.ID), "response": c.text(m.Text)})
	} else if m.Text != "" {
		parts = append(parts, object{"type": "text", "content": c.text(m.Text)})
	}
	for _, call := range m.Calls {
		parts = append(parts, object{"type": "tool_call", "id": c.text(call.ID), "name": c.text(call.Name), "arguments": c.text(call.Args)})
	}
	return object{"role": string(m.Role), "parts": parts}
}

// text hides secrets before it shortens, which could cut one in half.
func (c content) text(s string) string { return text.Clip(c.secrets.Text(s), maxTextChars) }

func (c content) value(v any) string { return c.text(string(value.Canonical(c.secrets.Value(v)))) }
