package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/text"
)

var langChainRoles = map[string]string{"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "function": "function"}

// langChainRole gives the role for a message's type or class, or nothing if it is not LangChain's.
func langChainRole(kind string) string {
	return langChainRoles[strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(kind, "Chunk"), "Message"))]
}

type langChainCall struct {
	ID   jsontext.Value `json:"id"`
	Name string         `json:"name"`
	Args jsontext.Value `json:"args"`
}

// readLangChain reads a message as model_dump, messages_to_dict or dumpd writes it.
func readLangChain(data jsontext.Value) ([]message, error) {
	var outer struct {
		Type   string         `json:"type"`
		Class  jsontext.Value `json:"id"`
		Data   jsontext.Value `json:"data"`
		Kwargs jsontext.Value `json:"kwargs"`
	}
	var fields struct {
		Content      jsontext.Value  `json:"content"`
		Name         string          `json:"name"`
		ToolCallID   jsontext.Value  `json:"tool_call_id"`
		Status       jsontext.Value  `json:"status"`
		Calls        []langChainCall `json:"tool_calls"`
		InvalidCalls []langChainCall `json:"invalid_tool_calls"`
		Provider     struct {
			ToolCalls    []toolCall `json:"tool_calls"`
			FunctionCall *function  `json:"function_call"`
		} `json:"additional_kwargs"`
	}
	if err := decode(data, &outer); err != nil {
		return nil, err
	} else if err := decode(firstOf(outer.Kwargs, outer.Data, data), &fields); err != nil {
		return nil, err
	}
	var class []string
	if outer.Type == "constructor" && decode(outer.Class, &class) == nil && len(class) > 0 {
		outer.Type = class[len(class)-1]
	}
	m := message{Role: langChainRole(outer.Type), Content: fields.Content, Name: fields.Name, ToolCallID: fields.ToolCallID, Status: fields.Status}
	if m.Role == "" {
		return nil, fmt.Errorf("the class %q is not known; %s", text.Clip(outer.Type, 40), formats)
	}
	for i, c := range slices.Concat(fields.Calls, fields.InvalidCalls) {
		if c.Name == "" && i < len(fields.Calls) {
			return nil, fmt.Errorf("tool_calls[%d] has no name; %s", i, formats)
		}
		m.ToolCalls = append(m.ToolCalls, callMessage(c.ID, c.Name, c.Args).ToolCalls...)
	}
	if m.ToolCalls != nil || m.Role == string(User) { // The provider's own blocks repeat the calls.
		m.Content = quote(looseText(m.Content))
		return withMedia(m, fields.Content), nil
	}
	m.ToolCalls, m.FunctionCall = fields.Provider.ToolCalls, fields.Provider.FunctionCall
	return []message{m}, nil
}

// langSmithRun is a run of a LangSmith export.
type langSmithRun struct {
	ID       string           `json:"id"`
	Trace    string           `json:"trace_id"`
	Parent   string           `json:"parent_run_id"`
	Name     string           `json:"name"`
	Type     string           `json:"run_type"`
	Start    jsontext.Value   `json:"start_time"`
	Inputs   jsontext.Value   `json:"inputs"`
	Outputs  jsontext.Value   `json:"outputs"`
	Error    jsontext.Value   `json:"error"`
	Children []jsontext.Value `json:"child_runs"`
}

// readLangSmith reads a run and those within it. trace is for one that names none.
func readLangSmith(data jsontext.Value, trace string) ([]piece, error) {
	var run langSmithRun
	err := decode(data, &run)
	if err != nil {
		return nil, err
	}
	p := piece{key: gatherKey{trace: cmp.Or(run.Trace, trace)}, id: run.ID}
	switch p.start, err = startOf(run.Start); {
	case err != nil:
	case run.Type == "llm":
		err = run.readModel(&p)
	case run.Type == "tool":
		p.tool = run.readTool()
	case run.Parent == "":
		p.summary = true
		p.input, err = heldMessages(run.Outputs)
	}
	if err != nil {
		return nil, fmt.Errorf("the run %s: %w", text.Clip(run.Name, 40), err)
	}
	pieces := []piece{p}
	for _, child := range run.Children {
		more, err := readLangSmith(child, p.key.trace)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, more...)
	}
	return pieces, nil
}

// heldMessages reads an object's `messages`, which LangChain may wrap in a batch of one.
func heldMessages(object jsontext.Value) ([]message, error) {
	var held struct {
		Messages []jsontext.Value `json:"messages"`
	}
	if object.Kind() != '{' {
		return nil, nil
	} else if err := decode(object, &held); err != nil {
		return nil, err
	} else if len(held.Messages) == 1 && held.Messages[0].Kind() == '[' {
		return readInput(held.Messages[0])
	}
	return readMessages(held.Messages)
}

func (run *langSmithRun) readModel(p *piece) (err error) {
	p.input, err = heldMessages(run.Inputs)
	if err != nil || textOf(run.Error) != "" {
		return err
	}
	var outputs struct {
		Generations [][]struct {
			Message jsontext.Value `json:"message"`
		} `json:"generations"`
		reply
	}
	if err := decode(objectOr(run.Outputs, jsontext.Value("{}")), &outputs); err != nil {
		return err
	}
	if all := slices.Concat(outputs.Generations...); len(all) == 1 && all[0].Message != nil {
		p.output, err = readMessage(all[0].Message)
	} else { // A wrapped client logs the provider's own response.
		p.output, err = outputs.messages(true)
		for i := range p.output {
			p.output[i].Role = string(Assistant)
		}
	}
	p.blind = p.output == nil
	return err
}

func (run *langSmithRun) readTool() *toolRun {
	tool := &toolRun{name: run.Name, args: firstOf(run.Inputs)}
	var outputs struct {
		Output jsontext.Value `json:"output"`
	}
	_ = decode(run.Outputs, &outputs) // Any other shape is the result itself.
	output := firstOf(outputs.Output, run.Outputs)
	if found, err := readMessage(output); err == nil && len(found) == 1 && found[0].Role == "tool" {
		tool.id, tool.result, tool.failed = found[0].ToolCallID, found[0].Content, found[0].failed()
	} else {
		tool.result = output
	}
	if textOf(run.Error) != "" {
		tool.result, tool.failed = run.Error, new(true)
	}
	return tool
}
