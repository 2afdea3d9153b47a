package expr

import (
	"cel.dev/cel-go/common/ast"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/schema"
)

// Template builds a value: its strings are expressions, its other scalars are
// literals, and its maps and lists nest. A nil Template gives nil.
type Template struct {
	node  *document.Node
	expr  *Expr
	parts []*Template // of a list or a map, in order
	shape *schema.Shape
}

// Template compiles a template. It returns nil if n is nil.
func (s *Scope) Template(n *document.Node) *Template {
	if n == nil {
		return nil
	}
	t := &Template{node: n}
	switch source, isText := n.Scalar.(string); {
	case n.Kind == document.List:
		t.shape = schema.Of(schema.Array)
		for i, item := range n.Items {
			t.parts = append(t.parts, s.Template(item))
			if i == 0 {
				t.shape.Elem = t.parts[0].shape
			}
			t.shape.Elem = schema.Join(t.shape.Elem, t.parts[i].shape)
		}
	case n.Kind == document.Map:
		t.shape = schema.ObjectOf(map[string]*schema.Shape{})
		for i, f := range n.Fields {
			t.parts = append(t.parts, s.Template(f.Value))
			t.shape.Fields[f.Key] = t.parts[i].shape
		}
	case isText && !s.settings.Semantics.FirstLanguage() && misreadAsNumber(source) != "":
		s.report.Addf(n.Pos, "%s", misreadAsNumber(source))
	case isText:
		if t.expr = s.Expr(n, ""); t.expr != nil {
			t.shape = t.expr.shape
		}
	case value.TypeName(n.Scalar) == string(schema.Integer) && !s.settings.Semantics.FloatNumbers():
		t.shape = schema.Of(schema.Number) // 100 may have been written as 100.00
	case n.Scalar != nil:
		t.shape = schema.Of(schema.Type(value.TypeName(n.Scalar)))
	}
	return t
}

// Shape is what is known of the template's value.
func (t *Template) Shape() *schema.Shape {
	if t == nil {
		return nil
	}
	return t.shape
}

// Items gives the most items of a list that is written out, in the file or in an expression.
func (t *Template) Items() (n int, known bool) {
	if t == nil || t.node == nil {
		return 0, false
	} else if t.expr == nil || t.expr.program == nil {
		return len(t.parts), t.node.Kind == document.List
	}
	_, list := t.expr.resolve(t.expr.tree().Expr())
	return list.AsList().Size(), list.Kind() == ast.ListKind
}

// Eval builds the value, which shares nothing that vars may change.
func (t *Template) Eval(vars Vars) (any, error) {
	if t == nil {
		return nil, nil
	}
	return t.eval(vars, &exporter{}, 0)
}

func (t *Template) eval(vars Vars, x *exporter, depth int) (any, error) {
	if t.expr != nil {
		return t.expr.value(vars, x, depth)
	}
	if t.node.Kind == document.Scalar {
		return t.node.Scalar, nil
	}
	items := make([]any, len(t.parts))
	for i, part := range t.parts {
		var err error
		if items[i], err = part.eval(vars, x, depth+1); err != nil {
			return nil, err
		}
	}
	if t.node.Kind == document.List {
		return items, nil
	}
	object := make(map[string]any, len(items))
	for i, f := range t.node.Fields {
		object[f.Key] = items[i]
	}
	return object, nil
}
