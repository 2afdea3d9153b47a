package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/lang/schema"
)

// celWords are identifiers that CEL itself gives a meaning.
var celWords = strings.Fields("bool bytes double dyn int list map null_type string type uint optional optional_type cel lists strings google")

// typer works out the shape of each part of a parsed expression. It reports
// unknown names and fields, and wraps each read of known type in a call that
// declares that type to CEL's checker.
type typer struct {
	scope    *Scope
	factory  ast.ExprFactory
	nextID   int64
	locals   []local
	equals   [][2]ast.Expr // the operands of each == and !=
	lets     map[string]*Expr
	problems []string
	// singleWord says that the expression is one bare word.
	singleWord bool
}

type local struct {
	name  string
	shape *schema.Shape
}

// part is what is known of a part of an expression.
type part struct {
	shape    *schema.Shape
	path     string // as written, if it is a read
	optional bool
}

func (t *typer) addf(format string, args ...any) {
	t.problems = append(t.problems, fmt.Sprintf(format, args...))
}

// wrap turns e into function(e), and returns the inner e.
func (t *typer) wrap(e ast.Expr, function string) ast.Expr {
	inner := t.factory.NewUnspecifiedExpr(t.nextID)
	t.nextID++
	inner.SetKindCase(e)
	e.SetKindCase(t.factory.NewCall(0, function, inner))
	return inner
}

// typeAll types a whole expression, which has just been parsed from source.
func (t *typer) typeAll(tree *ast.AST, source string) (*schema.Shape, numberType) {
	if t.scope.settings.Semantics.FloatNumbers() {
		return t.use(tree.Expr()), numberType{}
	}
	t.makeLiteralsExact(tree, source)
	shape := t.use(tree.Expr())
	return shape, t.typeNumbers(tree.Expr())
}

// use types e where its value is used.
func (t *typer) use(e ast.Expr) *schema.Shape {
	p := t.infer(e)
	switch {
	case p.shape == nil || p.optional:
		return nil
	case p.path == "":
	case p.shape.Elem != nil && p.shape.Elem.Type == schema.Number:
		t.wrap(e, numbersHint)
	default:
		t.wrap(e, "@"+string(p.shape.Type))
	}
	return p.shape
}

