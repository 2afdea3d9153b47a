package expr

import (
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
)

// This file finds where an expression goes through `calls`, a signal's payloads, or a list made
// from those, and puts a [shortcut] there. A shortcut either gives the result, or hands the plain
// form those of the items that can matter. Every error comes from the plain form.
//
// What is worked out for one item alone is charged to that item, under a limit of its own. So
// the charge for an expression does not depend on what a [Memory] has.

// The calls that stand for a [shortcut], for the list that it hands on, and for a series as the run has it.
const shortcutName, handedName, seriesName = "@shortcut", "@handed", "@series"

// transparent are the calls that give their argument, unless they refuse it.
var transparent = []string{overloads.TypeConvertDyn, arrayHint, numbersHint, sortedKeys, checkOperand, "@object"}

// shortcuts are those of one expression, by the ids of their calls.
type shortcuts struct {
	expr    *Expr
	tree    *ast.AST
	factory ast.ExprFactory
	nextID  int64
	byID    map[int64]*shortcut
	// compile makes a program of a part of the tree.
	compile func(ast.Expr) (cel.Program, error)
	err     error
}

// bare gives e without the transparent calls round it.
func bare(e ast.Expr) ast.Expr {
	for e.Kind() == ast.CallKind && slices.Contains(transparent, e.AsCall().FunctionName()) {
		e = e.AsCall().Args()[0]
	}
	return e
}

// add changes e, and reports whether it gives a series. locals are the names that loops and bindings
// round it have taken. A loop's step is left alone, but for a search in a series that a let has made.
func (s *shortcuts) add(e ast.Expr, locals []string, inLoop bool) (givesSeries bool) {
	e = bare(e)
	switch name, args := e.AsCall().FunctionName(), parts(e); {
	case e.Kind() == ast.IdentKind && slices.Contains(locals, e.AsIdent()):
	case e.Kind() == ast.IdentKind && s.expr.lets[e.AsIdent()] != nil:
		return s.expr.lets[e.AsIdent()].givesSeries
	case !inLoop && s.isSource(e, locals):
		s.replace(e, seriesName, &shortcut{signal: e.AsSelect().FieldName()}, s.moved(e))
		return true
	case e.Kind() == ast.ComprehensionKind:
		loop := e.AsComprehension()
		overSeries, inner := s.add(loop.IterRange(), locals, inLoop), append(slices.Clip(locals), loop.IterVar(), loop.AccuVar())
		s.add(loop.AccuInit(), locals, inLoop)
		s.add(loop.Result(), inner, inLoop)
		if overSeries && !inLoop {
			return s.addLoop(e, locals)
		}
		s.add(loop.LoopStep(), inner, true)
	case len(args) == 0:
	default:
		ofSeries := s.add(args[0], locals, inLoop)
		for _, arg := range args[1:] {
			s.add(arg, locals, inLoop)
		}
		switch field, named := bare(args[len(args)-1]).AsLiteral().(types.String); {
		case !ofSeries:
		case name == mentionsName || name == mentionsIDName:
			s.shorten(e, args[0], &shortcut{kind: searches}, args[1])
		case name == "sum" && len(args) == 1 && !inLoop:
			s.shorten(e, args[0], &shortcut{kind: sums})
		case name == fieldsName && named && !inLoop:
			s.shorten(e, args[0], &shortcut{kind: gathers, field: field})
			return true
		}
	}
	return false
}

func (s *shortcuts) isSource(e ast.Expr, locals []string) bool {
	name, want := e, "calls"
	if e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly() {
		name, want = bare(e.AsSelect().Operand()), "signals"
	}
	return name.Kind() == ast.IdentKind && name.AsIdent() == want && !slices.Contains(locals, want)
}

