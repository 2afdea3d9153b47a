package expr

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/schema"
	"github.com/pawl/pawl/internal/lang/semantics"
)

const quoteHint = `; a string here is an expression, so literal text needs quotes of its own: "'like this'"`

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// wordForOperator matches the parser's complaint about `a and b`.
	wordForOperator = regexp.MustCompile(`input '(and|or)'`)
	reserved        = slices.Concat(Names, celWords, strings.Fields(
		"true false null in as break const continue else for function if import let loop package namespace return var void while"))
)

// Settings hold for all the expressions of one file.
type Settings struct {
	Semantics semantics.Version
	// Secrets may be nil, if none is hidden in what the expressions read.
	Secrets *Secrets
	// Choices are by place: a name with its fields, and [] for any item, as in calls[].tool.
	Choices map[string]Choices
	// Enums has, by place too, the texts that schemas list. Another text is only doubtful there.
	Enums map[string][]string
}

// Scope compiles expressions that read a given set of names.
type Scope struct {
	settings Settings
	names    map[string]*schema.Shape
	lets     *lets
	compiled map[string]compiledLet
	report   *document.Report
	compared *comparedTexts
	// item is where the value of `item` comes from.
	item *origin
}

// lets are a machine's named expressions. Each is compiled where it is used,
// since what it reads, such as args, differs from place to place.
type lets struct {
	env     *cel.Env
	sources map[string]*document.Node
	broken  map[string]bool // wrong in every scope, and already reported at its own line
}

type compiledLet struct {
	expr    *Expr
	problem string
}

// NewScope is [Settings.NewScope] under the present semantics.
func NewScope(names map[string]*schema.Shape, let []document.Field, report *document.Report) *Scope {
	return Settings{Semantics: semantics.Present}.NewScope(names, let, report)
}

// NewScope makes a machine's outermost scope, from some of [Names] and its lets.
// Other files' scopes may have names of their own.
func (settings Settings) NewScope(names map[string]*schema.Shape, let []document.Field, report *document.Report) *Scope {
	l := &lets{env: baseEnv(settings.Semantics), sources: map[string]*document.Node{}, broken: map[string]bool{}}
	for _, f := range let {
		if !identifier.MatchString(f.Key) || slices.Contains(reserved, f.Key) && f.Key != Tainted {
			report.Addf(f.Pos, "%q can't name a let; use letters, digits and _, and no name that expressions already have", f.Key)
			continue
		}
		l.sources[f.Key] = f.Value
	}
	if l.sources[Tainted] != nil {
		names = maps.Clone(names)
		delete(names, Tainted)
	}
	more := slices.DeleteFunc(slices.Collect(maps.Keys(names)), func(name string) bool { return slices.Contains(Names, name) })
	if more = slices.AppendSeq(more, maps.Keys(l.sources)); len(more) > 0 {
		var err error
		if l.env, err = l.env.Extend(variables(more)...); err != nil {
			panic(fmt.Sprintf("expr: %v", err))
		}
	}
	s := &Scope{settings: settings, names: names, lets: l, compiled: map[string]compiledLet{}, report: report}
	s.compared = &comparedTexts{matched: map[writtenText]bool{}}
	s.checkLets(let)
	return s
}

// checkLets compiles each let with every name available, to find the mistakes that do
// not depend on where it is used.
func (s *Scope) checkLets(let []document.Field) {
	everything := map[string]*schema.Shape{}
	for _, name := range Names {
		if s.lets.sources[name] == nil {
			everything[name] = s.names[name]
		}
	}
	widest := s.With(everything)
	var broken []string
	for _, f := range let {
		if s.lets.sources[f.Key] == nil || s.report.Full() {
			continue
		}
		if e, problem := widest.let(f.Key); e == nil {
			s.report.Addf(f.Value.Pos, "%s", problem)
			broken = append(broken, f.Key)
		}
	}
	for _, name := range broken {
		s.lets.broken[name] = true
	}
}

// With gives a scope with further names, or with other shapes for some.
func (s *Scope) With(names map[string]*schema.Shape) *Scope {
	merged := maps.Clone(s.names)
	maps.Copy(merged, names)
	inner := *s
	inner.names, inner.compiled = merged, map[string]compiledLet{}
	return &inner
}

