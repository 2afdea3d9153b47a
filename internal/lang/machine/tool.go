package machine

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/expr"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/lang/semantics"
)

// Effect says what may be done with a call that was cut short.
type Effect string

// The effects, from the safest to repeat.
const (
	Read       Effect = "read"
	Idempotent Effect = "idempotent"
	Write      Effect = "write"
)

// ToolKind says how a tool is performed. It is the key that says so in a machine file.
type ToolKind string

// Pawl's back ends perform the first four kinds. The core itself starts a child for a
// MachineTool, and leaves an ExternalTool to an outside agent.
const (
	ExecTool     ToolKind = "exec"
	HTTPTool     ToolKind = "http"
	MCPTool      ToolKind = "mcp"
	FuncTool     ToolKind = "func"
	MachineTool  ToolKind = "machine"
	ExternalTool ToolKind = "external"
)

// ToolKinds lists every kind of tool.
func ToolKinds() []ToolKind {
	var kinds []ToolKind
	for _, key := range toolKinds {
		kinds = append(kinds, ToolKind(key))
	}
	return kinds
}

// Tool is one tool. Of Exec, HTTP, MCP, Func, Machine and External, only the one that Kind names is set.
type Tool struct {
	Name, Description string
	Kind              ToolKind
	Pos               document.Pos
	Effect            Effect
	Exec              []Word
	HTTP              *HTTP
	Func              string
	MCP               *MCP
	// External says that an outside agent performs it.
	External bool
	// Machine is a child's, and File its path from the parent's folder.
	Machine *Machine
	File    string
	Env     []EnvVar
	Sandbox *Sandbox

	Args, Result *schema.Schema
	// Bind gives an object, whose keys are Bound.
	Bind                  *expr.Template
	Bound                 []string
	Once                  *expr.Template
	FailedIf, SucceededIf *expr.Expr
	Reconcile             *Tool
	// Settle is how long after an attempt can last have been running its write may still land.
	Settle  time.Duration
	Breaker *Breaker
	// Undo, unless nil, takes a call back. Once a Final call has succeeded, none before it is.
	Undo  *Undo
	Final bool
	// Rules are the enforced rules that name the tool, in the order written. Those that only
	// observe are kept apart, so that nothing can come to count on them.
	Rules, Observing []*Rule
	// Amendable says that one of those, or a limit, lets an approver correct its calls.
	Amendable bool
	// Limits are those that count its calls, in the order written.
	Limits         []*Limit
	MaxOutputBytes int

	semantics semantics.Version
}

// EnvVar is one variable of a tool's environment.
type EnvVar struct {
	// From is the variable of pawl's own whose value is passed on. By default it is Name.
	Name, From string
	// Value, unless nil, is fixed by the machine instead.
	Value *string
	// Secret keeps the value out of records.
	Secret bool
}

// CheckArgs says why the tool can't be called with args.
func (t *Tool) CheckArgs(args map[string]any) error {
	err := t.Args.Check(args)
	switch {
	case err != nil:
	case t.Exec != nil:
		_, err = t.Argv(args)
	case t.HTTP != nil:
		_, _, err = t.Request(args)
	case t.Machine != nil:
		err = t.Machine.Input.Check(args)
	}
	return err
}

// Limited reports whether a limit that is enforced counts the tool's calls.
func (t *Tool) Limited() bool {
	return slices.ContainsFunc(t.Limits, func(l *Limit) bool { return !l.Observe })
}

// MayNeedApproval reports whether a rule or a limit can ask people about a call of the tool.
func (t *Tool) MayNeedApproval() bool {
	return slices.ContainsFunc(t.Rules, func(r *Rule) bool { return r.Approval != nil }) ||
		slices.ContainsFunc(t.Limits, func(l *Limit) bool { return l.Approval != nil && !l.Observe })
}

// Headers are those that the tool sends, if it makes requests.
func (t *Tool) Headers() []Header {
	if t.HTTP != nil {
		return t.HTTP.Headers
	} else if t.MCP != nil {
		return t.MCP.Headers
	}
	return nil
}

// Closed reports whether the schema refuses arguments that it does not name.
func (t *Tool) Closed() bool {
	if t.Args == nil {
		return false
	}
	others := t.Args.Source.Get("additionalProperties")
	return others != nil && others.Scalar == false
}

const (
	defaultOutputBytes = 4 << 20
	defaultSettle      = 5 * time.Minute
)

