package expr

import (
	"cmp"
	"math"
	"math/big"
	"reflect"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/pawl/pawl/internal/data/value"
)

// bigInt is an integer past 64 bits. It can be compared, passed on and turned
// into a string or a double.
type bigInt value.Big

const errBigArithmetic = ownError("an integer past 64 bits can be compared and passed on, but not computed with")

func (b bigInt) Type() ref.Type { return types.IntType }
func (b bigInt) Value() any     { return value.Big(b) }

func (b bigInt) Equal(other ref.Val) ref.Val {
	order, ok := compareNumbers(b, other)
	return types.Bool(ok && order == 0)
}

func (b bigInt) ConvertToNative(reflect.Type) (any, error) { return nil, errBigArithmetic }

func (b bigInt) ConvertToType(t ref.Type) ref.Val {
	switch t {
	case types.IntType:
		return b
	case types.TypeType:
		return types.IntType
	case types.StringType, types.DoubleType, types.UintType:
		return types.String(b).ConvertToType(t)
	}
	return types.WrapErr(errBigArithmetic)
}

func isNumber(v ref.Val) bool {
	switch v.(type) {
	case types.Int, types.Uint, types.Double, bigInt:
		return true
	}
	return false
}

// exact gives a number with nothing rounded, or nil for NaN and for other types.
func exact(v ref.Val) *big.Float {
	switch v := v.(type) {
	case types.Int:
		return new(big.Float).SetInt64(int64(v))
	case types.Uint:
		return new(big.Float).SetUint64(uint64(v))
	case types.Double:
		if !math.IsNaN(float64(v)) {
			return big.NewFloat(float64(v))
		}
	case bigInt:
		n, _ := new(big.Int).SetString(string(v), 10)
		return new(big.Float).SetInt(n)
	}
	return nil
}

func compareNumbers(a, b ref.Val) (order int, ok bool) {
	if x, isInt := a.(types.Int); isInt {
		if y, isInt := b.(types.Int); isInt {
			return cmp.Compare(x, y), true
		}
	}
	x, y := exact(a), exact(b)
	if x == nil || y == nil {
		return 0, false
	}
	return x.Cmp(y), true
}

var comparisons = map[string]func(order int) bool{
	operators.Equals:        func(order int) bool { return order == 0 },
	operators.NotEquals:     func(order int) bool { return order != 0 },
	operators.Less:          func(order int) bool { return order < 0 },
	operators.LessEquals:    func(order int) bool { return order <= 0 },
	operators.Greater:       func(order int) bool { return order > 0 },
	operators.GreaterEquals: func(order int) bool { return order >= 0 },
}

// compare is CEL's comparison, but for numbers of different types, which CEL
// rounds to doubles first.
func compare(operator string, a, b ref.Val) ref.Val {
	holds := comparisons[operator]
	if isNumber(a) && isNumber(b) {
		order, ok := compareNumbers(a, b)
		if !ok {
			return errorf("NaN can't be compared")
		}
		return types.Bool(holds(order))
	}
	if operator == operators.Equals || operator == operators.NotEquals {
		return types.Bool((types.Equal(a, b) == types.True) == holds(0))
	}
	if left, ok := a.(traits.Comparer); ok {
		if order, ok := left.Compare(b).(types.Int); ok {
			return types.Bool(holds(int(order)))
		}
	}
	return mismatch(operator, a, b)
}

// arithmetic is CEL's, but an int beside a double becomes one: in JSON, 2.0 and
// 2 are the same value, so a dynamic number may arrive as either.
func arithmetic(operator string, a, b ref.Val) ref.Val {
	if a.Type() == types.DoubleType || b.Type() == types.DoubleType {
		a, b = asDouble(a), asDouble(b)
	}
	_, bigA := a.(bigInt)
	_, bigB := b.(bigInt)
	if bigA || bigB {
		return types.WrapErr(errBigArithmetic)
	}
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
