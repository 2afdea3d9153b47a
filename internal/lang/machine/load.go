package machine

import (
	"cmp"
	_ "embed"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
)

// FileSchema is the JSON Schema of a machine file, for editors.
//
//go:embed machine.schema.json
var FileSchema string

const (
	fileVersion = 1
	maxDepth    = 100
	hashDomain  = "pawl/definition/1"
)

var (
	machineKeys = strings.Fields("pawl name scope description include input model servers prices budget health labels data signals trust let approvers tools rules limits claims triggers start states")
	budgetKeys  = strings.Fields("steps model_calls tool_calls tokens usd time delegations handoffs depth children")
)

type loader struct {
	reader
	*family
	// root is the file, with what it takes from functions and children written in.
	root     *node
	children []link
	m        *Machine
	scope    *expr.Scope
	// args are the shapes of each tool's arguments, bound ones included.
	args map[*Tool]*schema.Shape
	// toolVariables name the variables that tools are given.
	toolVariables []*node
}

// load goes over the file twice. The first pass declares names and schemas, from
// which the second can type every expression.
func (l *loader) load() {
	root := l.root
	if root == nil || !l.keys(root, "the machine", machineKeys) {
		return
	}
	if v := l.need(root, "pawl", "the machine", "1"); v != nil && v.Scalar != int64(fileVersion) {
		l.Addf(v.Pos, "this pawl reads machines of version %d; write `pawl: %[1]d`, or upgrade pawl", fileVersion)
	}
	l.text(root.Get("description"), "description")
	*l.m = Machine{
		File:    l.File,
		Name:    l.name(l.need(root, "name", "the machine", "refund"), "name"),
		Input:   l.schema(root.Get("input")),
		Servers: l.servers(root.Get("servers")),
		Prices:  l.prices(root.Get("prices")),
		Budget:  l.budget(root.Get("budget")),
		Health:  l.health(root.Get("health")),
	}
	l.m.Model = l.models(root.Get("model"))
	l.m.Scope = cmp.Or(l.name(root.Get("scope"), "scope"), l.m.Name)
	l.m.SessionBudget = sessionBudget(l.m.Budget, root)
	l.m.Approvers = l.approvers(root.Get("approvers"))
	l.declareData(root.Get("data"))
	l.m.Signals = map[string]*schema.Schema{}
	for _, f := range l.entries(root.Get("signals"), "signals") {
		l.m.Signals[f.Key] = l.schema(f.Value)
	}
	root = l.pinFiles(l.declareTools(root))
	l.declareTrust(root)
	l.markAmendable(root)
	states := l.entries(l.need(root, "states", "the machine", "{done: {end: success}}"), "states")
	l.declareStates(states)
	l.linkThreads(states)

	var lets []document.Field
	if l.isMap(root.Get("let"), "let") {
		root = root.With("let", l.keepPoints(root.Get("let")))
		lets = root.Get("let").Fields
	}
	l.scope = expr.Settings{Semantics: l.semantics, Secrets: &l.m.secrets, Choices: l.choices(), Enums: l.enums()}.NewScope(l.shapes(), lets, l.Report)
	l.compileTools(root.Get("tools"))
	for _, f := range l.entries(root.Get("rules"), "rules") {
		l.machineRule(f)
	}
	for _, f := range l.entries(root.Get("limits"), "limits") {
		l.machineLimit(f)
	}
	for i, f := range states {
		l.compileState(l.m.Order[i], f)
	}
	for _, s := range l.m.Order {
		if s.Each != nil {
			s.MostItems = l.mostItems(s.Each)
		}
	}
	l.m.Start = find(l.reader, l.need(root, "start", "the machine", "STATE"), "state", l.m.States)
	l.checkPaths(states)
	l.m.Labels = l.labels(root.Get("labels"))
	l.m.Triggers = l.triggers(root.Get("triggers"))
	l.m.Doubts = l.doubts()
	l.root, l.m.scope, l.m.argShapes = root, l.scope, l.args
}

// keepPoints turns each let that is a whole number with a point or an exponent, such as
// 100.00, into an expression. A definition holds only a number's value, which would make that let
// an int, and so make a division by it drop the remainder. A [value.Big] needs a point as well,
// since it is too long for an int literal.
func (l *loader) keepPoints(lets *node) *node {
	if l.semantics.FloatNumbers() {
		return lets
	}
	for _, f := range lets.Fields {
		_, small := f.Value.Scalar.(int64)
		_, big := f.Value.Scalar.(value.Big)
		if big || small && strings.ContainsAny(f.Value.Written, ".eE") && !strings.HasPrefix(f.Value.Written, "0x") {
			lets = lets.With(f.Key, &node{Pos: f.Value.Pos, Scalar: value.Text(f.Value.Scalar) + ".0"})
		}
	}
	return lets
}

func (l *loader) schema(n *node) *schema.Schema {
	return schema.CompileUnder(l.semantics, n, l.Report)
}

func (l *loader) budget(n *node) Budget {
	l.keys(n, "budget", budgetKeys)
	return Budget{
		Steps:      l.count(n.Get("steps"), "steps", 1000, 1, maxCount),
		ModelCalls: l.count(n.Get("model_calls"), "model_calls", 100, 0, maxCount),
		ToolCalls:  l.count(n.Get("tool_calls"), "tool_calls", 1000, 0, maxCount),
		Tokens:     l.count(n.Get("tokens"), "tokens", 1_000_000, 0, maxCount),
		TimeMS:     l.duration(n.Get("time"), "time", time.Hour, time.Millisecond).Milliseconds(),

		Delegations: l.count(n.Get("delegations"), "delegations", 100, 0, maxCount),
		Handoffs:    l.count(n.Get("handoffs"), "handoffs", 10, 0, maxCount),
		Depth:       l.count(n.Get("depth"), "depth", 8, 0, maxDepth),
		Children:    l.count(n.Get("children"), "children", 16, 1, maxConcurrency),

		Cost: Cost{USD: l.dollars(n.Get("usd"), "usd", millionth)},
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
