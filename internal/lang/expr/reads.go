package expr

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/pawl/pawl/internal/data/document"
)

// Path is one of [Names], and then fields.
type Path []string

// Within reports whether p is other, or a part of it.
func (p Path) Within(other Path) bool {
	return len(p) >= len(other) && slices.Equal(p[:len(other)], other)
}

// Read is something that an expression depends on.
type Read struct {
	Path Path
	// Tested says that it is read by has() or as an optional, and so may be absent.
	Tested bool
	// Into is where in a template's value it goes. Copied says that it goes there as
	// it is, field for field.
	Into   []string
	Copied bool
}

// tree parses the source again: the compiled tree has the typer's calls in it.
func (e *Expr) tree() *ast.AST {
	e.parseOnce.Do(func() {
		parsed, _ := presentEnv().Parse(e.Source)
		e.parsed = parsed.NativeRep()
		e.showNumbers(e.parsed)
	})
	return e.parsed
}

// Reads lists all that the value can depend on, through lets too. It may list more:
// a local variable that hides a name is taken for that name.
func (e *Expr) Reads() []Read {
	if e == nil {
		return nil
	}
	e.readOnce.Do(func() {
		root := e.tree().Expr()
		e.collect(root)
		if path, _ := e.path(root); path != nil {
			e.reads[0].Copied = true
		}
	})
	return e.reads
}

func (e *Expr) collect(n ast.Expr) {
	if path, tested := e.path(n); path != nil {
		e.reads = append(e.reads, Read{Path: path, Tested: tested})
		return
	} else if let := e.lets[n.AsIdent()]; let != nil {
		for _, read := range let.Reads() {
			if !slices.ContainsFunc(e.reads, func(r Read) bool { return slices.Equal(r.Path, read.Path) && r.Tested == read.Tested }) {
				e.reads = append(e.reads, Read{Path: read.Path, Tested: read.Tested})
			}
		}
		return
	}
	for _, part := range parts(n) {
		e.collect(part)
	}
}

func parts(n ast.Expr) (all []ast.Expr) {
	switch n.Kind() {
	case ast.SelectKind:
		all = append(all, n.AsSelect().Operand())
	case ast.CallKind:
		if call := n.AsCall(); call.IsMemberFunction() {
			all = append(all, call.Target())
		}
		all = append(all, n.AsCall().Args()...)
	case ast.ListKind:
		all = n.AsList().Elements()
	case ast.MapKind:
		for _, entry := range n.AsMap().Entries() {
			all = append(all, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
	case ast.StructKind:
		for _, field := range n.AsStruct().Fields() {
			all = append(all, field.AsStructField().Value())
		}
	case ast.ComprehensionKind:
		c := n.AsComprehension()
		all = append(all, c.IterRange(), c.AccuInit(), c.LoopCondition(), c.LoopStep(), c.Result())
	default:
	}
	return all
}

// path gives what n names, if it is a name with only constant fields after it, or a let
// that is one.
func (e *Expr) path(n ast.Expr) (path Path, tested bool) {
	var of ast.Expr
	var field string
	switch call := n.AsCall(); {
	case n.Kind() == ast.IdentKind && e.lets[n.AsIdent()] == nil && slices.Contains(Names, strings.TrimPrefix(n.AsIdent(), ".")):
		return Path{strings.TrimPrefix(n.AsIdent(), ".")}, false
	case e.lets[n.AsIdent()] != nil:
		if reads := e.lets[n.AsIdent()].Reads(); len(reads) == 1 && reads[0].Copied {
			return reads[0].Path, reads[0].Tested
		}
		return nil, false
	case n.Kind() == ast.SelectKind:
		of, field, tested = n.AsSelect().Operand(), n.AsSelect().FieldName(), n.AsSelect().IsTestOnly()
	case slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, call.FunctionName()):
		key, isText := call.Args()[1].AsLiteral().(types.String)
		if !isText {
			return nil, false
		}
		of, field, tested = call.Args()[0], string(key), call.FunctionName() != operators.Index
	default:
		return nil, false
	}
	path, before := e.path(of)
	if path == nil {
		return nil, false
	}
	return append(slices.Clip(path), field), tested || before
}

// Reads lists all that the template's value can depend on.
func (t *Template) Reads() (reads []Read) {
	if t == nil {
		return nil
	} else if t.expr != nil {
		return t.expr.Reads()
	}
	for i, part := range t.parts {
		for _, read := range part.Reads() {
			if t.node.Kind == document.Map {
				read.Into = append([]string{t.node.Fields[i].Key}, read.Into...)
			} else {
				read.Into, read.Copied = nil, false
			}
			reads = append(reads, read)
		}
	}
	return reads
}