func (t *typer) infer(e ast.Expr) part {
	switch e.Kind() {
	case ast.IdentKind:
		return t.name(e.AsIdent())
	case ast.SelectKind:
		field := t.field(t.infer(e.AsSelect().Operand()), e.AsSelect().FieldName())
		if !e.AsSelect().IsTestOnly() {
			return field
		}
	case ast.CallKind:
		return t.call(e.AsCall())
	case ast.ComprehensionKind:
		return t.comprehension(e.AsComprehension())
	case ast.ListKind:
		t.useAll(e.AsList().Elements()...)
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			t.useAll(entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
	}
	return part{}
}

// useAll types each of the parts where its value is used.
func (t *typer) useAll(parts ...ast.Expr) {
	for _, e := range parts {
		t.use(e)
	}
}

func (t *typer) name(name string) part {
	for _, l := range slices.Backward(t.locals) {
		if l.name == name {
			return part{shape: l.shape, path: name}
		}
	}
	if shape, ok := t.scope.names[name]; ok {
		return part{shape: shape, path: name}
	}
	switch {
	case t.scope.lets.sources[name] != nil:
		let, problem := t.scope.let(name)
		if let == nil {
			t.addf("%s", problem)
			return part{}
		}
		t.lets[name] = let
		return part{shape: let.shape, path: name}
	case slices.Contains(Names, name):
		t.addf("%q can't be read here, where the names are %s", name, strings.Join(slices.Sorted(maps.Keys(t.scope.names)), ", "))
	case !slices.Contains(celWords, name):
		known := slices.AppendSeq(slices.Collect(maps.Keys(t.scope.names)), maps.Keys(t.scope.lets.sources))
		hint := text.Hint(name, known)
		if args := t.scope.names["args"]; args != nil && slices.Contains(args.Names(), name) {
			hint = fmt.Sprintf("; did you mean args.%s?", name)
		} else if input := t.scope.names["input"]; input != nil && slices.Contains(input.Names(), name) {
			hint = fmt.Sprintf("; did you mean input.%s?", name)
		}
		if !strings.Contains(hint, "did you mean") {
			hint = quoteHint
		} else if t.singleWord {
			hint += " Or, for literal text, write \"'" + name + "'\""
		}
		t.addf("unknown name %q%s", name, hint)
	}
	return part{}
}

func (t *typer) field(of part, name string) part {
	shape, ok := of.shape.Field(name)
	switch {
	case ok:
	case name == "length" && (of.shape.Type == schema.Array || of.shape.Type == schema.String):
		t.addf("%s is of type %s, and has no field %q; write size(%[1]s)", of.path, of.shape.Type, name)
	case of.shape.Type != schema.Object:
		t.addf("%s is of type %s, and has no field %q", of.path, of.shape.Type, name)
	default:
		t.addf("%s has no field %q%s", of.path, name, text.Hint(name, of.shape.Names()))
	}
	return part{shape: shape, path: of.path + "." + name, optional: of.optional}
}

func (t *typer) call(call ast.CallExpr) part {
	args := call.Args()
	switch function := call.FunctionName(); function {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		of := t.infer(args[0])
		of.optional = of.optional || function != operators.Index
		if name, ok := args[1].AsLiteral().(types.String); ok {
			return t.field(of, string(name))
		}
		t.use(args[1])
		return part{shape: of.shape.Item(), path: of.path + "[…]", optional: of.optional}
	case operators.Equals, operators.NotEquals:
		// CEL's checker refuses int == double and x == null. checkEquals refuses
		// the comparisons that really can't hold.
		t.useAll(args...)
		t.equals = append(t.equals, [2]ast.Expr{t.wrap(args[0], "dyn"), args[1]})
		return part{}
	}
	if !t.checkFunction(call) {
		return part{}
	}
	if call.IsMemberFunction() {
		t.use(call.Target())
	}
	t.useAll(args...)
	return part{}
}

func (t *typer) comprehension(c ast.ComprehensionExpr) part {
	literal := c.IterRange().Kind() == ast.ListKind
	over := t.use(c.IterRange())
	if !literal {
		t.wrap(c.IterRange(), sortedKeys)
	}
	// Of the macros, cel.bind alone starts from a value with a known shape.
	start := t.use(c.AccuInit())
	outer := t.locals
	t.locals = append(slices.Clip(outer), local{c.AccuVar(), start})
	result := t.use(c.Result())
	t.locals = append(t.locals, local{c.IterVar(), over.Item()})
	keeps := keepsItems(c)
	t.useAll(c.LoopCondition(), c.LoopStep())
	t.locals = outer
	if keeps && over.Item() != nil {
		return part{shape: over}
	}
	return part{shape: result}
}

// keepsItems reports whether c is a filter: its step is `cond ? accu + [item] : accu`.
func keepsItems(c ast.ComprehensionExpr) bool {
	step := c.LoopStep().AsCall()
	if step.FunctionName() != operators.Conditional || step.Args()[1].AsCall().FunctionName() != operators.Add {
		return false
	}
	added := step.Args()[1].AsCall().Args()[1].AsList().Elements()
	return len(added) == 1 && added[0].AsIdent() == c.IterVar()
}

func (t *typer) checkEquals(checked *ast.AST) {
	family := func(e ast.Expr) string {
		switch kind := checked.GetType(e.ID()).Kind(); kind {
		case types.IntKind, types.UintKind, types.DoubleKind:
			return "number"
		case types.DynKind, types.AnyKind, types.NullTypeKind, types.TypeParamKind:
			return ""
		}
		return checked.GetType(e.ID()).TypeName()
	}
	for _, pair := range t.equals {
		if a, b := family(pair[0]), family(pair[1]); a != b && a != "" && b != "" {
			t.addf("a %s never equals a %s; convert one of them", a, b)
		}
	}
}

// shapeOfType gives what CEL's checker found, where the typer found nothing.
func shapeOfType(t *types.Type) *schema.Shape {
	for name, known := range celTypes {
		if known.Kind() == t.Kind() {
			return schema.Of(name)
		}
	}
	return nil
}
