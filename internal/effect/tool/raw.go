package tool

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/data/value"
)

// Raw is a result as the tool gave it. That is what a model or an outside agent gets of a
// call that it proposed, while rules read the parsed [Result.Value]. One of Text, MCP and
// MCPError is set, and it is Unicode.
type Raw struct {
	// Text is a program's output, a response's body, or the JSON of an answer to an MCP
	// request that calls no tool.
	Text string `json:"text,omitzero"`
	// MCP is the JSON of an MCP tool's result, and MCPError that of a protocol error.
	MCP      string `json:"mcp,omitzero"`
	MCPError string `json:"mcp_error,omitzero"`
	// HoldsValue says that the result's Value is what [Raw.Value] gives, so that a record
	// leaves it out. That makes the way it is read a part of the journal's format.
	HoldsValue bool `json:"holds_value,omitzero"`
}

// ParseOutput reads a tool's output as exactly one JSON value, or else as text without its
// final newline. No output is null. For JSON that no value can hold, such as an object with
// a key repeated, it gives the text, and unfit says why.
func ParseOutput(output string) (v any, unfit string) {
	output = strings.TrimPrefix(output, "\uFEFF")
	if output == "" {
		return nil, ""
	}
	data := jsontext.Value(output)
	v, err := value.Parse(data)
	isJSON := err == nil || data.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err != nil && isJSON {
		v, err = value.Parse(value.Mend(data))
	}
	if err == nil {
		return v, ""
	}
	if isJSON || err.Error() == value.ErrTooDeep.Error() {
		unfit = "the output is JSON that can't be kept: " + err.Error()
	}
	text, ended := strings.CutSuffix(output, "\n")
	if ended {
		text = strings.TrimSuffix(text, "\r")
	}
	return text, unfit
}

// mcpResult is an MCP tool's result in parts.
type mcpResult struct {
	// content and structured are JSON. The second is empty if there is none.
	content, structured string
	// blocks has the text of each text block, and the JSON of each other one. texts has
	// only the former.
	blocks, texts []string
	isError       bool
}

func (r *Raw) parts() (m mcpResult) {
	result := gjson.Parse(r.MCP)
	content := result.Get("content")
	m.content, m.isError = content.Raw, result.Get("isError").Bool()
	if structured := result.Get("structuredContent"); structured.Type != gjson.Null {
		m.structured = structured.Raw
	}
	if !content.IsArray() {
		return m
	}
	for _, block := range content.ForEach {
		if text := block.Get("text"); block.Get("type").Str == "text" && text.Type == gjson.String {
			m.blocks, m.texts = append(m.blocks, text.Str), append(m.texts, text.Str)
		} else {
			m.blocks = append(m.blocks, block.Raw)
		}
	}
	return m
}

// Output is the text from which the value is parsed. Of an MCP result that is the structured
// content, unless an error has text; or else the list of blocks, if one is not text; or else
// the blocks' text.
func (r *Raw) Output() string {
	if r.MCP == "" {
		return r.Text + r.MCPError
	}
	m := r.parts()
	text := strings.Join(m.texts, "\n")
	switch {
	case m.structured != "" && (!m.isError || text == ""):
		return m.structured
	case len(m.blocks) > len(m.texts):
		return m.content
	}
	return text
}

// Value is the parsed view that rules read.
func (r *Raw) Value() any {
	v, _ := ParseOutput(r.Output())
	return v
}

// Words joins the text blocks of an MCP result.
func (r *Raw) Words() string { return strings.Join(r.parts().texts, "\n") }

// Fits reports whether neither the content nor the structured content is over maxBytes, with
// room for as much again in what surrounds them.
func (r *Raw) Fits(maxBytes int) bool {
	const envelopeBytes = 64 << 10
	if len(r.Text)+len(r.MCP)+len(r.MCPError) <= maxBytes {
		return true
	}
	m := r.parts()
	rest := len(r.MCP) + len(r.MCPError) - len(m.content) - len(m.structured)
	return max(len(r.Text), len(strings.Join(m.blocks, "\n")), len(m.structured), rest-envelopeBytes) <= maxBytes
}

// ForModel is the result as one text. Each block of an MCP result starts a line, and its
// structured content follows them, unless it only repeats them.
func (r *Raw) ForModel() string {
	if r.MCP == "" {
		return r.Text + r.MCPError
	}
	m := r.parts()
	if m.structured != "" && !m.repeatsContent() {
		m.blocks = append(m.blocks, m.structured)
	}
	return strings.Join(m.blocks, "\n")
}

// repeatsContent reports whether the structured content says what the blocks do, perhaps
// as the only member of an object, which is how the SDKs wrap a plain result.
func (m mcpResult) repeatsContent() bool {
	structured, _ := ParseOutput(m.structured)
	forms := []any{structured}
	if object, _ := structured.(map[string]any); len(object) == 1 {
		for _, member := range object {
			forms = append(forms, member)
		}
	}
	return slices.ContainsFunc(slices.Concat(m.texts, []string{m.content}), func(text string) bool {
		parsed, _ := ParseOutput(text)
		return slices.ContainsFunc(forms, func(form any) bool { return value.Equal(form, text) || value.Equal(form, parsed) })
	})
}
