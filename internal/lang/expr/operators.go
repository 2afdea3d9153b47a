package expr

import (
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// This file has what the arithmetic shares with that of semantics 1.

// operation is the work of an operator or a function.
type operation = func(args ...ref.Val) ref.Val

func binaryOperation(operator string, run func(operator string, a, b ref.Val) ref.Val) operation {
	return func(args ...ref.Val) ref.Val { return run(operator, args[0], args[1]) }
}

func isNumber(v ref.Val) bool {
	switch v.(type) {
	case types.Int, decimal, types.Uint, types.Double, bigInt:
		return true
	}
	return false
}

var comparisons = map[string]func(order int) bool{
	operators.Equals:        func(order int) bool { return order == 0 },
	operators.NotEquals:     func(order int) bool { return order != 0 },
	operators.Less:          func(order int) bool { return order < 0 },
	operators.LessEquals:    func(order int) bool { return order <= 0 },
	operators.Greater:       func(order int) bool { return order > 0 },
	operators.GreaterEquals: func(order int) bool { return order >= 0 },
}

// celCompare is CEL's comparison, with a limit on its cost.
func celCompare(operator string, a, b ref.Val) ref.Val {
	holds := comparisons[operator]
	if operator == operators.Equals || operator == operators.NotEquals {
		if containerCost(operator, []ref.Val{a, b}) > maxCost {
			return tooCostly(operator)
		}
		return types.Bool((types.Equal(a, b) == types.True) == holds(0))
	}
	if left, ok := a.(traits.Comparer); ok {
		if order, ok := left.Compare(b).(types.Int); ok {
			return types.Bool(holds(int(order)))
		}
	}
	return mismatch(operator, a, b)
}

func celArithmetic(operator string, a, b ref.Val) ref.Val {
	var result ref.Val
	if x, ok := a.(traits.Adder); ok && operator == operators.Add {
		result = x.Add(b)
	} else if x, ok := a.(traits.Subtractor); ok && operator == operators.Subtract {
		result = x.Subtract(b)
	} else if x, ok := a.(traits.Multiplier); ok && operator == operators.Multiply {
		result = x.Multiply(b)
	} else if x, ok := a.(traits.Divider); ok && operator == operators.Divide {
		result = x.Divide(b)
	}
	if err, failed := result.(*types.Err); result == nil || failed && err.Error() == "no such overload" {
		return mismatch(operator, a, b)
	}
	return result
}

func mismatch(operator string, a, b ref.Val) ref.Val {
	symbol, _ := operators.FindReverse(operator)
	return errorf("can't compute %s %s %s", a.Type().TypeName(), symbol, b.Type().TypeName())
}
