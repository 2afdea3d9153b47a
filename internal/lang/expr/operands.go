package expr

import (
	"regexp"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/pawl/pawl/internal/data/value"
)

// This file puts a search for hidden secrets round each operand that is computed on. A
// function that is not named here has all of every operand searched, so a new one is safe.

const (
	// checkOperand is the call that stands for a search in the tree.
	checkOperand = "@checked"
	// searchVariable is the name under which an activation offers its markSearch.
	searchVariable = "@search"
)

var (
	// passingFunctions keep every mark whole, or take only booleans.
	passingFunctions = slices.Concat(typeHints, []string{
		numberHint, "@timestamp", arrayHint, numbersHint, overloads.TypeConvertDyn, overloads.TypeConvertString, operators.Add, "join",
		operators.Conditional, operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot, operators.NotStrictlyFalse,
		"optional.of", "optional.ofNonZeroValue", "optional.unwrap", "unwrapOpt", "hasValue", "value", "or", "orValue",
	})
	// shallowFunctions do not look into the items of a list or a map.
	shallowFunctions = []string{overloads.Size, overloads.TypeConvertType, "first", "last", "reverse", "slice"}
	// declaredKeys are the objects whose keys come from the machine or from pawl.
	declaredKeys = []string{"data", "last", "signals", "visits", "principal"}

	hexClause = regexp.MustCompile(`%[.0-9]*[xX]`)
)

// operandCheck searches the part of an operand on which the result depends.
type operandCheck func(s *markSearch, operand ref.Val)

// operandChecks are the searches of one expression, by the ids of their calls.
type operandChecks struct {
	secrets *Secrets
	byID    map[int64]operandCheck
	factory ast.ExprFactory
	nextID  int64
	// optionals says that the expression or one of its lets makes an optional.
	optionals bool
	// locals are the variables of its loops and bindings.
	locals []string
}

// addOperandChecks changes a tree that CEL has checked.
func addOperandChecks(tree *ast.AST, lets map[string]*Expr, secrets *Secrets) *operandChecks {
	c := &operandChecks{secrets: secrets, byID: map[int64]operandCheck{}, factory: ast.NewExprFactory(), nextID: ast.MaxID(tree) + 1}
	for _, t := range tree.TypeMap() {
		c.optionals = c.optionals || t.TypeName() == types.OptionalType.TypeName()
	}
	for _, let := range lets {
		c.optionals = c.optionals || let.optionals
	}
	for _, loop := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.ComprehensionKind)) {
		c.locals = append(c.locals, loop.AsComprehension().IterVar(), loop.AsComprehension().AccuVar())
	}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(c.visit))
	return c
}

func (c *operandChecks) visit(e ast.Expr) {
	switch e.Kind() {
	case ast.SelectKind:
		read := e.AsSelect()
		if c.isName(read.Operand(), declaredKeys) {
			return
		}
		lookup := lookupOf(types.String(read.FieldName()))
		if read.IsTestOnly() {
			e.SetKindCase(c.factory.NewPresenceTest(e.ID(), c.wrap(read.Operand(), lookup), read.FieldName()))
		} else if c.mayBeOptional(read.Operand()) {
			e.SetKindCase(c.factory.NewSelect(e.ID(), c.wrap(read.Operand(), lookup), read.FieldName()))
		}
	case ast.MapKind:
		entries := slices.Clone(e.AsMap().Entries())
		for i, entry := range entries {
			pair := entry.AsMapEntry()
			entries[i] = c.factory.NewMapEntry(entry.ID(), c.wrap(pair.Key(), (*markSearch).inAllParts), pair.Value(), pair.IsOptional())
		}
		e.SetKindCase(c.factory.NewMap(e.ID(), entries))
	case ast.StructKind:
		// CEL has a few built in, such as google.protobuf.Struct, which convert their fields.
		fields := slices.Clone(e.AsStruct().Fields())
		for i, entry := range fields {
			field := entry.AsStructField()
			fields[i] = c.factory.NewStructField(entry.ID(), field.Name(), c.wrap(field.Value(), (*markSearch).inAllParts), field.IsOptional())
		}
		e.SetKindCase(c.factory.NewStruct(e.ID(), e.AsStruct().TypeName(), fields))
	case ast.CallKind:
		function, operands := e.AsCall().FunctionName(), parts(e)
		checked := make([]ast.Expr, len(operands))
		for i, operand := range operands {
			checked[i] = c.wrap(operand, c.checkFor(function, operands, i))
		}
		if e.AsCall().IsMemberFunction() {
			e.SetKindCase(c.factory.NewMemberCall(e.ID(), function, checked[0], checked[1:]...))
		} else {
			e.SetKindCase(c.factory.NewCall(e.ID(), function, checked...))
		}
	default:
	}
}