// moved gives what e is now under a new id, so that e can become something else.
func (s *shortcuts) moved(e ast.Expr) ast.Expr {
	s.nextID++
	inner := s.factory.NewUnspecifiedExpr(s.nextID)
	inner.SetKindCase(e)
	if reference, has := s.tree.ReferenceMap()[e.ID()]; has {
		s.tree.SetReference(s.nextID, reference)
		delete(s.tree.ReferenceMap(), e.ID())
	}
	s.tree.SetType(s.nextID, s.tree.GetType(e.ID()))
	s.byID[s.nextID] = s.byID[e.ID()]
	return inner
}

func (s *shortcuts) replace(e ast.Expr, name string, cut *shortcut, args ...ast.Expr) {
	s.byID[e.ID()] = cut
	e.SetKindCase(s.factory.NewCall(e.ID(), name, args...))
}

// shorten turns e, which has list in it, into a shortcut. Its arguments are the list, the plain form and the keys.
func (s *shortcuts) shorten(e, list ast.Expr, cut *shortcut, keys ...ast.Expr) {
	list, cut.secrets = bare(list), s.expr.secrets
	source := s.moved(list)
	s.nextID++
	s.replace(list, handedName, nil, s.factory.NewLiteral(s.nextID, types.NullValue)) // CEL plans no unknown call without an argument.
	s.replace(e, shortcutName, cut, append([]ast.Expr{source, s.moved(e)}, keys...)...)
}

// addLoop knows the steps that CEL's macros expand to.
func (s *shortcuts) addLoop(e ast.Expr, locals []string) (givesSeries bool) {
	loop := e.AsComprehension()
	cut, step := &shortcut{kind: narrows, item: loop.IterVar()}, loop.LoopStep()
	var keys []ast.Expr
	whole := true // It says that the shortcut tests all of the loop's condition.
	var require func(test ast.Expr, wanted bool)
	require = func(test ast.Expr, wanted bool) {
		name, sides := test.AsCall().FunctionName(), parts(test)
		switch {
		case name == operators.LogicalNot:
			require(sides[0], !wanted)
			return
		case name == operators.LogicalAnd && wanted, name == operators.LogicalOr && !wanted:
			for _, side := range sides {
				require(side, wanted)
			}
			return
		case s.isOfItem(test, cut.item, locals):
			cut.tests = append(cut.tests, partTest{s.program(test), types.Bool(wanted)})
			return
		case name == operators.Equals && wanted, name == operators.NotEquals && !wanted:
			for i, side := range sides {
				if s.isOfItem(side, cut.item, locals) && !slices.Contains(freeNames(sides[1-i]), cut.item) {
					cut.keys, keys = append(cut.keys, s.program(side)), append(keys, sides[1-i])
					return
				}
			}
		}
		whole = false
	}
	switch name := step.AsCall().FunctionName(); name {
	case operators.LogicalOr, operators.LogicalAnd: // exists and all
		require(parts(step)[1], name == operators.LogicalOr)
	case operators.Conditional: // filter, exists_one, and map with a condition
		require(parts(step)[0], true)
		step = parts(step)[1]
	}
	if step.AsCall().FunctionName() == operators.Add && whole {
		if added := parts(step)[1].AsList().Elements(); len(added) == 1 && s.isOfItem(added[0], cut.item, locals) {
			cut.kind, cut.gives = makesList, s.program(added[0])
		}
	}
	s.shorten(e, loop.IterRange(), cut, keys...)
	return cut.kind == makesList
}

func (s *shortcuts) program(e ast.Expr) cel.Program {
	program, err := s.compile(e)
	if err != nil {
		s.err = err
	}
	return program
}

// isOfItem reports whether e reads nothing but a loop's item, and what is the same all through a run.
func (s *shortcuts) isOfItem(e ast.Expr, item string, locals []string) bool {
	lasting := func(name string) bool { return name == "input" || name == "principal" }
	return !slices.ContainsFunc(freeNames(e), func(name string) bool {
		let := s.expr.lets[name]
		switch {
		case name == item:
			return false
		case slices.Contains(locals, name):
			return true
		case let != nil:
			return slices.ContainsFunc(let.Reads(), func(r Read) bool { return !lasting(r.Path[0]) })
		}
		return !lasting(name) && !slices.Contains(celWords, name)
	})
}
