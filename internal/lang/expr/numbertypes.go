package expr

import (
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
)

// This file works out at load which numbers are ints. That alone decides whether a division
// drops its remainder, so that it never depends on whether a value happens to be whole. CEL's
// checker can't be asked: it takes the type of `dynamic + 1` from the 1.

// numberType is what is known at load of a value as a number. Its zero value knows nothing.
type numberType struct {
	isInt, isDecimal bool
	// truncated says that it comes from a division that dropped its remainder.
	truncated bool
	// isList says that the fields above describe the items of a list.
	isList bool
	// literalText is the value, if that is literal text.
	literalText types.String
	// listed describes each item of a list that is written out.
	listed []numberType
}

var (
	intNumber     = numberType{isInt: true}
	decimalNumber = numberType{isDecimal: true}

	// intFunctions give an int, as do a time's getHours and its kin.
	intFunctions = []string{overloads.Size, overloads.TypeConvertInt, overloads.TypeConvertUint, "indexOf", "lastIndexOf"}
)

func (n numberType) asList() numberType {
	if n.isList {
		return numberType{}
	}
	return numberType{isInt: n.isInt, isDecimal: n.isDecimal, truncated: n.truncated, isList: true}
}

func (n numberType) item() numberType {
	if !n.isList {
		return numberType{}
	}
	n.isList = false
	return n
}

// joinTypes describes a value that is one of some others, or is computed from them.
func joinTypes(all ...numberType) numberType {
	joined := numberType{isInt: len(all) > 0, isList: len(all) > 0 && all[0].isList}
	for _, n := range all {
		joined.isInt = joined.isInt && n.isInt && n.isList == joined.isList
		joined.isDecimal = joined.isDecimal || n.isDecimal
		joined.truncated = joined.truncated || n.truncated
	}
	return joined
}

// numberTyper goes over a tree that the typer has finished with. It marks the divisions of
// ints, leaves int as the only type of number, and reports mistakes.
type numberTyper struct {
	*typer
	// typeNames are the names of types of number that the expression uses.
	typeNames map[string]bool
}

// typeNumbers gives the type of the whole expression.
func (t *typer) typeNumbers(e ast.Expr) numberType {
	n := numberTyper{typer: t, typeNames: map[string]bool{}}
	whole := n.visit(e, map[string]numberType{})
	if len(n.typeNames) > 0 && !n.typeNames[overloads.TypeConvertDouble] {
		t.addf("the type of every number is double; write `type(X) == double` to ask for a number, or `X %% 1 == 0` for a whole one")
	}
	return whole
}

// visit is given the types of the loop variables and bindings round e.
func (n numberTyper) visit(e ast.Expr, locals map[string]numberType) numberType {
	switch e.Kind() {
	case ast.LiteralKind:
		s, _ := e.AsLiteral().(types.String)
		return numberType{isInt: isNumber(e.AsLiteral()), literalText: s}
	case ast.IdentKind:
		return n.name(e.AsIdent(), locals)
	case ast.ComprehensionKind:
		return n.loop(e.AsComprehension(), locals)
	default:
	}
	var operands []numberType
	for _, part := range parts(e) {
		operands = append(operands, n.visit(part, locals))
	}
	switch {
	case e.Kind() == ast.CallKind:
		return n.call(e, operands)
	case e.Kind() == ast.ListKind && len(e.AsList().OptionalIndices()) == 0:
		list := joinTypes(operands...).asList()
		list.listed = operands
		return list
	}
	return numberType{}
}

func (n numberTyper) name(name string, locals map[string]numberType) numberType {
	if local, ok := locals[name]; ok {
		return local
	}
	if let := n.lets[name]; let != nil {
		return let.numberType
	}
	if name == overloads.TypeConvertInt || name == overloads.TypeConvertUint || name == overloads.TypeConvertDouble {
		n.typeNames[name] = true
	}
	return numberType{}
}

func (n numberTyper) loop(c ast.ComprehensionExpr, outer map[string]numberType) numberType {
	over := n.visit(c.IterRange(), outer)
	start := n.visit(c.AccuInit(), outer)
	locals := maps.Clone(outer)
	locals[c.AccuVar()] = start
	if c.LoopCondition().AsLiteral() == types.False { // it only binds a name
		return n.visit(c.Result(), locals)
	}
	// Only map and filter give numbers: they start from an empty list, and add to it. Taking
	// that for a list of ints leaves the step with the type of what they add.
	locals[c.AccuVar()] = numberType{}
	if c.AccuInit().Kind() == ast.ListKind {
		locals[c.AccuVar()] = intNumber.asList()
	}
	locals[c.IterVar()] = over.item()
	n.visit(c.LoopCondition(), locals)
	locals[c.AccuVar()] = n.visit(c.LoopStep(), locals)
	return n.visit(c.Result(), locals)
}

