package machine

import (
	_ "embed"
	"path"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/document"
	"github.com/pawl/pawl/internal/expr"
	"github.com/pawl/pawl/internal/schema"
	"github.com/pawl/pawl/internal/tool"
	"github.com/pawl/pawl/internal/value"
)

// FileSchema is the JSON Schema of a machine file, for editors.
//
//go:embed machine.schema.json
var FileSchema string

const (
	fileVersion = 1
	hashDomain  = "pawl/definition/1"
)

var (
	machineKeys = strings.Fields("pawl name description input model budget data signals let tools rules start states")
	budgetKeys  = strings.Fields("steps model_calls tool_calls tokens time")
)

// Load reads a machine from UTF-8: as JSON if file ends in .json, and otherwise
// as YAML. Its error is a [document.Problems] with everything that is wrong.
func Load(file string, data []byte, funcs map[string]tool.Func) (*Machine, error) {
	l := &loader{reader: reader{&document.Report{File: file}}, funcs: funcs}
	switch {
	case len(data) > document.MaxBytes:
		l.Addf(document.Pos{}, "a machine is limited to %d MiB; pass large data as the run's input", document.MaxBytes>>20)
		return nil, l.Err()
	case strings.EqualFold(path.Ext(file), ".json"):
		return l.load(document.JSON(data, l.Report))
	}
	return l.load(document.YAML(data, l.Report))
}

// Pinned loads a [Machine.Definition]. It needs none of the functions that the
// machine names.
func Pinned(definition []byte) (*Machine, error) {
	l := &loader{reader: reader{&document.Report{File: "the run's definition"}}, pinned: true}
	return l.load(document.JSON(definition, l.Report))
}

type loader struct {
	reader
	funcs  map[string]tool.Func
	pinned bool
	m      *Machine
	scope  *expr.Scope
	// args are the shapes of each tool's arguments, bound ones included.
	args map[*Tool]*schema.Shape
}

// load goes over the file twice. The first pass declares names and schemas, from
// which the second can type every expression.
func (l *loader) load(root *node) (*Machine, error) {
	if root == nil || !l.keys(root, "the machine", machineKeys) {
		return nil, l.Err()
	}
	if v := l.need(root, "pawl", "the machine", "1"); v != nil && v.Scalar != int64(fileVersion) {
		l.Addf(v.Pos, "this pawl reads machines of version %d; write `pawl: %[1]d`, or upgrade pawl", fileVersion)
	}
	l.text(root.Get("description"), "description")
	l.m = &Machine{
		Name:   l.name(l.need(root, "name", "the machine", "refund"), "name"),
		Input:  l.schema(root.Get("input")),
		Model:  l.model(root.Get("model")),
		Budget: l.budget(root.Get("budget")),
	}
	l.declareData(root.Get("data"))
	l.m.Signals = map[string]*schema.Schema{}
	for _, f := range l.entries(root.Get("signals"), "signals") {
		l.m.Signals[f.Key] = l.schema(f.Value)
	}
	root = l.declareTools(root)
	states := l.entries(l.need(root, "states", "the machine", "{done: {end: success}}"), "states")
	l.declareStates(states)

	var lets []document.Field
	if l.isMap(root.Get("let"), "let") {
		lets = root.Get("let").Fields
	}
	l.scope = expr.NewScope(l.shapes(), lets, l.Report)
	l.compileTools(root.Get("tools"))
	for _, f := range l.entries(root.Get("rules"), "rules") {
		l.rule(f)
	}
	for i, f := range states {
		l.compileState(l.m.Order[i], f)
	}
	l.m.Start = find(l.reader, l.need(root, "start", "the machine", "STATE"), "state", l.m.States)
	l.checkPaths(states)
	if err := l.Err(); err != nil {
		return nil, err
	}
	l.m.Definition = root.JSON()
	l.m.Hash = value.Sum(hashDomain, l.m.Definition)
	return l.m, nil
}

func (l *loader) schema(n *node) *schema.Schema { return schema.Compile(n, l.Report) }

func (l *loader) budget(n *node) Budget {
	l.keys(n, "budget", budgetKeys)
	return Budget{
		Steps:      l.count(n.Get("steps"), "steps", 1000, 1, maxCount),
		ModelCalls: l.count(n.Get("model_calls"), "model_calls", 100, 0, maxCount),
		ToolCalls:  l.count(n.Get("tool_calls"), "tool_calls", 1000, 0, maxCount),
		Tokens:     l.count(n.Get("tokens"), "tokens", 1_000_000, 0, maxCount),
		TimeMS:     l.duration(n.Get("time"), "time", time.Hour, time.Millisecond).Milliseconds(),
	}
}

func (l *loader) declareData(n *node) {
	l.m.Data = map[string]*Variable{}
	for _, f := range l.entries(n, "data") {
		v := &Variable{Schema: l.schema(f.Value)}
		l.m.Data[f.Key] = v
		if v.Schema == nil {
			continue
		}
		start := l.need(f.Value, "default", "the variable "+f.Key, "[]")
		if start == nil {
			continue
		}
		v.Default = start.Value()
		if err := v.Schema.Check(v.Default); err != nil {
			l.Addf(start.Pos, "the default of %s does not fit its schema: %v", f.Key, err)
		}
	}
}