// checkFor gives the search for the operand at index i of a call, or nil if it needs none.
func (c *operandChecks) checkFor(function string, operands []ast.Expr, i int) operandCheck {
	switch function {
	case operators.Equals, operators.NotEquals:
		return equalityCheck(operands[1-i])
	case operators.In:
		if key := operands[0].AsLiteral(); i == 1 {
			return func(s *markSearch, v ref.Val) { s.inCollection(v, key) }
		}
	case operators.Index, operators.OptIndex, operators.OptSelect:
		if i == 0 && (function != operators.Index || c.mayBeOptional(operands[0])) {
			return lookupOf(operands[1].AsLiteral())
		} else if i == 0 {
			return nil // a key that is missing is an error already
		}
	case sortedKeys:
		return lookupOf(nil) // a hidden key has lost its place in the order
	case "flatten":
		return (*markSearch).inLists
	case sortByKeys:
		if i == 0 {
			return (*markSearch).inItself
		}
	case "format":
		if layout, known := operands[0].AsLiteral().(types.String); known && !hexClause.MatchString(string(layout)) {
			return nil
		}
	}
	switch {
	case slices.Contains(passingFunctions, function):
		return nil
	case slices.Contains(shallowFunctions, function):
		return (*markSearch).inItself
	}
	return (*markSearch).inAllParts
}

// mayBeOptional reports whether e could give an optional. Reading a field of one is a test
// of presence, although it is written as any other read.
func (c *operandChecks) mayBeOptional(e ast.Expr) bool {
	for e.Kind() == ast.SelectKind || e.AsCall().FunctionName() == operators.Index {
		e = parts(e)[0]
	}
	return c.optionals && (!c.isName(e, Names) || e.AsIdent() == Tainted)
}

// isName reports whether e is one of the names, and not a local variable that hides it.
func (c *operandChecks) isName(e ast.Expr, names []string) bool {
	return slices.Contains(names, e.AsIdent()) && !slices.Contains(c.locals, e.AsIdent())
}

// equalityCheck gives the search for what is compared with other.
func equalityCheck(other ast.Expr) operandCheck {
	if other.AsCall().FunctionName() == overloads.TypeConvertDyn {
		other = other.AsCall().Args()[0]
	}
	switch {
	case other.AsLiteral() == types.NullValue:
		return nil // this only tests presence, and null is never hidden
	case len(parts(other)) == 0 && other.Kind() != ast.IdentKind:
		return (*markSearch).inItself // it is a literal with no items
	}
	return (*markSearch).inAllParts
}

func lookupOf(key ref.Val) operandCheck {
	return func(s *markSearch, v ref.Val) { s.inLookup(v, key) }
}

func (c *operandChecks) wrap(operand ast.Expr, check operandCheck) ast.Expr {
	if check == nil || isConstant(operand) {
		return operand
	}
	c.nextID++
	c.byID[c.nextID] = check
	return c.factory.NewCall(c.nextID, checkOperand, operand)
}

// isConstant reports whether e reads no name.
func isConstant(e ast.Expr) bool {
	return e.Kind() != ast.IdentKind && !slices.ContainsFunc(parts(e), func(part ast.Expr) bool { return !isConstant(part) })
}

// decorate replaces each call of checkOperand with its search, which counts no steps. To
// make up for the time, it removes the calls that only CEL's checker needed.
func (c *operandChecks) decorate(i interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := i.(interpreter.InterpretableCall)
	switch {
	case !ok || c.secrets == nil:
	case call.Function() == checkOperand:
		return &checkedOperand{call.ID(), call.Args()[0], c.byID[call.ID()], c.secrets}, nil
	case call.Function() == overloads.TypeConvertDyn || slices.Contains(typeHints, call.Function()):
		return call.Args()[0], nil
	}
	return i, nil
}

// checkedOperand gives its operand's value, unless a secret was hidden in it.
type checkedOperand struct {
	id      int64
	operand interpreter.InterpretableV2
	check   operandCheck
	secrets *Secrets
}

func (c *checkedOperand) ID() int64 { return c.id }

func (c *checkedOperand) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, c.Exec)
}

func (c *checkedOperand) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	v := c.operand.Exec(frame)
	if !c.mayHoldMark(v) {
		return v
	}
	found, _ := frame.ResolveName(searchVariable)
	search := found.(*markSearch)
	c.check(search, v)
	if err := search.verdict(); err != nil {
		return err
	}
	return v
}

// mayHoldMark rules out the commonest operands quickly.
func (c *checkedOperand) mayHoldMark(v ref.Val) bool {
	switch v := v.(type) {
	case types.String:
		return len(v) >= minRememberedBytes || value.MarkedSecret(string(v), c.secrets.Variables) != ""
	case types.Int, types.Bool:
		return false
	}
	return isContainer(v)
}