func (n numberTyper) call(e ast.Expr, operands []numberType) numberType {
	function, all := e.AsCall().FunctionName(), joinTypes(operands...)
	rename := func(to string) { e.SetKindCase(n.factory.NewCall(0, to, e.AsCall().Args()...)) }
	if function == overloads.TypeConvertDouble || function == overloads.TypeConvertUint {
		n.wrap(e, integerHint)
	}
	switch function {
	case integerHint:
		return numberType{isInt: true, truncated: all.truncated}
	case numberHint:
		isLet := n.lets[e.AsCall().Args()[0].AsIdent()] != nil
		rename(integerHint)
		return numberType{isDecimal: all.isDecimal || !isLet, truncated: all.truncated}
	case numbersHint:
		rename(arrayHint)
		return decimalNumber.asList()
	case arrayHint, stringHint, sortedKeys, overloads.TypeConvertDyn:
		return operands[0]
	case operators.Negate, "sort", "reverse", "distinct", "slice":
		return joinTypes(operands[0])
	case operators.Index:
		return operands[0].item()
	case operators.Conditional:
		return joinTypes(operands[1:]...)
	case "range":
		return intNumber.asList()
	case decimalName, overloads.TypeConvertDouble, "round", "fixed":
		n.checkQuotient(joinTypes(operands[0], decimalNumber))
		return numberType{isDecimal: function != "fixed" && (function != "round" || len(operands) > 1)}
	case "abs", "min", "max", "sum":
		n.checkQuotient(all)
		return numberType{isDecimal: all.isDecimal, truncated: all.truncated}
	case operators.Add, operators.Subtract, operators.Multiply, operators.Divide, operators.Modulo:
		if !all.isList {
			n.checkQuotient(all)
		}
		if function == operators.Multiply && all.truncated && !all.isDecimal {
			n.refuseQuotient("is multiplied")
		}
		if function == operators.Divide && all.isInt {
			rename(intQuotient)
			all.truncated = true
		}
		return all
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		n.checkOrder(operands)
		if all.truncated && !all.isInt {
			n.refuseQuotient("is compared with what may be a decimal")
		}
	case operators.Equals, operators.NotEquals, operators.In:
		n.checkQuotient(all)
	case "format":
		n.checkFormat(operands[0].literalText, operands[len(operands)-1].listed)
	}
	return numberType{isInt: slices.Contains(intFunctions, function) || strings.HasPrefix(function, "get")}
}

// checkQuotient is given the joined type of some operands.
func (n numberTyper) checkQuotient(operands numberType) {
	if operands.truncated && operands.isDecimal {
		n.refuseQuotient("is used as a decimal")
	}
}

func (n numberTyper) refuseQuotient(use string) {
	n.addf("dividing one int by another drops the remainder, so 99 / 100 is 0, but the result %s; "+
		"write decimal(A) / B to keep the fraction, or int(A / B) to drop it", use)
}

// checkFormat looks for a quotient that is to be written with places after its point.
func (n numberTyper) checkFormat(layout types.String, items []numberType) {
	clauses := slices.DeleteFunc(formatClause.FindAllString(string(layout), -1), func(clause string) bool { return clause == "%%" })
	for i, clause := range clauses[:min(len(clauses), len(items))] {
		if strings.HasSuffix(clause, "f") || strings.HasSuffix(clause, "e") {
			n.checkQuotient(joinTypes(items[i], decimalNumber))
		}
	}
}

func (n numberTyper) checkOrder(operands []numberType) {
	for _, operand := range operands {
		if isAmountText(operand.literalText) {
			n.addf("'%s' is text, and as text '12000' comes before '5000'; "+
				"convert the other side with decimal(), and write the number with no quotes", text.Clip(string(operand.literalText), 40))
		}
	}
}

// divisions lists the divisions of a tree, in an order that typing does not change.
func divisions(tree *ast.AST) (all []ast.Expr) {
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if function := e.AsCall().FunctionName(); function == operators.Divide || function == intQuotient {
			all = append(all, e)
		}
	}))
	return all
}

func intQuotients(tree *ast.AST) (all []bool) {
	for _, division := range divisions(tree) {
		all = append(all, division.AsCall().FunctionName() == intQuotient)
	}
	return all
}

// showNumbers changes a tree that was parsed from e's source, so that it shows e's numbers as
// they are evaluated: each literal exactly, and each division that drops its remainder as such.
func (e *Expr) showNumbers(tree *ast.AST) {
	factory := ast.NewExprFactory()
	eachNumberLiteral(tree, e.Source, func(literal ast.Expr, _ string, number any, err error) {
		if err != nil { // only semantics 1 loads a literal past the limit, as a double
			number, _ = value.Float(literal.AsLiteral().Value().(float64))
		}
		literal.SetKindCase(factory.NewLiteral(0, numberOf(number)))
	})
	for i, division := range divisions(tree) {
		if e.intQuotients[i] {
			division.SetKindCase(factory.NewCall(0, intQuotient, division.AsCall().Args()...))
		}
	}
}