func (s *Scope) let(name string) (e *Expr, problem string) {
	if s.lets.broken[name] {
		return &Expr{}, ""
	}
	if known, ok := s.compiled[name]; ok {
		return known.expr, known.problem
	}
	s.compiled[name] = compiledLet{problem: fmt.Sprintf("%q is defined by itself", name)}
	e, problems := s.compile(s.lets.sources[name])
	if e == nil {
		problem = text.Clip(fmt.Sprintf("in let %s: %s", name, problems[0]), 400)
	}
	s.compiled[name] = compiledLet{e, problem}
	return e, problem
}

// Expr compiles an expression, which must be able to give the type want, unless
// that is empty. It returns nil if n is nil or it reported a problem.
func (s *Scope) Expr(n *document.Node, want schema.Type) *Expr {
	if n == nil || s.report.Full() {
		return nil
	}
	e, problems := s.compile(n)
	if e != nil && want != "" && !schema.Of(want).Admits(e.shape) {
		e, problems = nil, []string{fmt.Sprintf("the expression must be of type %s, not %s", want, e.shape.Type)}
	}
	for _, problem := range problems {
		s.report.Addf(n.Pos, "%s", problem)
	}
	return e
}

func (s *Scope) compile(n *document.Node) (*Expr, []string) {
	if n.Kind != document.Scalar || n.Scalar == nil {
		return nil, []string{fmt.Sprintf("expected an expression, not %s; quote one that starts with [ or {", n.Describe())}
	}
	source := strings.TrimSpace(value.Text(n.Scalar))
	parsed, issues := s.lets.env.Parse(source)
	if issues.Err() != nil {
		first := issues.Errors()[0].Message
		first, _, _ = strings.Cut(strings.TrimPrefix(first, "Syntax error: "), " expecting {")
		hint := cmp.Or(literalHints[first], quoteHint)
		if wordForOperator.MatchString(first) || strings.HasPrefix(source, "not ") {
			hint = "; write && for and, || for or, and ! for not. If this is literal text, it needs quotes of its own: \"'like this'\""
		} else if strings.Count(source, "(") != strings.Count(source, ")") {
			hint = "; if it stands inside {…} or […], YAML has split it at a comma, so put all of it in double quotes"
		} else if strings.Contains(source, "=>") {
			hint = "; name a loop's variable before a comma, as in list.filter(x, x > 0)"
		}
		if dressedAmount.MatchString(source) {
			hint = amountHint + hint
		}
		return nil, []string{fmt.Sprintf("%q is not an expression: %s%s", text.Clip(source, 60), text.Clip(first, 120), hint)}
	}
	tree := parsed.NativeRep()
	t := typer{scope: s, factory: ast.NewExprFactory(), nextID: ast.MaxID(tree) + 1, lets: map[string]*Expr{}, singleWord: identifier.MatchString(source)}
	shape, number := t.typeAll(tree, source)
	if len(t.problems) > 0 {
		return nil, t.problems
	}
	checked, issues := s.lets.env.Check(parsed)
	if issues.Err() != nil {
		return nil, []string{explain(issues.Errors()[0].Message)}
	}
	if t.checkEquals(checked.NativeRep()); len(t.problems) > 0 {
		return nil, t.problems
	}
	if shape == nil {
		shape = shapeOfType(checked.OutputType())
		if shape != nil && shape.Type == schema.Integer && !number.isInt && !s.settings.Semantics.FloatNumbers() {
			shape = schema.Of(schema.Number)
		}
	}
	e := &Expr{Source: source, scope: s, shape: shape, lets: t.lets, brief: text.Clip(strings.Join(strings.Fields(source), " "), 120)}
	e.numberType, e.intQuotients = number, intQuotients(tree)
	if t.lets[Tainted] == nil {
		e.direct = directOf(checked.NativeRep().Expr())
	}
	e.origin = (&tracer{scope: s, source: n, lets: t.lets}).trace(checked.NativeRep().Expr(), nil)
	checks := &operandChecks{}
	if s.settings.Secrets != nil && !s.settings.Semantics.ActsOnDamagedValues() {
		checks = addOperandChecks(checked.NativeRep(), t.lets, s.settings.Secrets)
	}
	e.secrets, e.optionals = checks.secrets, checks.optionals
	var err error
	if e.program, err = e.plan(checked.NativeRep(), checks); err != nil {
		return nil, []string{err.Error()}
	}
	e.hasDenial = !s.settings.Semantics.FirstLanguage() && e.namesDenial()
	return e, nil
}