var (
	effects   = []string{string(Read), string(Idempotent), string(Write)}
	toolKinds = strings.Fields("exec http mcp func machine external")
	toolKeys  = append(strings.Fields("description effect args result trust env sandbox bind once failed_if succeeded_if reconcile settle undo final breaker max_output_bytes"), toolKinds...)
	envKeys   = strings.Fields("name from value secret")
	envName   = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// declareTools returns the file with each func tool's defaults written in.
func (l *loader) declareTools(root *node) *node {
	l.m.Tools = map[string]*Tool{}
	fields := slices.Clone(l.entries(root.Get("tools"), "tools"))
	for i, f := range fields {
		t := &Tool{Name: f.Key, Pos: f.Pos, semantics: l.semantics}
		l.m.Tools[f.Key] = t
		if l.keys(f.Value, "the tool "+t.Name, toolKeys) {
			fields[i].Value = l.declareTool(t, f)
		}
	}
	if len(fields) == 0 {
		return root
	}
	l.linkMethods(fields)
	return root.With("tools", &node{Kind: document.Map, Fields: fields})
}

func (l *loader) declareTool(t *Tool, f document.Field) *node {
	n := l.withBareURL(f.Value)
	if kinds := slices.DeleteFunc(slices.Clone(toolKinds), func(key string) bool { return n.Get(key) == nil }); len(kinds) != 1 {
		l.Addf(f.Pos, "the tool %s needs exactly one of %s", t.Name, strings.Join(toolKinds, ", "))
	} else {
		t.Kind = ToolKind(kinds[0])
	}
	t.Func = l.text(n.Get("func"), "func")
	if n.Get("func") != nil && !l.pinned {
		n = l.withFunc(t.Func, n)
	}
	if n.Get("machine") != nil {
		n = l.withChild(t, n)
		for _, key := range strings.Fields("env failed_if succeeded_if reconcile max_output_bytes") {
			if unused := n.Get(key); unused != nil {
				l.Addf(unused.Pos, "%q does nothing for a machine, whose own tools have theirs; remove it", key)
			}
		}
	}
	if external := n.Get("external"); external != nil {
		t.External = l.flag(external, "external", true)
		if !t.External {
			l.Addf(external.Pos, "external can only be true; to have pawl run the tool, say how in its place")
		} else if env := n.Get("env"); env != nil {
			l.Addf(env.Pos, "an external tool runs in its agent's own environment; remove this")
		}
	}
	t.Description = l.text(n.Get("description"), "description")
	t.Effect = Effect(l.word(n.Get("effect"), "effect", string(Write), effects...))
	t.Args, t.Result = l.schema(n.Get("args")), l.schema(n.Get("result"))
	if t.Args != nil {
		l.checkFit(n.Get("args").Pos, "a tool's args", anObject, t.Args.Shape())
	}
	if t.External && t.Result.HasFiles() {
		l.Addf(n.Get("result").Pos, "an outside agent's report can't hold a file; have it send one in a signal")
	}
	t.Breaker = l.breaker(n.Get("breaker"))
	if t.Breaker != nil {
		l.m.Breakers = append(l.m.Breakers, t)
	}
	t.MaxOutputBytes = int(l.count(n.Get("max_output_bytes"), "max_output_bytes", defaultOutputBytes, 1, value.MaxBytes))
	for _, bound := range l.entries(n.Get("bind"), "bind") {
		t.Bound = append(t.Bound, bound.Key)
		if _, known := t.Args.Shape().Field(bound.Key); !known && t.Closed() {
			l.Addf(bound.Pos, "the args of %s allow no %q; add it to their properties", t.Name, bound.Key)
		}
	}
	for i, item := range l.list(n.Get("exec"), "exec") {
		if i == 0 && item.Scalar == "" {
			l.Addf(item.Pos, "the first word of exec is empty; name the program")
		}
		t.Exec = append(t.Exec, l.argvWord(t, item))
	}
	t.Sandbox = l.sandbox(n)
	t.HTTP, t.MCP = l.http(t, n.Get("http")), l.mcp(t, n.Get("mcp"))
	if env := n.Get("env"); env != nil && (t.HTTP != nil || t.MCP != nil && t.MCP.URL != "") {
		l.Addf(env.Pos, "an http tool has no environment; give a header {env: NAME}")
	} else if env != nil && (env.Kind != document.List || len(env.Items) > 0) {
		for _, item := range l.list(env, "env") {
			t.Env = append(t.Env, l.envVar(item))
		}
	}
	return n
}

// withFunc writes a Go function's effect and schemas into its tool, so that a
// run is pinned to them and can be replayed without the function.
func (l *loader) withFunc(name string, n *node) *node {
	at := n.Get("func").Pos
	f, ok := l.funcs[name]
	if !ok && len(l.funcs) == 0 {
		l.Addf(at, "no function %q; give it to the runtime that loads this machine", name)
		return n
	} else if !ok {
		l.missing(at, "function", name, names(l.funcs))
		return n
	}
	if given := n.Get("effect"); given == nil && f.Effect != "" {
		n = n.With("effect", &node{Pos: at, Scalar: f.Effect})
	} else if given != nil {
		if rank := slices.Index(effects, value.Text(given.Scalar)); rank >= 0 && rank < slices.Index(effects, f.Effect) {
			l.Addf(given.Pos, "the function %s has the effect %s, which a machine can't lower; remove this", name, f.Effect)
		}
	}
	if n.Get("description") == nil && f.Description != "" {
		n = n.With("description", &node{Pos: at, Scalar: f.Description})
	}
	for _, part := range [][2]string{{"args", f.Args}, {"result", f.Result}} {
		if n.Get(part[0]) != nil || part[1] == "" {
			continue
		}
		own := &document.Report{File: part[0]}
		source := document.JSON([]byte(part[1]), own)
		if schema.CompileUnder(l.semantics, source, own) == nil {
			l.Addf(at, "the function %s has a bad schema: %v", name, own.Err())
			continue
		}
		n = n.With(part[0], source)
	}
	return n
}

func (l *loader) envVar(n *node) EnvVar {
	if n.Kind == document.Scalar {
		name := l.envName(n)
		return EnvVar{Name: name, From: name, Secret: true}
	}
	if !l.keys(n, "an entry of env", envKeys) {
		return EnvVar{}
	}
	name, from := l.need(n, "name", "an entry of env", "REGION"), n.Get("from")
	v := EnvVar{From: l.envName(cmp.Or(from, name))}
	v.Name = v.From
	if from != nil {
		v.Name = l.variableName(name) // It may be that of a model's key, since the value is the tool's own.
		if n.Get("value") != nil {
			l.Addf(from.Pos, "an entry of env takes from or value, and not both")
		}
	}
	v.Secret = l.flag(n.Get("secret"), "secret", n.Get("value") == nil)
	if n.Get("value") != nil {
		v.Value = new(l.systemText(n.Get("value"), "a variable's value"))
	}
	if v.Value != nil && v.Secret {
		l.Addf(n.Pos, "a value written here is stored with every run, so it can't be secret; pass it in pawl's environment")
	}
	return v
}

// envName reads the name of one of pawl's own variables, for a tool to be given.
func (l *loader) envName(n *node) string {
	if n != nil {
		l.toolVariables = append(l.toolVariables, n)
	}
	return l.variableName(n)
}

func (l *loader) variableName(n *node) string {
	name := l.text(n, "a variable's name")
	switch {
	case n == nil:
	case !envName.MatchString(name):
		l.Addf(n.Pos, "expected the name of an environment variable; to fix a value, write {name: NAME, value: TEXT}")
	case strings.EqualFold(name, "PAWL_CALL_ID"):
		l.Addf(n.Pos, "pawl sets %s itself; remove it", name)
	}
	return name
}

func (l *loader) compileTools(tools *node) {
	l.args = map[*Tool]*schema.Shape{}
	if tools == nil {
		return
	}
	for _, f := range tools.Fields {
		t, n := l.m.Tools[f.Key], f.Value
		args := cmp.Or(t.Args.Shape(), anObject)
		if len(t.Bound) > 0 {
			t.Bind = l.callScope(args, t).Template(n.Get("bind"))
			fields := maps.Clone(t.Bind.Shape().Fields)
			maps.Copy(fields, args.Fields)
			args = &schema.Shape{Type: schema.Object, Fields: fields, Open: args.Open}
		}
		l.args[t] = args
		scope := l.callScope(args, t)
		t.Once = scope.Template(n.Get("once"))
		l.compileVerdicts(t, n, scope)
		l.compileUndo(t, tools)
		t.Reconcile = l.tool(n.Get("reconcile"))
		t.Settle = l.duration(n.Get("settle"), "settle", defaultSettle, 0)
		switch {
		case n.Get("reconcile") == nil && n.Get("settle") != nil:
			l.Addf(n.Get("settle").Pos, "settle says when the answer of `reconcile` counts, and %s has none; add it, or remove this", t.Name)
		case t.Reconcile == nil:
		case t.Effect == Read:
			l.Addf(n.Get("reconcile").Pos, "a read is never unknown, so it needs no reconcile; remove it")
		case t.Reconcile.Kind == ExternalTool:
			l.Addf(n.Get("reconcile").Pos, "reconcile can't name an external tool; name a read that pawl can run")
		case t.Reconcile.File != "":
			l.Addf(n.Get("reconcile").Pos, "reconcile can't name a machine; name a read of another kind")
		case t.Reconcile.Effect != Read:
			l.Addf(n.Get("reconcile").Pos, "reconcile must name a read; give %s `effect: read`", t.Reconcile.Name)
		}
	}
}

// compileVerdicts reads the conditions that judge an attempt.
func (l *loader) compileVerdicts(t *Tool, n *node, scope *expr.Scope) {
	scope = scope.With(shapes{"exit": anInt, "status": anInt, "is_error": schema.Of(schema.Boolean), "result": nil})
	t.FailedIf, t.SucceededIf = scope.Expr(n.Get("failed_if"), schema.Boolean), scope.Expr(n.Get("succeeded_if"), schema.Boolean)
	if given := cmp.Or(n.Get("failed_if"), n.Get("succeeded_if")); given != nil && t.HTTP != nil && t.HTTP.Pages != nil {
		l.Addf(given.Pos, "a call with pages succeeds only if each page is a 2xx whose `items` is a list; put this condition there, as in `result.ok ? result.items : null`")
	}
}

// checkArgName reports a placeholder that names no argument of t.
func (l *loader) checkArgName(t *Tool, name string, at document.Pos) {
	if _, known := t.Args.Shape().Field(name); !known && !slices.Contains(t.Bound, name) {
		l.missing(at, "argument", name, t.Args.Shape().Names)
	}
}
