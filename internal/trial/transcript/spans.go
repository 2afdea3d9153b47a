package transcript

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/text"
)

// span is one of OpenTelemetry's, as OTLP or the SDK's console exporter writes it.
type span struct {
	spanIDs
	Context    spanIDs        `json:"context"`
	Start      jsontext.Value `json:"start_time,case:ignore"`
	StartNanos jsontext.Value `json:"startTimeUnixNano,case:ignore"`
	Attributes jsontext.Value `json:"attributes"`
	Status     struct {
		Code       jsontext.Value `json:"code"`
		StatusCode jsontext.Value `json:"status_code"`
	} `json:"status"`
}

type spanIDs struct {
	Trace string `json:"traceId,case:ignore"`
	Span  string `json:"spanId,case:ignore"`
}

// readSpans reads a span, or a batch of OTLP. Those that are of no model or tool are left out.
func readSpans(data jsontext.Value) (pieces []piece, err error) {
	var record struct {
		span
		Resources []struct {
			Scopes []struct {
				Spans []span `json:"spans"`
			} `json:"scopeSpans,case:ignore"`
		} `json:"resourceSpans,case:ignore"`
	}
	if err := decode(data, &record); err != nil {
		return nil, err
	}
	var spans []span
	if record.Resources == nil {
		spans = append(spans, record.span)
	}
	for _, resource := range record.Resources {
		for _, scope := range resource.Scopes {
			spans = append(spans, scope.Spans...)
		}
	}
	for _, s := range spans {
		p, err := s.read()
		if err != nil {
			return nil, err
		} else if p != nil {
			pieces = append(pieces, *p)
		}
	}
	return pieces, nil
}

func (s *span) read() (*piece, error) {
	p := &piece{key: gatherKey{trace: cmp.Or(s.Trace, s.Context.Trace)}, id: cmp.Or(s.Span, s.Context.Span)}
	var err error
	if p.start, err = startOf(firstOf(s.StartNanos, s.Start)); err != nil {
		return nil, err
	}
	attributes, err := readAttributes(s.Attributes)
	if err != nil {
		return nil, fmt.Errorf("attributes: %w", err)
	} else if p.key.trace == "" {
		return nil, errors.New("it has attributes, as a span has, but no trace id; " + formats)
	}
	code := textOf(firstOf(s.Status.Code, s.Status.StatusCode))
	failed := code == "2" || strings.HasSuffix(strings.ToUpper(code), "ERROR") || attributes["error.type"] != nil
	switch operation := textOf(attributes["gen_ai.operation.name"]); {
	case operation == "execute_tool" || attributes["gen_ai.tool.name"] != nil:
		p.tool = &toolRun{
			id: attributes["gen_ai.tool.call.id"], name: textOf(attributes["gen_ai.tool.name"]), failed: &failed,
			args:   firstOf(attributes["gen_ai.tool.call.arguments"], attributes["tool_arguments"]),
			result: firstOf(attributes["gen_ai.tool.call.result"], attributes["tool_response"]),
		}
		return p, nil
	case operation == "embeddings" || operation == "retrieval" || operation == "create_agent":
		return nil, nil
	case strings.HasPrefix(operation, "invoke_"):
		p.summary = true
	case operation == "" && firstOf(attributes["gen_ai.request.model"], attributes["gen_ai.output.messages"], attributes["openinference.span.kind"]) == nil:
		return nil, nil
	}
	p.input, err = readSpanMessages(attributes["gen_ai.input.messages"])
	if err != nil {
		return nil, fmt.Errorf("gen_ai.input.messages: %w", err)
	}
	p.output, err = readSpanMessages(attributes["gen_ai.output.messages"])
	if err != nil {
		return nil, fmt.Errorf("gen_ai.output.messages: %w", err)
	}
	p.blind = !p.summary && !failed && attributes["gen_ai.output.messages"] == nil
	return p, nil
}

// readAttributes reads an object, or OTLP's list of keys and typed values.
func readAttributes(data jsontext.Value) (attributes map[string]jsontext.Value, err error) {
	if data == nil {
		return nil, nil
	} else if data.Kind() == '[' {
		data, err = untyped(jsontext.Value(`{"kvlistValue":{"values":` + string(data) + `}}`))
		if err != nil {
			return nil, err
		}
	}
	err = decode(data, &attributes)
	return attributes, err
}

// anyValue is a value as OTLP writes it.
type anyValue struct {
	String jsontext.Value `json:"stringValue"`
	Bool   jsontext.Value `json:"boolValue"`
	Double jsontext.Value `json:"doubleValue"`
	Int    jsontext.Value `json:"intValue"`
	Array  *struct {
		Values []anyValue `json:"values"`
	} `json:"arrayValue"`
	Object *struct {
		Values []struct {
			Key   string   `json:"key"`
			Value anyValue `json:"value"`
		} `json:"values"`
	} `json:"kvlistValue"`
}

func untyped(data jsontext.Value) (jsontext.Value, error) {
	var v anyValue
	err := decode(data, &v)
	return jsontext.Value(v.plain()), err
}

// plain writes it as ordinary JSON.
func (v *anyValue) plain() string {
	var items []string
	switch {
	case v.Array != nil:
		for _, item := range v.Array.Values {
			items = append(items, item.plain())
		}
		return "[" + strings.Join(items, ",") + "]"
	case v.Object != nil:
		for _, item := range v.Object.Values {
			items = append(items, string(quote(item.Key))+":"+item.Value.plain())
		}
		return "{" + strings.Join(items, ",") + "}"
	}
	return cmp.Or(textOf(v.Int), string(firstOf(v.String, v.Bool, v.Double)), "null")
}

// readSpanMessages reads a list of messages with parts, which may be held in a string.
func readSpanMessages(data jsontext.Value) (found []message, err error) {
	var messages []struct {
		Role  string `json:"role"`
		Parts []struct {
			Type      string         `json:"type"`
			Content   jsontext.Value `json:"content"`
			ID        jsontext.Value `json:"id"`
			Name      string         `json:"name"`
			Arguments jsontext.Value `json:"arguments"`
			Response  jsontext.Value `json:"response"`
			Result    jsontext.Value `json:"result"`
		} `json:"parts"`
	}
	if data == nil {
		return nil, nil
	} else if err := decode([]byte(textOf(data)), &messages); err != nil {
		return nil, err
	}
	for i, m := range messages {
		if m.Parts == nil {
			return nil, fmt.Errorf("message %d has no parts; %s", i, formats)
		}
		for _, p := range m.Parts {
			switch {
			case p.Type == "text" && p.Content == nil:
				return nil, errNoContent
			case p.Type == "text":
				found = append(found, message{Role: m.Role, Content: quote(textOf(p.Content))})
			case p.Type == "tool_call":
				found = append(found, callMessage(p.ID, p.Name, p.Arguments))
			case p.Type == "tool_call_response":
				found = append(found, resultMessage(p.ID, p.Name, firstOf(p.Response, p.Result), nil))
			case p.Type == "" || p.Arguments != nil:
				return nil, fmt.Errorf("a part has the type %q, which is not known; %s", text.Clip(p.Type, 40), formats)
			case p.Type != "reasoning" && p.Type != "thinking":
				found = append(found, unread)
			}
		}
	}
	return found, nil
}
